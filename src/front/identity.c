#include "front/identity.h"

static bool add_grant(struct identity *identity, struct bytes collection, struct bytes id,
                      const value *role, struct error *error)
{
    enum right right = role_find(value_bytes(role));
    if (!name_check(collection, "a grant's collection", COLLECTION_MAX_BYTES, error))
        return false;
    if (!right)
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED,
                    "a grant's role must be viewer, editor or owner");
    VECTOR_PUSH(identity->grants, (struct grant){bytes_clone(collection), bytes_clone(id),
                                                 right == RIGHT_EDIT ? RIGHT_MANAGE : right});
    return true;
}

static bool add_documents(struct identity *identity, const msgpack_object_kv *collection,
                          struct error *error)
{
    if (collection->val.type != MSGPACK_OBJECT_MAP)
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED,
                    "documents must map collections to ids, and those to roles");
    for (size_t i = 0; i < collection->val.via.map.size; i++) {
        const msgpack_object_kv *grant = &collection->val.via.map.ptr[i];
        struct bytes id = value_bytes(&grant->key);
        if (!name_check(id, "a grant's document", DOCUMENT_ID_MAX_BYTES, error) ||
            !add_grant(identity, value_bytes(&collection->key), id, &grant->val, error))
            return false;
    }
    return true;
}

bool identity_from_claims(const value *claims, struct identity *out, struct error *error)
{
    const value *grants = value_get(claims, "grants"), *documents = value_get(claims, "documents");
    *out = (struct identity){.user = bytes_clone(value_bytes(value_get(claims, "sub"))),
                             .is_admin = value_is_true(value_get(claims, "admin")),
                             .credential = {CREDENTIAL_TOKEN, .expires_ms = UINT64_MAX}};
    if (!name_check(out->user, "the user (sub)", USER_MAX_BYTES, error))
        return false;
    if ((grants && grants->type != MSGPACK_OBJECT_MAP) ||
        (documents && documents->type != MSGPACK_OBJECT_MAP))
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED,
                    "grants and documents must map collections to roles");
    for (size_t i = 0; grants && i < grants->via.map.size; i++)
        if (!add_grant(out, value_bytes(&grants->via.map.ptr[i].key), NO_BYTES,
                       &grants->via.map.ptr[i].val, error))
            return false;
    for (size_t i = 0; documents && i < documents->via.map.size; i++)
        if (!add_documents(out, &documents->via.map.ptr[i], error))
            return false;
    return true;
}

void identity_write_grants(struct json *json, const struct identity *identity)
{
    JSON_OPEN(json, "grants", '{');
    VECTOR_EACH (grant, identity->grants) {
        if (!grant->id.size) {
            json_key_bytes(json, grant->collection);
            json_string(json, role_name(grant->right));
        }
    }
    json_close(json, '}');

    JSON_OPEN(json, "documents", '{');
    struct bytes open = NO_BYTES;
    VECTOR_EACH (grant, identity->grants) {
        if (!grant->id.size)
            continue;
        if (!bytes_equal(open, grant->collection)) {
            if (open.size)
                json_close(json, '}');
            json_key_bytes(json, open = grant->collection);
            json_open(json, '{');
        }
        json_key_bytes(json, grant->id);
        json_string(json, role_name(grant->right));
    }
    if (open.size)
        json_close(json, '}');
    json_close(json, '}');
}

void identity_free(struct identity *identity)
{
    VECTOR_EACH (grant, identity->grants) {
        bytes_free(grant->collection);
        bytes_free(grant->id);
    }
    VECTOR_FREE(identity->grants);
    bytes_free(identity->user);
    *identity = (struct identity){0};
}

enum right identity_granted(const struct identity *identity, struct bytes collection,
                            struct bytes id)
{
    enum right right = identity->is_admin ? RIGHT_OWN : RIGHT_NONE;
    VECTOR_EACH (grant, identity->grants)
        if (grant->right > right &&
            (grant->id.size
                 ? bytes_equal(grant->id, id) && bytes_equal(grant->collection, collection)
                 : bytes_equal(grant->collection, collection) ||
                       bytes_equal(grant->collection, BYTES("*"))))
            right = grant->right;
    return right;
}

bool identity_covers(const struct identity *identity, const struct identity *other)
{
    VECTOR_EACH (grant, other->grants)
        if (identity_granted(identity, grant->collection, grant->id) < grant->right)
            return false;
    return identity->is_admin || !other->is_admin;
}

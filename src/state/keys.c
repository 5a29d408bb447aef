#include "state/keys.h"

#include "base/value.h"

bool label_check(struct bytes label, const char *what, size_t max_bytes, struct error *error)
{
    if (label.size > max_bytes)
        return FAIL(error, ERR_LIMIT_EXCEEDED, "%s is longer than %zu bytes", what, max_bytes);
    for (size_t i = 0; i < label.size; i++)
        if ((uint8_t)label.data[i] < ' ' || label.data[i] == 0x7f)
            return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "%s holds a control character", what);
    return true;
}

bool name_check(struct bytes name, const char *what, size_t max_bytes, struct error *error)
{
    if (!name.size)
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "%s must be a string, and not empty", what);
    if (name_is_reserved(name))
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "%s cannot be %.*s", what, BYTES_ARGS(name));
    return label_check(name, what, max_bytes, error);
}

bool document_key_make(struct arena *arena, struct bytes collection, struct bytes id,
                       struct bytes *key, struct error *error)
{
    if (!name_check(collection, "the collection", COLLECTION_MAX_BYTES, error) ||
        !name_check(id, "the document id", DOCUMENT_ID_MAX_BYTES, error))
        return false;
    size_t size = collection.size + 1 + id.size;
    char *place = arena_allocate(arena, size);
    *key = (struct bytes){place, size};
    bytes_place(&place, collection);
    *place++ = '\0';
    bytes_place(&place, id);
    return true;
}

struct bytes record_key_add(struct record_key *key, struct bytes name)
{
    ASSERT(name.size <= sizeof key->data - key->size);
    char *place = key->data + key->size;
    key->size += bytes_place(&place, name).size;
    return (struct bytes){key->data, key->size};
}

struct bytes record_key_named(struct record_key *key, enum record_kind kind, struct bytes name)
{
    key->data[0] = (char)kind;
    key->size = 1;
    return record_key_add(key, name);
}

struct bytes record_key_add_number(struct record_key *key, uint64_t number)
{
    bytes_put_number(key->data + key->size, 8, number);
    key->size += 8;
    return (struct bytes){key->data, key->size};
}

struct bytes record_key_numbered(struct record_key *key, enum record_kind kind, uint64_t number)
{
    record_key_named(key, kind, NO_BYTES);
    return record_key_add_number(key, number);
}

struct bytes record_key_pair(struct record_key *key, enum record_kind kind, uint64_t first,
                             uint64_t second)
{
    record_key_numbered(key, kind, first);
    return record_key_add_number(key, second);
}

#include "front/named_lock_request.h"

#include <inttypes.h>

#include "front/access.h"

bool read_holds(const value *holds, uint64_t lowest, uint64_t *out, struct error *error)
{
    *out = value_is_count(holds) ? holds->via.u64 : UNSTATED_HOLDS;
    return value_is_null(holds) || (*out >= lowest && *out <= LOCK_MAX_HOLDS) ||
           FAIL(error, ERR_MESSAGE_BADLY_FORMED, "holds must be from %" PRIu64 " to %d", lowest,
                LOCK_MAX_HOLDS);
}

static bool add_claim(struct arena *arena, const struct identity *identity,
                      const struct name_claim *claim, struct request *request, struct error *error)
{
    if (!name_check(claim->name, "the name", LOCK_NAME_MAX_BYTES, error) ||
        !access_check_service(identity, claim->breaks ? RIGHT_OWN : RIGHT_EDIT, SERVICE_LOCKS,
                              claim->name, error))
        return false;
    access_grant_service(identity, SERVICE_LOCKS, claim->name, request);
    request->text = name_claim_pack(arena, claim);
    return true;
}

bool named_lock_request_read(struct arena *arena, const struct identity *identity,
                             struct bytes name, const value *message, struct request *request,
                             struct error *error)
{
    const value *owner = value_get(message, "owner"), *shared = value_get(message, "shared");
    struct name_claim claim = {name, value_bytes(owner), .is_shared = value_is_true(shared)};
    request->kind = REQUEST_LOCK_NAME;
    if (!value_is_null(owner) && !value_is(owner, MSGPACK_OBJECT_STR))
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "owner must be a string");
    if (!value_is_null(shared) && !value_is(shared, MSGPACK_OBJECT_BOOLEAN))
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "shared must be true or false");
    return label_check(claim.owner, "owner", LOCK_OWNER_MAX_BYTES, error) &&
           read_holds(value_get(message, "holds"), 1, &claim.holds, error) &&
           read_wait_and_ttl(message, request, error) &&
           add_claim(arena, identity, &claim, request, error);
}

bool named_release_request_make(struct arena *arena, const struct identity *identity,
                                const struct name_claim *claim, struct request *request,
                                struct error *error)
{
    request->kind = REQUEST_UNLOCK_NAME;
    return add_claim(arena, identity, claim, request, error);
}

void write_holds(struct json *json, const struct result *result)
{
    if (result->body.size)
        JSON_UINT(json, "holds", bytes_get_number(result->body.data, result->body.size));
}

static bool is_of_name(const struct topic *topic)
{
    return bytes_start_with(topic->key, TOPIC_OF_NAMED_LOCK);
}

void write_granted_wait(struct json *json, const struct topic *topic, const struct news *news)
{
    if (!is_of_name(topic)) {
        write_grant(json, &news->lock, news->version);
        return;
    }
    JSON_UINT(json, "fence", news->lock.fence);
    JSON_UINT(json, "holds", 1);
}

struct error failure_of_wait(const struct topic *topic, const struct news *news)
{
    struct error failure = *lock_wait_failure(news->event);
    if (failure.code == ERR_ROW_LOCKED && is_of_name(topic))
        failure.code = ERR_LOCKED;
    return failure;
}

#include "front/lock_request.h"

#include "front/named_lock_request.h"
#include "front/render.h"
#include "ot/json0/path.h"

bool read_row_id(const value *id, const char *name, uint64_t *out, struct error *error)
{
    return bytes_to_number(value_bytes(id), out) ||
           FAIL(error, ERR_MESSAGE_BADLY_FORMED, "%s must be a row's id, as a string", name);
}

static bool read_target(struct arena *arena, const value *message, struct request *request,
                        struct error *error)
{
    struct lock_request *lock = &request->lock;
    const value *index = value_get(message, "index"), *row = value_get(message, "row"),
                *last = value_get(message, "last"), *path = value_get(message, "path");
    bool is_whole = value_is_true(value_get(message, "whole"));
    if (!value_is_null(index) + !value_is_null(row) + !value_is_null(path) + is_whole != 1)
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED,
                    "a lock needs exactly one of index, row, path and whole");
    if (is_whole) {
        lock->target = LOCK_WHOLE;
        return true;
    }
    if (!value_is_null(path)) {
        lock->target = LOCK_PATH;
        return json0_path_parse(arena, path, &lock->path, error);
    }
    if (!value_is_null(row)) {
        lock->target = LOCK_ROW_IDS;
        return read_row_id(row, "row", &lock->first_row_id, error) &&
               read_row_id(value_is_null(last) ? row : last, "last", &lock->last_row_id, error);
    }
    uint64_t start = 0, length = 0;
    bool is_valid = read_optional_count(index, "index", &start, error) &&
                    read_optional_count(value_get(message, "length"), "length", &length, error);
    request->range = (struct range){start, start + length};
    return is_valid;
}

bool read_fence(const value *fence, uint64_t *out, struct error *error)
{
    if (!value_is_count(fence))
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "fence must be the number that a lock gave");
    *out = fence->via.u64;
    return *out || FAIL(error, ERR_STALE_FENCE, "no lock is held under fence 0");
}

bool read_session_ttl(const value *holder, uint64_t *ttl_ms, struct error *error)
{
    const value *ttl = value_get(holder, "ttl");
    if (value_is_null(ttl))
        return true;
    if (!value_is_count(ttl) || ttl->via.u64 < SESSION_MIN_TTL_MS ||
        ttl->via.u64 > SESSION_MAX_TTL_MS)
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "ttl must be from %d to %d milliseconds",
                    SESSION_MIN_TTL_MS, SESSION_MAX_TTL_MS);
    *ttl_ms = ttl->via.u64;
    return true;
}

bool read_wait_and_ttl(const value *message, struct request *request, struct error *error)
{
    return read_optional_count(value_get(message, "wait"), "wait", &request->lock.wait_ms, error) &&
           (request->lock.wait_ms <= LOCK_MAX_WAIT_MS ||
            FAIL(error, ERR_MESSAGE_BADLY_FORMED, "wait must be at most %d milliseconds",
                 LOCK_MAX_WAIT_MS)) &&
           read_session_ttl(message, &request->ttl_ms, error);
}

bool lock_request_read(struct arena *arena, const value *message, struct request *request,
                       struct error *error)
{
    request->kind = REQUEST_LOCK;
    request->version = CURRENT_VERSION;
    return read_optional_count(value_get(message, "v"), "v", &request->version, error) &&
           read_target(arena, message, request, error) &&
           read_wait_and_ttl(message, request, error);
}

void write_grant(struct json *json, const struct lock_view *lock, uint64_t version)
{
    JSON_UINT(json, "fence", lock->fence);
    JSON_OPEN(json, "range", '{');
    JSON_UINT(json, "v", version);
    render_lock_extent(json, lock);
    json_close(json, '}');
}

void write_granted_result(struct json *json, const struct result *result)
{
    if (result->body.size) {
        JSON_UINT(json, "fence", result->fence);
        write_holds(json, result);
        return;
    }
    struct lock_view lock = {.fence = result->fence,
                             .range = result->extent.range,
                             .is_whole = result->extent.is_whole,
                             .is_path = result->is_path,
                             .path = result->extent.path};
    write_grant(json, &lock, result->version);
}

const struct error *lock_wait_failure(enum lock_event event)
{
    static const struct error failures[] = {
        [LOCK_UNLOCKED] = {ERR_ROW_LOCKED, "the wait was given up"},
        [LOCK_BROKEN] = {ERR_ROW_LOCKED, "an owner has ended the wait"},
        [LOCK_SESSION_REVOKED] = {ERR_SESSION_EXPIRED,
                                  "the session ended with its token while it waited"},
        [LOCK_ROWS_DELETED] = {ERR_NOT_FOUND, "what was to be locked has been deleted"},
        [LOCK_SESSION_ENDED] = {ERR_SESSION_EXPIRED, "the session was ended while it waited"},
        [LOCK_SESSION_EXPIRED] = {ERR_SESSION_EXPIRED, "the session expired while it waited"},
        [LOCK_WAIT_EXPIRED] = {ERR_ROW_LOCKED, "it was still locked when the wait ran out"}};
    return &failures[event];
}

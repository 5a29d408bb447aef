/* `lock`, `unlock` and `mode`.
 *
 * A lock that has to wait is answered twice: with `waiting` once it is in the queue, and with
 * `lock` when the document's topic says how the wait has ended. */
#include "front/websocket/messages.h"

#include "ot/json0/path.h"

#define WAITS_PER_CONNECTION_MAX 1000

struct lock_wait {
    struct subscriber subscriber;
    struct connection *connection;
    struct topic *topic;
    struct bytes echo;
    uint64_t ticket, ttl_ms;
    struct lock_wait *prev, *next;
};

static void write_grant(struct json *json, const struct lock_view *lock, uint64_t version)
{
    JSON_UINT(json, "fence", lock->fence);
    JSON_OPEN(json, "range", '{');
    JSON_UINT(json, "v", version);
    render_lock_extent(json, lock);
    json_close(json, '}');
}

static void free_wait(struct lock_wait *wait)
{
    DL_DELETE(wait->connection->waits, wait);
    wait->connection->wait_count--;
    topic_leave(wait->topic, &wait->subscriber);
    bytes_free(wait->echo);
    free(wait);
}

void lock_waits_free(struct connection *connection)
{
    struct lock_wait *wait, *next;
    DL_FOREACH_SAFE (connection->waits, wait, next)
        free_wait(wait);
}

static void answer_wait(const struct lock_wait *wait, const struct news *news)
{
    static const struct error failures[] = {
        [LOCK_UNLOCKED] = {ERR_ROW_LOCKED, "the wait was given up"},
        [LOCK_ROWS_DELETED] = {ERR_NOT_FOUND, "what was to be locked has been deleted"},
        [LOCK_SESSION_ENDED] = {ERR_SESSION_EXPIRED, "the session was ended while it waited"},
        [LOCK_SESSION_EXPIRED] = {ERR_SESSION_EXPIRED, "the session expired while it waited"},
        [LOCK_WAIT_EXPIRED] = {ERR_ROW_LOCKED, "it was still locked when the wait ran out"}};
    if (news->event != LOCK_HELD) {
        reply_packed_refusal(wait->connection, wait->echo, &failures[news->event]);
        return;
    }
    struct message reply = reply_begin(wait->connection);
    write_packed_echo(&reply.json, wait->connection, wait->echo);
    write_grant(&reply.json, &news->lock, news->version);
    JSON_ID(&reply.json, "session", news->lock.session_id);
    JSON_UINT(&reply.json, "ttl", wait->ttl_ms);
    reply_end(wait->connection, &reply);
}

static void hear(struct subscriber *subscriber, struct news *news)
{
    struct lock_wait *wait = CONTAINER_OF(subscriber, struct lock_wait, subscriber);
    if (news->kind == NEWS_GAP)
        connection_close(wait->connection, WEBSOCKET_TRY_AGAIN_LATER, NEWS_GAP_REASON);
    if (news->kind != NEWS_LOCK || news->lock.ticket != wait->ticket)
        return;
    if (!client_is_ending(wait->connection->client))
        answer_wait(wait, news);
    free_wait(wait);
}

static void begin_wait(struct pending_write *pending, const struct result *result,
                       struct json *json)
{
    struct connection *connection = pending->connection;
    struct lock_wait *wait = NEW(struct lock_wait);
    *wait = (struct lock_wait){.subscriber.hear = hear,
                               .connection = connection,
                               .topic = pending->topic,
                               .echo = bytes_clone(pending->echo),
                               .ticket = result->number,
                               .ttl_ms = result->ttl_ms};
    topic_join(wait->topic, &wait->subscriber);
    DL_APPEND(connection->waits, wait);
    connection->wait_count++;

    value request = echo_unpack(connection, pending->echo);
    write_address(json, BYTES("waiting"), pending->document_key);
    write_member_of(json, &request, "id");
    JSON_UINT(json, "ticket", wait->ticket);
}

static void answer_lock(struct pending_write *pending, const struct result *result)
{
    if (result->code) {
        answer_with_session(pending, result);
        return;
    }
    struct message reply = reply_begin(pending->connection);
    if (result->fence) {
        struct lock_view lock = {.fence = result->fence,
                                 .range = result->extent.range,
                                 .is_whole = result->extent.is_whole,
                                 .is_path = result->is_path,
                                 .path = result->extent.path};
        write_packed_echo(&reply.json, pending->connection, pending->echo);
        write_grant(&reply.json, &lock, result->version);
    } else {
        begin_wait(pending, result, &reply.json);
    }
    session_write(pending->connection, &reply.json, result);
    reply_end(pending->connection, &reply);
}

static bool read_row_id(const value *id, const char *name, uint64_t *out, struct error *error)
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

static bool read_wait(const struct connection *connection, const value *message, uint64_t *wait_ms,
                      struct error *error)
{
    if (!read_optional_count(value_get(message, "wait"), "wait", wait_ms, error))
        return false;
    if (*wait_ms > LOCK_MAX_WAIT_MS)
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "wait must be at most %d milliseconds",
                    LOCK_MAX_WAIT_MS);
    return !*wait_ms || connection->wait_count < WAITS_PER_CONNECTION_MAX ||
           FAIL(error, ERR_LIMIT_EXCEEDED, "this connection waits for %d locks already",
                WAITS_PER_CONNECTION_MAX);
}

bool handle_lock(struct connection *connection, const value *message, struct error *error)
{
    struct request request = {
        .kind = REQUEST_LOCK, .version = CURRENT_VERSION, .ttl_ms = connection->session.ttl_ms};
    if (!read_document_key(connection, message, value_get(message, "d"), RIGHT_EDIT,
                           &request.document_key, error) ||
        !read_optional_count(value_get(message, "v"), "v", &request.version, error) ||
        !read_target(&connection->client->front->scratch, message, &request, error) ||
        !read_wait(connection, message, &request.lock.wait_ms, error) ||
        !session_read_ttl(message, &request.ttl_ms, error))
        return false;
    session_draw_secret(connection);
    struct pending_write *pending = write_start(connection, message, &request, answer_lock);
    if (request.lock.wait_ms)
        pending->topic = topic_hold(node_topics(connection->node), request.document_key);
    return true;
}

bool handle_unlock(struct connection *connection, const value *message, struct error *error)
{
    struct request request = {.kind = REQUEST_UNLOCK};
    if (!read_fence(value_get(message, "fence"), &request.fence, error))
        return false;
    write_start(connection, message, &request, answer_with_session);
    return true;
}

bool handle_mode(struct connection *connection, const value *message, struct error *error)
{
    struct request request = {.kind = REQUEST_SET_MODE};
    if (!read_document_key(connection, message, value_get(message, "d"), RIGHT_EDIT,
                           &request.document_key, error) ||
        !read_mode(message, &request.is_strict, error))
        return false;
    write_start(connection, message, &request, answer_with_version);
    return true;
}

/* `lock`, `unlock`, `break` and `mode`.
 *
 * A lock that has to wait is answered twice: with `waiting` once it is in the queue, and with
 * `lock` when the document's topic says how the wait has ended. */
#include "front/websocket/messages.h"

#define WAITS_PER_CONNECTION_MAX 1000

struct lock_wait {
    struct subscriber subscriber;
    struct connection *connection;
    struct topic *topic;
    struct bytes echo;
    uint64_t ticket, ttl_ms;
    struct lock_wait *prev, *next;
};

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
    if (news->event != LOCK_HELD) {
        reply_packed_refusal(wait->connection, wait->echo, lock_wait_failure(news->event));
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
        write_packed_echo(&reply.json, pending->connection, pending->echo);
        write_granted_result(&reply.json, result);
    } else {
        begin_wait(pending, result, &reply.json);
    }
    session_write(pending->connection, &reply.json, result);
    reply_end(pending->connection, &reply);
}

bool handle_lock(struct connection *connection, const value *message, struct error *error)
{
    struct request request = {.ttl_ms = connection->session.ttl_ms};
    if (!read_document_key(connection, message, value_get(message, "d"), RIGHT_EDIT,
                           &request.document_key, error) ||
        !lock_request_read(&connection->client->front->scratch, message, &request, error))
        return false;
    if (request.lock.wait_ms && connection->wait_count >= WAITS_PER_CONNECTION_MAX)
        return FAIL(error, ERR_LIMIT_EXCEEDED, "this connection waits for %d locks already",
                    WAITS_PER_CONNECTION_MAX);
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

bool handle_break(struct connection *connection, const value *message, struct error *error)
{
    struct request request = {.kind = REQUEST_BREAK_LOCK};
    if (!read_document_key(connection, message, value_get(message, "d"), RIGHT_OWN,
                           &request.document_key, error) ||
        !read_fence(value_get(message, "fence"), &request.fence, error))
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

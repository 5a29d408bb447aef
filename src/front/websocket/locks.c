/* `lock`, `unlock`, `break` and `mode`.
 *
 * A lock that has to wait is answered twice: with `waiting` once it is in the queue, and with
 * `lock` when the topic of its document or name says how the wait has ended. */
#include "front/named_lock_request.h"
#include "front/websocket/waits.h"

#define WAITS_PER_CONNECTION_MAX 1000

void wait_add(struct lock_wait *wait, struct connection *connection, struct bytes echo)
{
    wait->connection = connection;
    wait->echo = bytes_clone(echo);
    DL_APPEND(connection->waits, wait);
    connection->wait_count++;
}

void wait_remove(struct lock_wait *wait)
{
    DL_DELETE(wait->connection->waits, wait);
    wait->connection->wait_count--;
}

void lock_waits_free(struct connection *connection)
{
    struct lock_wait *wait, *next;
    DL_FOREACH_SAFE (connection->waits, wait, next)
        wait->cancel(wait);
}

struct queued_lock {
    struct lock_wait wait;
    struct subscriber subscriber;
    struct topic *topic;
    uint64_t ticket, ttl_ms;
};

static void free_wait(struct lock_wait *wait)
{
    struct queued_lock *queued = CONTAINER_OF(wait, struct queued_lock, wait);
    wait_remove(wait);
    topic_leave(queued->topic, &queued->subscriber);
    bytes_free(wait->echo);
    free(queued);
}

static void answer_wait(const struct queued_lock *queued, const struct news *news)
{
    struct connection *connection = queued->wait.connection;
    if (news->event != LOCK_HELD) {
        struct error failure = failure_of_wait(queued->topic, news);
        reply_packed_refusal(connection, queued->wait.echo, &failure);
        return;
    }
    struct message reply = reply_begin(connection);
    write_packed_echo(&reply.json, connection, queued->wait.echo);
    write_granted_wait(&reply.json, queued->topic, news);
    JSON_ID(&reply.json, "session", news->lock.session_id);
    JSON_UINT(&reply.json, "ttl", queued->ttl_ms);
    reply_end(connection, &reply);
}

static void hear(struct subscriber *subscriber, struct news *news)
{
    struct queued_lock *queued = CONTAINER_OF(subscriber, struct queued_lock, subscriber);
    struct connection *connection = queued->wait.connection;
    if (news->kind == NEWS_GAP)
        connection_close(connection, WEBSOCKET_TRY_AGAIN_LATER, NEWS_GAP_REASON);
    if (news->kind != NEWS_LOCK || news->lock.ticket != queued->ticket)
        return;
    if (!client_is_ending(connection->client))
        answer_wait(queued, news);
    free_wait(&queued->wait);
}

static void begin_wait(struct pending_write *pending, const struct result *result,
                       struct json *json)
{
    struct connection *connection = pending->connection;
    struct queued_lock *queued = NEW(struct queued_lock);
    *queued = (struct queued_lock){.wait.cancel = free_wait,
                                   .subscriber.hear = hear,
                                   .topic = pending->topic,
                                   .ticket = result->number,
                                   .ttl_ms = result->ttl_ms};
    topic_join(queued->topic, &queued->subscriber);
    wait_add(&queued->wait, connection, pending->echo);

    value request = echo_unpack(connection, pending->echo);
    if (pending->document_key.size) {
        write_address(json, BYTES("waiting"), pending->document_key);
    } else {
        JSON_STRING(json, "a", BYTES("waiting"));
        JSON_STRING(json, "name", lock_name_in(queued->topic->key));
    }
    write_member_of(json, &request, "id");
    JSON_UINT(json, "ticket", queued->ticket);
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

static struct arena *scratch_of(struct connection *connection)
{
    return &connection->client->front->scratch;
}

static bool is_about_name(const value *message)
{
    return !value_is_null(value_get(message, "name")) && value_is_null(value_get(message, "d"));
}

static struct bytes name_in(const value *message)
{
    return value_bytes(value_get(message, "name"));
}

static bool read_lock(struct connection *connection, const value *message, struct request *request,
                      struct error *error)
{
    if (is_about_name(message))
        return named_lock_request_read(scratch_of(connection), &connection->identity,
                                       name_in(message), message, request, error);
    return read_document_key(connection, message, value_get(message, "d"), RIGHT_EDIT,
                             &request->document_key, error) &&
           lock_request_read(scratch_of(connection), message, request, error);
}

bool handle_lock(struct connection *connection, const value *message, struct error *error)
{
    struct request request = {.ttl_ms = connection->session.ttl_ms};
    struct record_key key;
    if (!read_lock(connection, message, &request, error))
        return false;
    if (request.lock.wait_ms && connection->wait_count >= WAITS_PER_CONNECTION_MAX)
        return FAIL(error, ERR_LIMIT_EXCEEDED, "this connection waits for %d locks already",
                    WAITS_PER_CONNECTION_MAX);
    session_draw_secret(connection);
    struct pending_write *pending = write_start(connection, message, &request, answer_lock);
    if (request.lock.wait_ms)
        pending->topic =
            topic_hold(node_topics(connection->node), request.document_key.size
                                                          ? request.document_key
                                                          : lock_name_key(&key, name_in(message)));
    return true;
}

static void answer_release(struct pending_write *pending, const struct result *result)
{
    struct message reply = reply_begin(pending->connection);
    write_packed_echo(&reply.json, pending->connection, pending->echo);
    if (result->code)
        write_error(&reply.json, result);
    write_holds(&reply.json, result);
    reply_end(pending->connection, &reply);
}

/* Only the leader can tell whether the fence is a named lock's. */
bool handle_unlock(struct connection *connection, const value *message, struct error *error)
{
    struct request request = {.kind = REQUEST_UNLOCK};
    struct name_claim claim = {0};
    if (!read_fence(value_get(message, "fence"), &request.fence, error) ||
        !read_holds(value_get(message, "holds"), 0, &claim.holds, error))
        return false;
    if (claim.holds != UNSTATED_HOLDS)
        request.text = name_claim_pack(scratch_of(connection), &claim);
    write_start(connection, message, &request, answer_release);
    return true;
}

bool handle_break(struct connection *connection, const value *message, struct error *error)
{
    struct request request = {.kind = REQUEST_BREAK_LOCK};
    struct name_claim claim = {.name = name_in(message), .breaks = true};
    if (!(is_about_name(message)
              ? named_release_request_make(scratch_of(connection), &connection->identity, &claim,
                                           &request, error)
              : read_document_key(connection, message, value_get(message, "d"), RIGHT_OWN,
                                  &request.document_key, error)) ||
        !read_fence(value_get(message, "fence"), &request.fence, error))
        return false;
    write_start(connection, message, &request, answer_release);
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

/* `renew` and `end`, and the session that a connection acts for.
 *
 * The connection draws its secret before its first lock is decided. Whatever it sends meanwhile
 * already carries the key, and so belongs to the session that this lock opens. */
#include "front/websocket/messages.h"

#include "base/crypto.h"

#define SECRET_BYTES 24

static void hear_session(struct subscriber *subscriber, struct news *news)
{
    struct connection *connection = CONTAINER_OF(subscriber, struct connection, session.subscriber);
    if (news->kind == NEWS_GAP) {
        connection_close(connection, WEBSOCKET_TRY_AGAIN_LATER, NEWS_GAP_REASON);
    } else if (connection->wants_additions && !client_is_ending(connection->client)) {
        struct message reply = reply_begin(connection);
        JSON_STRING(&reply.json, "a", BYTES("session"));
        JSON_ID(&reply.json, "session", connection->session.id);
        JSON_STRING(&reply.json, "reason", lock_event_name(news->event));
        reply_end(connection, &reply);
    }
}

void session_follow(struct connection *connection, uint64_t id)
{
    struct connection_session *session = &connection->session;
    if (session->id == id)
        return;
    if (session->id)
        topic_leave(session->topic, &session->subscriber);
    session->id = id;
    if (!id)
        return;
    char storage[SESSION_TOPIC_BYTES];
    session->topic = topic_hold(node_topics(connection->node), topic_key_of_session(id, storage));
    session->subscriber.hear = hear_session;
    topic_join(session->topic, &session->subscriber);
    topic_release(session->topic);
}

void session_set_secret(struct connection *connection, struct bytes secret)
{
    struct connection_session *session = &connection->session;
    bytes_free(session->secret);
    session->secret = secret.size ? bytes_clone(secret) : NO_BYTES;
    if (secret.size)
        session_key_of(secret, session->key);
}

void session_draw_secret(struct connection *connection)
{
    if (connection->session.secret.size)
        return;
    struct buffer secret = {0};
    random_text_add(&secret, SECRET_BYTES);
    session_set_secret(connection, buffer_bytes(&secret));
    buffer_free(&secret);
}

void session_write(struct connection *connection, struct json *json, const struct result *result)
{
    if (!result->session_id)
        return;
    session_follow(connection, result->session_id);
    JSON_ID(json, "session", result->session_id);
    JSON_UINT(json, "ttl", result->ttl_ms);
    if (result->created)
        JSON_STRING(json, "secret", connection->session.secret);
}

void answer_with_session(struct pending_write *pending, const struct result *result)
{
    struct message reply = reply_begin(pending->connection);
    write_packed_echo(&reply.json, pending->connection, pending->echo);
    if (result->code)
        write_error(&reply.json, result);
    session_write(pending->connection, &reply.json, result);
    reply_end(pending->connection, &reply);
}

bool handle_renew(struct connection *connection, const value *message, struct error *error)
{
    (void)error;
    write_start(connection, message, &(struct request){.kind = REQUEST_RENEW}, answer_with_session);
    return true;
}

bool handle_end(struct connection *connection, const value *message, struct error *error)
{
    (void)error;
    write_start(connection, message, &(struct request){.kind = REQUEST_END}, answer_with_session);
    return true;
}

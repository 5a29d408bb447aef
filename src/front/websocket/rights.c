/* What a connection may do: its checks, `token`, and closing it once a right that it used has
 * ended.
 *
 * Whatever the connection has begun in a document, be it a subscription, a read or presence, was
 * allowed here. So it is enough to remember the documents that its token alone would not open. */
#include "front/websocket/messages.h"

#include "net/http.h"

struct reliance {
    UT_hash_handle hh;
    struct bytes key;
};

static void note_reliance(struct connection *connection, struct bytes document_key)
{
    struct reliance *reliance;
    TABLE_FIND(connection->reliances, document_key, reliance);
    if (reliance)
        return;
    reliance = allocate(sizeof *reliance + document_key.size);
    char *place = (char *)(reliance + 1);
    reliance->key = bytes_place(&place, document_key);
    TABLE_ADD(connection->reliances, reliance);
}

bool connection_may(struct connection *connection, enum right needed, struct bytes document_key,
                    struct error *error)
{
    enum right granted = access_claimant(&connection->identity, document_key).granted;
    if (granted >= needed)
        return true;
    if (!access_check(connection->client->front, &connection->identity, needed, document_key,
                      error))
        return false;
    if (!granted)
        note_reliance(connection, document_key);
    return true;
}

void connection_check_rights(struct protocol *protocol)
{
    struct connection *connection = CONTAINER_OF(protocol, struct connection, protocol);
    struct front *front = connection->client->front;
    struct error error;
    if (!access_still_holds(front, &connection->identity, &error)) {
        connection_close(connection, WSLAY_CODE_POLICY_VIOLATION, error.message);
        return;
    }
    const struct reliance *each = connection->reliances;
    while (each && access_check(front, &connection->identity, RIGHT_VIEW, each->key, &error))
        each = each->hh.next;
    if (each)
        connection_close(connection, WSLAY_CODE_POLICY_VIOLATION,
                         "a document is no longer shared with this user; connect again");
}

void reliances_free(struct connection *connection)
{
    for (struct reliance *reliance; (reliance = connection->reliances); free(reliance))
        TABLE_DELETE(hh, connection->reliances, reliance);
}

static void write_token_answer(struct connection *connection, struct json *json)
{
    JSON_KEY(json, "expires");
    render_time(json, connection->identity.credential.expires_ms);
}

/* Also if the session has ended, which its own message tells. */
static void on_session_adopted(struct pending_write *pending, const struct result *result)
{
    (void)result;
    struct message reply = reply_begin(pending->connection);
    write_packed_echo(&reply.json, pending->connection, pending->echo);
    write_token_answer(pending->connection, &reply.json);
    reply_end(pending->connection, &reply);
}

/* The user's name stays where it is, since requests and presence borrow it. */
static void take_over(struct identity *current, struct identity *fresh)
{
    struct identity old = *current;
    *current = *fresh;
    current->user = old.user;
    old.user = fresh->user;
    *fresh = old;
}

static void refresh(struct connection *connection, const value *message, struct identity *fresh)
{
    if (!identity_covers(fresh, &connection->identity)) {
        connection_close(connection, WSLAY_CODE_POLICY_VIOLATION,
                         "the new token grants less than the old; connect again with it");
        return;
    }
    take_over(&connection->identity, fresh);
    if (connection->session.id) {
        write_start(connection, message,
                    &(struct request){.kind = REQUEST_RESUME, .session_id = connection->session.id},
                    on_session_adopted);
        return;
    }
    struct message reply = reply_begin(connection);
    write_echo(&reply.json, message);
    write_token_answer(connection, &reply.json);
    reply_end(connection, &reply);
}

bool handle_token(struct connection *connection, const value *message, struct error *error)
{
    const struct identity *current = &connection->identity;
    struct bytes token = value_bytes(value_get(message, "token"));
    if (token.size > HTTP_HEAD_MAX_BYTES)
        return FAIL(error, ERR_LIMIT_EXCEEDED, "the token is longer than %zu bytes",
                    HTTP_HEAD_MAX_BYTES);
    struct identity fresh;
    bool is_valid = access_authenticate(connection->client->front, token, &fresh, error) &&
                    ((bytes_equal(fresh.user, current->user) &&
                      bytes_equal(identity_account(&fresh), identity_account(current))) ||
                     FAIL(error, ERR_FORBIDDEN, "the new token must be the same user's"));
    if (is_valid)
        refresh(connection, message, &fresh);
    identity_free(&fresh);
    return is_valid;
}

/* `init` and `hs`: the connection's id, and the resuming of a session.
 *
 * An id of ours is EPOCH.RANDOM.CHECK, where the check is a hash of the rest and of the user. */
#include "front/websocket/messages.h"

#include <inttypes.h>

#include "base/crypto.h"
#include "state/keys.h"

#define ID_RANDOM_BYTES 9
#define ID_CHECK_BYTES 6
#define ID_EPOCH_CHARACTERS 8
#define ID_CHECKED_CHARACTERS (ID_EPOCH_CHARACTERS + 1 + ID_RANDOM_BYTES / 3 * 4 + 1)
#define ID_CHARACTERS (ID_CHECKED_CHARACTERS + ID_CHECK_BYTES / 3 * 4)

#define SECRET_MAX_BYTES 128

static void add_check(struct buffer *id, struct bytes user)
{
    char digest[SHA256_BYTES];
    buffer_add(id, user);
    sha256(buffer_bytes(id), digest);
    id->size = ID_CHECKED_CHARACTERS;
    base64url_add(id, (struct bytes){digest, ID_CHECK_BYTES});
}

static void add_epoch(struct buffer *id, const struct connection *connection)
{
    buffer_printf(id, "%08" PRIx64 ".", node_state(connection->node)->meta.epoch);
}

bool refuse_other_epoch(struct connection *connection, const value *message, struct error *error)
{
    (void)connection;
    (void)message;
    return FAIL(error, ERR_CLUSTER_RESTORED,
                "the cluster has been restored since this client connected, and may lack edits "
                "that it has seen; load the documents anew");
}

bool client_id_check(const struct connection *connection, struct bytes id, struct error *error)
{
    if (!name_check(id, "the client id", SOURCE_MAX_BYTES, error))
        return false;
    if (id.size != ID_CHARACTERS || id.data[ID_EPOCH_CHARACTERS] != '.' ||
        id.data[ID_CHECKED_CHARACTERS - 1] != '.')
        return true;
    struct buffer expected = {0};
    add_epoch(&expected, connection);
    bool is_current = bytes_start_with(id, buffer_bytes(&expected));
    expected.size = 0;
    buffer_add(&expected, (struct bytes){id.data, ID_CHECKED_CHARACTERS});
    add_check(&expected, connection->identity.user);
    bool matches = bytes_equal(id, buffer_bytes(&expected));
    buffer_free(&expected);
    if (!is_current)
        return refuse_other_epoch(NULL, NULL, error);
    return matches || FAIL(error, ERR_FORBIDDEN, "the client id belongs to another user");
}

static struct message begin_greeting(struct connection *connection, struct bytes action)
{
    struct message reply = reply_begin(connection);
    JSON_STRING(&reply.json, "a", action);
    JSON_UINT(&reply.json, "protocol", 1);
    JSON_UINT(&reply.json, "protocolMinor", 2);
    JSON_STRING(&reply.json, "id", connection->id);
    JSON_STRING(&reply.json, "type", BYTES("http://sharejs.org/types/JSONv0"));
    return reply;
}

void handshake_greet(struct connection *connection)
{
    struct buffer id = {0};
    add_epoch(&id, connection);
    random_text_add(&id, ID_RANDOM_BYTES);
    buffer_add_char(&id, '.');
    add_check(&id, connection->identity.user);
    connection->id = bytes_clone(buffer_bytes(&id));
    buffer_free(&id);
    struct message reply = begin_greeting(connection, BYTES("init"));
    reply_end(connection, &reply);
}

/* An error in `hs` itself would leave the stock client connecting for ever, so a session that
 * could not be resumed is reported inside `rowlock`. */
static void answer(struct connection *connection, const struct result *resumed)
{
    struct message reply = begin_greeting(connection, BYTES("hs"));
    if (connection->wants_additions) {
        JSON_OPEN(&reply.json, "rowlock", '{');
        if (resumed && resumed->code) {
            write_error(&reply.json, resumed);
        } else if (resumed) {
            JSON_ID(&reply.json, "session", resumed->session_id);
            JSON_UINT(&reply.json, "ttl", resumed->ttl_ms);
        }
        json_close(&reply.json, '}');
    }
    reply_end(connection, &reply);
}

static void on_resumed(struct pending_write *pending, const struct result *result)
{
    struct connection *connection = pending->connection;
    connection->resuming = false;
    if (result->code)
        session_set_secret(connection, NO_BYTES);
    session_follow(connection, result->code ? 0 : result->session_id);
    answer(connection, result);
}

static bool check_protocol(const value *message, const char *name, struct error *error)
{
    const value *number = value_get(message, name);
    return value_is_null(number) || value_is_count(number) ||
           value_is(number, MSGPACK_OBJECT_FLOAT64) || value_is(number, MSGPACK_OBJECT_STR) ||
           FAIL(error, ERR_MESSAGE_BADLY_FORMED, "%s must be a number", name);
}

bool handle_handshake(struct connection *connection, const value *message, struct error *error)
{
    const value *id = value_get(message, "id"), *additions = value_get(message, "rowlock");
    const value *session = value_get(additions, "session"),
                *secret = value_get(additions, "secret");
    if (!check_protocol(message, "protocol", error) ||
        !check_protocol(message, "protocolMinor", error) ||
        !read_session_ttl(additions, &connection->session.ttl_ms, error))
        return false;
    bool has_id = value_is(id, MSGPACK_OBJECT_STR) ? id->via.str.size > 0 : !value_is_null(id);
    if (has_id && client_id_check(connection, value_bytes(id), error)) {
        connection->is_returning |= !bytes_equal(connection->id, value_bytes(id));
        bytes_free(connection->id);
        connection->id = bytes_clone(value_bytes(id));
    } else if (has_id && error->code != ERR_FORBIDDEN) {
        /* Whereas a client that has changed its user keeps the fresh id. */
        connection->is_from_another_epoch |= error->code == ERR_CLUSTER_RESTORED;
        return false;
    }
    connection->is_from_another_epoch = false;
    connection->wants_additions |= !value_is_null(additions);
    if (value_is_true(value_get(additions, "rows")) && !connection->wants_rows) {
        connection->wants_rows = true;
        node_topics(connection->node)->row_watchers++;
    }
    if (value_is_null(session) && value_is_null(secret)) {
        answer(connection, NULL);
        return true;
    }

    struct request request = {.kind = REQUEST_RESUME};
    if (!bytes_to_number(value_bytes(session), &request.session_id))
        request.session_id = 0;
    session_set_secret(
        connection, value_bytes(secret).size <= SECRET_MAX_BYTES ? value_bytes(secret) : NO_BYTES);
    connection->resuming = true;
    write_start(connection, NULL, &request, on_resumed);
    return true;
}

/* `who`: the users in a document, and its locks. */
#include "front/websocket/presence.h"

struct pending_who {
    struct node_read read;
    struct connection *connection;
    struct bytes document_key, echo;
    struct holdings holdings;
    struct pending_who *prev, *next;
};

static void unlink_who(struct pending_who *pending)
{
    DL_DELETE(pending->connection->presence->questions, pending);
    pending->connection->pending_count--;
}

static void free_who(struct pending_who *pending)
{
    bytes_free(pending->document_key);
    bytes_free(pending->echo);
    holdings_free(&pending->holdings);
    free(pending);
}

void who_cancel(struct connection *connection)
{
    struct pending_who *pending, *next;
    DL_FOREACH_SAFE (connection->presence->questions, pending, next) {
        node_read_cancel(connection->node, &pending->read);
        unlink_who(pending);
        free_who(pending);
    }
}

static void look(struct node_read *read, struct state *state)
{
    struct pending_who *pending = CONTAINER_OF(read, struct pending_who, read);
    holdings_take(&pending->holdings, state, pending->document_key);
}

static void on_done(struct node_read *read, const struct error *error)
{
    struct pending_who *pending = CONTAINER_OF(read, struct pending_who, read);
    struct connection *connection = pending->connection;
    unlink_who(pending);
    if (error)
        connection_close(connection, WEBSOCKET_TRY_AGAIN_LATER, error->message);
    if (!client_is_ending(connection->client)) {
        struct message reply = reply_begin(connection);
        write_packed_echo(&reply.json, connection, pending->echo);
        render_who(&reply.json, connection->node, pending->document_key, &pending->holdings);
        reply_end(connection, &reply);
    }
    free_who(pending);
}

bool handle_who(struct connection *connection, const value *message, struct error *error)
{
    struct bytes key;
    if (!read_document_key(connection, message, value_get(message, "d"), RIGHT_VIEW, &key, error))
        return false;
    if (value_get(message, "v"))
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "who is about the present, and takes no v");
    struct buffer echo = {0};
    echo_pack(&echo, message);
    struct pending_who *pending = NEW(struct pending_who);
    *pending = (struct pending_who){.read = {.look = look, .on_done = on_done},
                                    .connection = connection,
                                    .document_key = bytes_clone(key),
                                    .echo = buffer_bytes(&echo)};
    struct connection_presence *presence = presence_of(connection);
    DL_APPEND(presence->questions, pending);
    connection->pending_count++;
    node_read_start(connection->node, &pending->read);
    return true;
}

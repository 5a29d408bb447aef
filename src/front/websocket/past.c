/* `nf` and `nt`, which read a past version, and `restore`, which brings one back as a new edit. */
#include "front/websocket/messages.h"

struct pending_past {
    struct past_read read;
    struct connection *connection;
    struct buffer echo;
    struct long_reply reply;
    struct rendering rendering;
};

static void free_past(struct pending_past *pending)
{
    past_read_free(&pending->read);
    rendering_free(&pending->rendering);
    buffer_free(&pending->echo);
    free(pending);
}

static void unlink_past(struct connection *connection)
{
    connection->past = NULL;
    connection->restoring = false;
    connection->pending_count--;
}

void past_cancel(struct connection *connection)
{
    if (!connection->past)
        return;
    free_past(connection->past);
    unlink_past(connection);
}

static bool write_snapshot(struct long_reply *reply, struct json *json)
{
    struct pending_past *pending = CONTAINER_OF(reply, struct pending_past, reply);
    if (!pending->rendering.started) {
        value request = echo_unpack(pending->connection, buffer_bytes(&pending->echo));
        write_member_of(json, &request, "a");
        write_member_of(json, &request, "id");
    }
    return render_snapshot_members(&pending->rendering, &pending->read.snapshot, json);
}

static void free_reply(struct long_reply *reply)
{
    free_past(CONTAINER_OF(reply, struct pending_past, reply));
}

static void restore(struct pending_past *pending)
{
    struct connection *connection = pending->connection;
    value message = echo_unpack(connection, buffer_bytes(&pending->echo));
    struct request request;
    struct error error;
    struct cargo *cargo =
        cargo_of_edit(connection->client->front->options.host, pending->read.made);
    if (past_read_restore(&pending->read, &request, &error) &&
        node_admits(connection->node, &request, &error))
        write_start_from(connection, &message, &request, cargo, answer_with_version);
    else
        reply_refusal(connection, &message, &error);
    cargo_release(cargo);
}

static void on_done(struct past_read *read, const struct error *error)
{
    struct pending_past *pending = CONTAINER_OF(read, struct pending_past, read);
    struct connection *connection = pending->connection;
    bool restores = connection->restoring;
    unlink_past(connection);
    if (client_is_ending(connection->client) || (error && error->code == ERR_NO_QUORUM)) {
        connection_close(connection, WEBSOCKET_TRY_AGAIN_LATER, node_no_quorum.message);
    } else if (error) {
        reply_packed_refusal(connection, buffer_bytes(&pending->echo), error);
    } else if (restores) {
        restore(pending);
    } else {
        pending->reply = (struct long_reply){.write = write_snapshot, .free = free_reply};
        reply_long(connection, &pending->reply);
        return;
    }
    free_past(pending);
}

bool handle_past(struct connection *connection, const value *message, struct error *error)
{
    bool restores = bytes_equal(value_bytes(value_get(message, "a")), BYTES("restore"));
    struct bytes key;
    struct moment moment;
    if (!read_document_key(connection, message, value_get(message, "d"),
                           restores ? RIGHT_EDIT : RIGHT_VIEW, &key, error) ||
        !read_moment(message, &moment, error))
        return false;
    if (restores && moment_is_latest(moment))
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED, RESTORE_NEEDS_MOMENT);

    struct pending_past *pending = connection->past = NEW(struct pending_past);
    pending->connection = connection;
    pending->rendering.client = connection->client;
    pending->read.on_done = on_done;
    pending->read.wants_content = restores;
    echo_pack(&pending->echo, message);
    connection->restoring = restores;
    connection->pending_count++;
    past_read_start(&pending->read, connection->client->front, key, moment);
    return true;
}

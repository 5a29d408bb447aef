/* Requests that go through the log, and among them `op`. */
#include "front/websocket/messages.h"

static void unlink_write(struct connection *connection, struct pending_write *pending)
{
    DL_DELETE(connection->writes, pending);
    connection->pending_count--;
}

static void free_write(struct pending_write *pending)
{
    if (pending->topic)
        topic_release(pending->topic);
    free(pending);
}

void writes_cancel(struct connection *connection)
{
    struct pending_write *pending, *next;
    DL_FOREACH_SAFE (connection->writes, pending, next) {
        node_write_cancel(connection->node, &pending->write);
        unlink_write(connection, pending);
        free_write(pending);
    }
}

static void on_result(struct node_write *write, const struct result *result)
{
    struct pending_write *pending = CONTAINER_OF(write, struct pending_write, write);
    struct connection *connection = pending->connection;
    unlink_write(connection, pending);
    /* The stock client takes any error as final. After a close it tries again, perhaps elsewhere.
     */
    if (result->code == ERR_NO_QUORUM || result->code == ERR_OUTCOME_UNKNOWN)
        connection_close(connection, WEBSOCKET_TRY_AGAIN_LATER, node_no_quorum.message);
    else if (result->code == ERR_UNAUTHORIZED)
        connection_close(connection, WSLAY_CODE_POLICY_VIOLATION, "the token no longer holds");
    else if (!client_is_ending(connection->client))
        pending->answer(pending, result);
    free_write(pending);
}

struct pending_write *
write_start_from(struct connection *connection, const value *message, struct request *request,
                 struct cargo *cargo, void (*answer)(struct pending_write *, const struct result *))
{
    if (connection->session.secret.size)
        request->session_key = (struct bytes){connection->session.key, SESSION_KEY_BYTES};
    /* A revocation that this node has applied would have closed the connection. */
    access_stamp(connection->client->front, &connection->identity,
                 node_applied_index(connection->node), request);
    struct buffer echo = {0};
    if (message)
        echo_pack(&echo, message);

    struct pending_write *pending = allocate(
        sizeof *pending + echo.size + request->document_key.size + request->author.source.size);
    char *place = (char *)(pending + 1);
    *pending =
        (struct pending_write){.write = {.on_result = on_result, .stream = connection->stream},
                               .connection = connection,
                               .answer = answer,
                               .author = request->author,
                               .version = request->version};
    pending->echo = bytes_place(&place, buffer_bytes(&echo));
    pending->document_key = bytes_place(&place, request->document_key);
    pending->author.source = bytes_place(&place, request->author.source);
    buffer_free(&echo);
    DL_APPEND(connection->writes, pending);
    connection->pending_count++;
    node_write_start_from(connection->node, &pending->write, request, cargo);
    return pending;
}

struct pending_write *write_start(struct connection *connection, const value *message,
                                  struct request *request,
                                  void (*answer)(struct pending_write *, const struct result *))
{
    return write_start_from(connection, message, request, NULL, answer);
}

void answer_with_version(struct pending_write *pending, const struct result *result)
{
    struct message reply = reply_begin(pending->connection);
    write_packed_echo(&reply.json, pending->connection, pending->echo);
    if (result->code)
        write_error(&reply.json, result);
    else
        JSON_UINT(&reply.json, "version", result->version);
    reply_end(pending->connection, &reply);
}

bool writes_acknowledge(struct connection *connection, struct bytes document_key, struct edit *edit)
{
    for (struct pending_write *pending = connection->writes; pending; pending = pending->next) {
        if (!pending->acknowledged && authorship_equal(&pending->author, &edit->author) &&
            bytes_equal(pending->document_key, document_key)) {
            pending->acknowledged = true;
            send_edit(connection, document_key, edit, EDIT_ACK);
            return true;
        }
    }
    return false;
}

static void refuse_op(const struct pending_write *pending, const struct result *result)
{
    struct message reply = reply_begin(pending->connection);
    write_address(&reply.json, BYTES("op"), pending->document_key);
    if (pending->version != CURRENT_VERSION)
        JSON_UINT(&reply.json, "v", pending->version);
    render_source(&reply.json, &pending->author);
    write_error(&reply.json, result);
    reply_end(pending->connection, &reply);
}

static void answer_op(struct pending_write *pending, const struct result *result)
{
    struct connection *connection = pending->connection;
    struct bytes key = pending->document_key;
    if (pending->acknowledged)
        return;
    if (result->code) {
        refuse_op(pending, result);
        return;
    }
    /* The author transforms its op over these itself, so it needs them before the ack. */
    if (!subscription_find(connection, key))
        send_catch_up(connection, key, pending->version, result->version);
    struct edit plain = {.version = result->version, .author = pending->author};
    struct edit *edit =
        result->amended ? node_edit(connection->node, key, result->version) : &plain;
    if (edit)
        send_edit(connection, key, edit, EDIT_ACK);
    else
        connection_close(connection, WEBSOCKET_TRY_AGAIN_LATER, TRIMMED_MEANWHILE_REASON);
}

static bool read_author(struct connection *connection, const value *message,
                        struct request *request, struct error *error)
{
    const value *source = value_get(message, "src"), *sequence = value_get(message, "seq");
    if (value_is_null(sequence))
        return FAIL(error, ERR_OT_OP_BADLY_FORMED, "an op must have a seq");
    if (!value_is_count(sequence))
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "seq must be a whole number");
    if (!value_is_null(source) && !value_is(source, MSGPACK_OBJECT_STR))
        return FAIL(error, ERR_OT_OP_BADLY_FORMED, "src must be a string");
    request->is_resend = value_bytes(source).size > 0;
    request->author.sequence = sequence->via.u64;
    request->author.source = request->is_resend ? value_bytes(source) : connection->id;
    return bytes_equal(request->author.source, connection->id) ||
           client_id_check(connection, request->author.source, error);
}

static bool check_body(const value *message, struct error *error)
{
    return value_get(message, "op") || !value_is_null(value_get(message, "create")) ||
           !value_is_null(value_get(message, "del")) ||
           FAIL(error, ERR_OT_OP_BADLY_FORMED, "one of op, create and del must be given");
}

static bool read_edit(struct connection *connection, const value *message, struct request *request,
                      struct error *error)
{
    const struct large_message *large = connection->large;
    if (!large)
        return edit_request_read(&connection->client->front->scratch, message, request, error);
    request->kind = large->edit.kind;
    request->type = large->edit.type;
    request->delta = large->edit.delta;
    request->sent_op = large->edit.sent_op;
    *error = large->error;
    return large->is_valid_edit;
}

bool handle_op(struct connection *connection, const value *message, struct error *error)
{
    struct request request = {.version = CURRENT_VERSION};
    const value *fence = value_get(message, "fence");
    if (!read_document_key(connection, message, value_get(message, "d"), RIGHT_EDIT,
                           &request.document_key, error) ||
        !read_optional_count(value_get(message, "v"), "v", &request.version, error) ||
        (!value_is_null(fence) && !read_fence(fence, &request.fence, error)) ||
        !read_author(connection, message, &request, error) || !check_body(message, error) ||
        !read_edit(connection, message, &request, error) ||
        !node_admits(connection->node, &request, error))
        return false;
    write_start_from(connection, NULL, &request,
                     connection->large ? connection->large->cargo : NULL, answer_op);
    return true;
}

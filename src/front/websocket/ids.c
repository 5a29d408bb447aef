/* `count` and `ids`. */
#include "front/ids/ids.h"

#include "front/accounts.h"
#include "front/websocket/waits.h"

static void answer_count(struct pending_write *pending, const struct result *result,
                         bool is_segment)
{
    struct connection *connection = pending->connection;
    struct message reply = reply_begin(connection);
    write_packed_echo(&reply.json, connection, pending->echo);
    if (result->code)
        write_error(&reply.json, result);
    else
        write_counted(&reply.json,
                      counted_unpack(&connection->client->front->scratch, result->body),
                      is_segment);
    reply_end(connection, &reply);
}

static void answer_value(struct pending_write *pending, const struct result *result)
{
    answer_count(pending, result, false);
}

static void answer_segment(struct pending_write *pending, const struct result *result)
{
    answer_count(pending, result, true);
}

bool handle_count(struct connection *connection, const value *message, struct error *error)
{
    struct request request;
    int64_t amount;
    bool is_segment;
    if (!read_count_amount(message, &amount, &is_segment, error) ||
        !count_request_make(&connection->client->front->scratch, &connection->identity,
                            value_bytes(value_get(message, "name")), COUNT_ADD, amount, &request,
                            error))
        return false;
    write_start(connection, message, &request, is_segment ? answer_segment : answer_value);
    return true;
}

/* A small request has a large answer, so that is written only as the socket drains. */
struct id_call {
    struct id_request request;
    struct lock_wait wait;
    struct long_reply reply;
};

static bool write_reply(struct long_reply *reply, struct json *json)
{
    struct id_call *call = CONTAINER_OF(reply, struct id_call, reply);
    write_packed_echo(json, call->wait.connection, call->wait.echo);
    write_ids(json, &call->request);
    return false;
}

static void free_call(struct long_reply *reply)
{
    struct id_call *call = CONTAINER_OF(reply, struct id_call, reply);
    bytes_free(call->wait.echo);
    free(call);
}

static void stop_waiting(struct id_call *call)
{
    struct connection *connection = call->wait.connection;
    id_request_cancel(connection->client->front, &call->request);
    wait_remove(&call->wait);
    connection->pending_count--;
}

static void cancel_call(struct lock_wait *wait)
{
    struct id_call *call = CONTAINER_OF(wait, struct id_call, wait);
    stop_waiting(call);
    free_call(&call->reply);
}

static void answer_ids(struct id_order *order, const struct error *error)
{
    struct id_call *call = CONTAINER_OF(order, struct id_call, request.order);
    struct connection *connection = call->wait.connection;
    stop_waiting(call);
    if (error && error->code == ERR_NO_QUORUM)
        connection_close(connection, WEBSOCKET_TRY_AGAIN_LATER, error->message);
    if (error && !client_is_ending(connection->client))
        reply_packed_refusal(connection, call->wait.echo, error);
    if (error || client_is_ending(connection->client))
        free_call(&call->reply);
    else
        reply_long(connection, &call->reply);
}

bool handle_ids(struct connection *connection, const value *message, struct error *error)
{
    struct id_request request = {.order.on_done = answer_ids};
    if (!access_check_service(&connection->identity, RIGHT_EDIT, SERVICE_IDS, NO_BYTES, error) ||
        !id_request_read(message, &request, error))
        return false;
    account_note_message(connection->client, id_request_cost_ns(&request));

    struct id_call *call = NEW(struct id_call);
    struct buffer echo = {0};
    *call = (struct id_call){request, .wait.cancel = cancel_call,
                             .reply = {.write = write_reply, .free = free_call}};
    echo_pack(&echo, message);
    wait_add(&call->wait, connection, buffer_bytes(&echo));
    buffer_free(&echo);
    connection->pending_count++;
    id_request_start(connection->client->front, &call->request);
    return true;
}

/* An HTTP connection: reads requests in turn, and has each answered before it takes the next. */
#include "front/rest/exchange.h"

#include <inttypes.h>

#include "front/accounts.h"
#include "front/crowding.h"
#include "front/rest/cors.h"
#include "front/signatures.h"

#define SMALL_BODY_BYTES (64 * KIB)

/* Like the head, each such part of a body must come within request-timeout. */
#define BODY_STEP_BYTES (16 * KIB)

/* The last resort for a request that waits for this node. */
#define ABANDONED_MS 60000

struct http_connection {
    struct protocol protocol;
    struct client *client;
    struct exchange *exchange;
    struct buffer unread;
    uint64_t progress_ms; /* when the client last did its part, or it became its turn */
    bool has_had_request;
    bool awaits_catch_up, awaits_signature; /* rationed work for its token */
    struct protocol *successor;
};

static struct http_connection *connection_of(struct protocol *protocol)
{
    return CONTAINER_OF(protocol, struct http_connection, protocol);
}

static void note_progress(struct http_connection *connection)
{
    connection->progress_ms = front_now_ms(connection->client->front);
}

static void begin_exchange(struct http_connection *connection)
{
    struct exchange *exchange = connection->exchange = NEW(struct exchange);
    exchange->connection = connection;
    exchange->client = connection->client;
    exchange->node = connection->client->front->options.node;
    exchange->max_depth = connection->client->front->options.max_depth;
    exchange->request = http_request_new();
    exchange->json.out = &exchange->body;
    arena_init(&exchange->arena);
    connection->has_had_request = true;
    note_progress(connection);
}

void exchange_free(struct exchange *exchange)
{
    if (exchange->free_work)
        exchange->free_work(exchange);
    cargo_release(exchange->cargo);
    http_request_free(exchange->request);
    identity_free(&exchange->identity);
    snapshot_free(&exchange->snapshot);
    past_read_free(&exchange->past);
    rendering_free(&exchange->rendering);
    buffer_free(&exchange->body);
    buffer_free(&exchange->headers);
    arena_free(&exchange->arena);
    free(exchange);
}

static void free_exchange(struct http_connection *connection)
{
    struct exchange *exchange = connection->exchange;
    if (!exchange)
        return;
    if (exchange->reading)
        node_read_cancel(exchange->node, &exchange->read);
    if (exchange->writing)
        node_write_cancel(exchange->node, &exchange->write);
    if (exchange->study) {
        study_end(exchange->study);
        chore_drop(&exchange->study->chore);
    } else {
        exchange_free(exchange);
    }
    connection->exchange = NULL;
    note_progress(connection);
}

static void free_connection(struct protocol *protocol)
{
    struct http_connection *connection = connection_of(protocol);
    free_exchange(connection);
    buffer_free(&connection->unread);
    free(connection);
}

void exchange_end(struct exchange *exchange)
{
    exchange->answered = true;
    if (!exchange->request->keep_alive || !exchange->request->is_whole)
        client_finish(exchange->client);
}

void exchange_switch(struct exchange *exchange, struct protocol *protocol)
{
    exchange->connection->successor = protocol;
}

static bool check_body_size(const struct exchange *exchange, uint64_t size, struct error *error)
{
    size_t limit = exchange->client->front->options.document_bytes;
    if (exchange->route->takes_document)
        return size <= limit ||
               FAIL(error, ERR_LIMIT_EXCEEDED,
                    "the body is larger than max-document-size (%zu bytes)", limit);
    return size <= SMALL_BODY_BYTES ||
           FAIL(error, ERR_LIMIT_EXCEEDED, "the body is larger than %zu bytes", SMALL_BODY_BYTES);
}

static bool read_more(struct exchange *exchange, struct bytes *input, struct error *error)
{
    const char *problem = http_request_read(exchange->request, input);
    return !problem || FAIL(error, ERR_MESSAGE_BADLY_FORMED, "malformed HTTP: %s", problem);
}

/* Without a quorum, nobody can tell that a link does not exist. */
static void on_caught_up(struct node_read *read, const struct error *error)
{
    struct exchange *exchange = CONTAINER_OF(read, struct exchange, read);
    exchange->reading = false;
    if (error && exchange->identity.credential.kind == CREDENTIAL_LINK)
        respond_error(exchange, error);
}

/* False if the refusal stands as it is. */
static bool catch_up(struct exchange *exchange, struct error *error)
{
    bool has_token = http_header(exchange->request, "Authorization").size ||
                     http_query_value(exchange->request->query, "token").size;
    if (exchange->has_caught_up || exchange->is_stale || !has_token ||
        !access_may_be_outdated(error))
        return false;
    if (node_status(exchange->node).cut_off) {
        if (exchange->identity.credential.kind == CREDENTIAL_LINK)
            *error = node_no_quorum;
        return false;
    }
    struct front *front = exchange->client->front;
    if (error->code == ERR_UNAUTHORIZED && !front->may_catch_up_for_token) {
        front->hits[HIT_BAD_TOKENS]++;
        return exchange->connection->awaits_catch_up = true;
    }
    front->has_caught_up_for_token |= error->code == ERR_UNAUTHORIZED;
    exchange->has_caught_up = exchange->reading = true;
    exchange->read = (struct node_read){.look = look_at_nothing, .on_done = on_caught_up};
    node_read_start(exchange->node, &exchange->read);
    return true;
}

/* A request counts against its user even if it is refused for another reason. */
static bool route_within_limits(struct exchange *exchange, struct error *error)
{
    struct client *client = exchange->client;
    const struct identity *identity = &exchange->identity;
    bool is_routed = exchange_route(exchange, error);
    if (!identity->user.size || (!is_routed && error->code == ERR_UNAUTHORIZED))
        return is_routed;
    bool is_vital = identity->is_admin || (is_routed && exchange->route->handle == get_metrics);
    if ((!client->account && !account_join(client, identity, is_vital, error)) || !is_routed)
        return false;
    if (exchange->route->handle == post_lock)
        allowance_spend(&client->account->requests, front_now_ns(client->front),
                        account_locking_cost_ns(client->front, exchange->document_key));
    return true;
}

static void admit(struct exchange *exchange)
{
    struct http_request *request = exchange->request;
    struct error error;
    if (cors_answer_preflight(exchange))
        return;
    exchange->is_admitted = route_within_limits(exchange, &error) &&
                            check_body_size(exchange, exchange->announced_bytes, &error) &&
                            client_check_input(exchange->client, exchange->announced_bytes, &error);
    note_progress(exchange->connection);
    exchange->connection->awaits_catch_up = false;
    exchange->connection->awaits_signature =
        !exchange->is_admitted && error.code == ERR_QUOTA_EXCEEDED && !exchange->identity.user.size;
    if (exchange->connection->awaits_signature)
        exchange->client->front->hits[HIT_SIGNATURES]++;
    else if (!exchange->is_admitted && !catch_up(exchange, &error))
        respond_error(exchange, &error);
    if (exchange->is_admitted && !request->is_whole &&
        http_word_is(http_header(request, "Expect"), "100-continue"))
        buffer_add(outbox_tail(&exchange->client->outbox), BYTES("HTTP/1.1 100 Continue\r\n\r\n"));
}

static bool read_body(struct exchange *exchange, struct bytes *input, struct error *error)
{
    struct buffer *body = &exchange->request->body;
    size_t steps = body->size / BODY_STEP_BYTES;
    exchange->request->most_body_bytes = exchange->announced_bytes
                                             ? exchange->announced_bytes
                                             : exchange->client->front->options.document_bytes;
    if (!read_more(exchange, input, error) || !check_body_size(exchange, body->size, error) ||
        !client_hold_input(exchange->client, body->size, error)) {
        buffer_free(body);
        return false;
    }
    if (body->size / BODY_STEP_BYTES > steps)
        note_progress(exchange->connection);
    return true;
}

static bool read_request(struct exchange *exchange, struct bytes *input, struct error *error)
{
    struct http_request *request = exchange->request;
    if (request->has_head)
        return read_body(exchange, input, error);
    if (!read_more(exchange, input, error))
        return false;
    exchange->announced_bytes = request->parser.content_length;
    /* One without a body is whole now, so that refusing it need not close the connection. */
    return !request->has_head || read_more(exchange, &(struct bytes){0}, error);
}

/* Returns true if it did anything. */
static bool advance(struct http_connection *connection, struct bytes *input)
{
    struct client *client = connection->client;
    struct exchange *exchange = connection->exchange;
    if (exchange && exchange->answered) {
        if (client->outbox.queue || outbox_backlog(&client->outbox) > SOURCE_PIECE_BYTES)
            return false;
        free_exchange(connection);
        account_leave(client);
    } else if (exchange && exchange->handled) {
        return exchange->go_on && exchange->go_on(exchange);
    } else if (exchange && exchange->request->has_head && !exchange->is_admitted) {
        if (exchange->reading || (connection->awaits_signature && signatures_are_rationed()) ||
            (connection->awaits_catch_up && !client->front->may_catch_up_for_token))
            return false;
        admit(exchange);
    } else if (exchange && exchange->request->is_whole) {
        if (exchange->route->takes_document &&
            !node_has_room_for(exchange->node, exchange->request->body.size) &&
            !node_status(exchange->node).cut_off)
            return false;
        exchange_handle(exchange);
    } else if (input->size) {
        struct error error;
        if (!exchange)
            begin_exchange(connection);
        if (!read_request(connection->exchange, input, &error))
            respond_error(connection->exchange, &error);
    } else {
        return false;
    }
    return true;
}

/* Takes what it can of `connection->unread`, or if that is empty of `fresh`. */
static bool take_input(struct http_connection *connection, struct bytes fresh)
{
    struct client *client = connection->client;
    struct bytes input = fresh.size ? fresh : buffer_bytes(&connection->unread);
    bool advanced = false;
    while (!client_is_ending(client) && !connection->successor && advance(connection, &input))
        advanced = true;

    if (connection->successor) {
        client->protocol = connection->successor;
        client_set_waiting(client, false);
        if (input.size)
            client->protocol->receive(client->protocol, input);
        free_connection(&connection->protocol);
        return true;
    }
    if (fresh.size)
        buffer_add(&connection->unread, input);
    else
        buffer_drop_front(&connection->unread, connection->unread.size - input.size);
    const struct exchange *exchange = connection->exchange;
    client_set_waiting(client,
                       exchange && (exchange->request->is_whole ||
                                    (exchange->request->has_head && !exchange->is_admitted)));
    /* A wait for a lock is long, and only reading shows that its client has gone. */
    if (exchange && exchange->is_queued)
        stream_pause(&client->stream, connection->unread.size > 0);
    return advanced;
}

static void receive(struct protocol *protocol, struct bytes data)
{
    struct http_connection *connection = connection_of(protocol);
    if (connection->unread.size)
        buffer_add(&connection->unread, data);
    take_input(connection, connection->unread.size ? NO_BYTES : data);
}

static bool resume(struct protocol *protocol)
{
    return take_input(connection_of(protocol), NO_BYTES);
}

static void check_request_time(struct http_connection *connection, uint64_t now_ms)
{
    struct front *front = connection->client->front;
    uint64_t timeout_ms = front->options.limits.request_timeout_ms;
    if (now_ms - connection->progress_ms <= timeout_ms)
        return;
    front->hits[HIT_REQUEST_TIMEOUT]++;
    struct exchange *exchange = connection->exchange;
    if (!exchange) {
        /* A browser that has connected ahead could take a 408 for the answer to its request. */
        stream_close(&connection->client->stream);
        return;
    }
    struct error error;
    error_set(&error, ERR_REQUEST_TIMEOUT,
              "%s did not come within request-timeout (%" PRIu64 " ms)",
              exchange->request->has_head ? "the next 16 KiB of the body" : "the request's head",
              timeout_ms);
    respond_error(exchange, &error);
}

static void check_times(struct http_connection *connection, uint64_t now_ms)
{
    struct client *client = connection->client;
    struct stream *stream = &client->stream;
    uint64_t idle_ms = client->front->options.limits.idle_timeout_ms;
    if (stream_blocked_ms(stream, now_ms) > idle_ms) {
        client->front->hits[HIT_UNREAD_RESPONSE]++;
        stream_close(stream);
    } else if (!connection->has_had_request || (connection->exchange && !client->waiting)) {
        check_request_time(connection, now_ms);
    } else if (now_ms - MAX(connection->progress_ms, stream->last_written_ms) >
               (connection->exchange ? MAX(idle_ms, ABANDONED_MS) : idle_ms)) {
        stream_close(stream);
    }
}

static void check(struct protocol *protocol, const struct node_status *status, uint64_t now_ms)
{
    struct http_connection *connection = connection_of(protocol);
    struct stream *stream = &connection->client->stream;
    if (connection->exchange && connection->exchange->is_queued &&
        !connection->exchange->answered) {
        note_progress(connection);
        if (status->cut_off || connection->client->front->is_draining)
            respond_failure(connection->exchange, ERR_OUTCOME_UNKNOWN, WAIT_LOST_REFUSAL);
        return;
    }
    if (connection->client->front->is_draining && !connection->exchange && !stream_backlog(stream))
        stream_close(stream);
    else
        check_times(connection, now_ms);
}

/* Before the client sees the end, so that its next request does not count as a second one. */
static void on_sent(struct protocol *protocol)
{
    free_exchange(connection_of(protocol));
    account_leave(connection_of(protocol)->client);
}

void http_start(struct client *client)
{
    struct http_connection *connection = NEW(struct http_connection);
    connection->protocol =
        (struct protocol){receive, resume, check, free_connection, NULL, on_sent};
    connection->client = client;
    client->protocol = &connection->protocol;
    note_progress(connection);
}

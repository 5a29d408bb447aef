/* An HTTP connection: reads requests in turn, and has each answered before it takes the next. */
#include "front/rest/exchange.h"

#define SMALL_BODY_BYTES (64 * KIB)
#define HEAD_TIMEOUT_MS 10000
#define IDLE_TIMEOUT_MS 60000

struct http_connection {
    struct protocol protocol;
    struct client *client;
    struct exchange *exchange;
    struct buffer unread;
    uint64_t started_ms; /* of the exchange */
    struct protocol *successor;
};

static struct http_connection *connection_of(struct protocol *protocol)
{
    return CONTAINER_OF(protocol, struct http_connection, protocol);
}

static void begin_exchange(struct http_connection *connection)
{
    struct exchange *exchange = connection->exchange = NEW(struct exchange);
    exchange->connection = connection;
    exchange->client = connection->client;
    exchange->node = connection->client->front->options.node;
    exchange->request = http_request_new();
    exchange->json.out = &exchange->body;
    arena_init(&exchange->arena);
    connection->started_ms = connection->client->stream.last_read_ms;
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
    if (exchange->free_work)
        exchange->free_work(exchange);
    http_request_free(exchange->request);
    identity_free(&exchange->identity);
    snapshot_free(&exchange->snapshot);
    past_read_free(&exchange->past);
    rendering_free(&exchange->rendering);
    buffer_free(&exchange->body);
    buffer_free(&exchange->headers);
    arena_free(&exchange->arena);
    free(exchange);
    connection->exchange = NULL;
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

static bool read_request(struct exchange *exchange, struct bytes *input, struct error *error)
{
    struct http_request *request = exchange->request;
    if (request->has_head)
        return read_more(exchange, input, error) &&
               check_body_size(exchange, request->body.size, error);
    if (!read_more(exchange, input, error))
        return false;
    if (!request->has_head)
        return true;
    /* One without a body is whole now, so that refusing it need not close the connection. */
    uint64_t size = request->parser.content_length;
    if (!read_more(exchange, &(struct bytes){0}, error) || !exchange_route(exchange, error) ||
        !check_body_size(exchange, size, error))
        return false;
    if (!request->is_whole && http_word_is(http_header(request, "Expect"), "100-continue"))
        buffer_add(outbox_tail(&exchange->client->outbox), BYTES("HTTP/1.1 100 Continue\r\n\r\n"));
    return true;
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
    } else if (exchange && exchange->handled) {
        return exchange->go_on && exchange->go_on(exchange);
    } else if (exchange && exchange->request->is_whole) {
        if (exchange->route->takes_document && node_is_congested(exchange->node) &&
            !node_status(exchange->node).cut_off)
            return false;
        exchange->handled = true;
        exchange->route->handle(exchange);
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
    client_set_waiting(client, connection->exchange && connection->exchange->request->is_whole);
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

static void check(struct protocol *protocol, const struct node_status *status, uint64_t now_ms)
{
    struct http_connection *connection = connection_of(protocol);
    struct stream *stream = &connection->client->stream;
    bool in_head = connection->exchange && !connection->exchange->request->has_head;
    (void)status;
    if (connection->client->front->is_draining && !connection->exchange && !stream_backlog(stream))
        stream_close(stream);
    if (now_ms - MAX(stream->last_read_ms, stream->last_written_ms) > IDLE_TIMEOUT_MS ||
        (in_head &&
         now_ms - MAX(connection->started_ms, stream->last_written_ms) > HEAD_TIMEOUT_MS))
        stream_close(stream);
}

void http_start(struct client *client)
{
    struct http_connection *connection = NEW(struct http_connection);
    connection->protocol = (struct protocol){receive, resume, check, free_connection};
    connection->client = client;
    client->protocol = &connection->protocol;
}

static void finish_read(struct exchange *exchange, const struct error *error)
{
    struct front *front = exchange->client->front;
    struct error retired;
    exchange->reading = false;
    /* The read may have brought this node up to date with a new key. */
    if (!error && !identity_still_holds(&exchange->identity, front_charter(front),
                                        front_wall_clock_ms(front), &retired))
        error = &retired;
    if (error)
        respond_error(exchange, error);
    else
        exchange->on_read(exchange);
}

static void on_read_done(struct node_read *read, const struct error *error)
{
    finish_read(CONTAINER_OF(read, struct exchange, read), error);
}

static void on_past_read_done(struct past_read *read, const struct error *error)
{
    finish_read(CONTAINER_OF(read, struct exchange, past), error);
}

/* A node that already knows itself cut off says so at once. */
static bool check_quorum(struct exchange *exchange)
{
    if (node_status(exchange->node).cut_off)
        respond_error(exchange, &node_no_quorum);
    return !exchange->answered;
}

void exchange_read(struct exchange *exchange, void (*look)(struct node_read *, struct state *),
                   void (*on_read)(struct exchange *))
{
    if (!check_quorum(exchange))
        return;
    exchange->read = (struct node_read){.look = look, .on_done = on_read_done};
    exchange->on_read = on_read;
    exchange->reading = true;
    node_read_start(exchange->node, &exchange->read);
}

void exchange_read_past(struct exchange *exchange, struct moment moment,
                        void (*on_read)(struct exchange *))
{
    if (!check_quorum(exchange))
        return;
    exchange->on_read = on_read;
    exchange->past.on_done = on_past_read_done;
    past_read_start(&exchange->past, exchange->client->front, exchange->document_key, moment);
}

static void on_result(struct node_write *write, const struct result *result)
{
    struct exchange *exchange = CONTAINER_OF(write, struct exchange, write);
    exchange->writing = false;
    if (result->code)
        respond_result(exchange, result);
    else
        exchange->on_written(exchange, result);
}

void exchange_write(struct exchange *exchange, struct request *request,
                    void (*on_written)(struct exchange *, const struct result *))
{
    if (!check_quorum(exchange))
        return;
    struct error error;
    if (!node_admits(exchange->node, request, &error)) {
        respond_error(exchange, &error);
        return;
    }
    request->author.user = exchange->identity.user;
    exchange->write = (struct node_write){.on_result = on_result,
                                          .stream = ++exchange->client->front->last_stream};
    exchange->on_written = on_written;
    exchange->writing = true;
    node_write_start(exchange->node, &exchange->write, request);
}

static uint64_t now_ms_of(const struct exchange *exchange)
{
    return uv_now(exchange->client->front->options.streams->loop);
}

static bool poll_store(struct exchange *exchange)
{
    struct store *store = node_store_at(exchange->node, exchange->awaited_index);
    if (!store && now_ms_of(exchange) < exchange->store_deadline_ms)
        return false;
    exchange->go_on = NULL;
    exchange->on_stored(exchange, store);
    return true;
}

void exchange_await_store(struct exchange *exchange, uint64_t patience_ms,
                          void (*on_stored)(struct exchange *, struct store *))
{
    exchange->store_deadline_ms = now_ms_of(exchange) + patience_ms;
    exchange->on_stored = on_stored;
    exchange->go_on = poll_store;
}

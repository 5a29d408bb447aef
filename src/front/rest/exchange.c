/* An HTTP connection: reads requests in turn, and has each answered before it takes the next. */
#include "front/rest/exchange.h"

#include "front/rest/cors.h"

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
    exchange->has_caught_up = exchange->reading = true;
    exchange->read = (struct node_read){.look = look_at_nothing, .on_done = on_caught_up};
    node_read_start(exchange->node, &exchange->read);
    return true;
}

static void admit(struct exchange *exchange)
{
    struct http_request *request = exchange->request;
    struct error error;
    if (cors_answer_preflight(exchange))
        return;
    exchange->is_admitted = exchange_route(exchange, &error) &&
                            check_body_size(exchange, exchange->announced_bytes, &error);
    if (!exchange->is_admitted && !catch_up(exchange, &error))
        respond_error(exchange, &error);
    if (exchange->is_admitted && !request->is_whole &&
        http_word_is(http_header(request, "Expect"), "100-continue"))
        buffer_add(outbox_tail(&exchange->client->outbox), BYTES("HTTP/1.1 100 Continue\r\n\r\n"));
}

static bool read_request(struct exchange *exchange, struct bytes *input, struct error *error)
{
    struct http_request *request = exchange->request;
    if (request->has_head)
        return read_more(exchange, input, error) &&
               check_body_size(exchange, request->body.size, error);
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
    } else if (exchange && exchange->handled) {
        return exchange->go_on && exchange->go_on(exchange);
    } else if (exchange && exchange->request->has_head && !exchange->is_admitted) {
        if (exchange->reading)
            return false;
        admit(exchange);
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
    const struct exchange *exchange = connection->exchange;
    client_set_waiting(client,
                       exchange && (exchange->request->is_whole ||
                                    (exchange->request->has_head && !exchange->is_admitted)));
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
    if (connection->exchange && connection->exchange->is_queued &&
        !connection->exchange->answered) {
        if (status->cut_off || connection->client->front->is_draining)
            respond_failure(connection->exchange, ERR_OUTCOME_UNKNOWN, WAIT_LOST_REFUSAL);
        return;
    }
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
    connection->protocol = (struct protocol){receive, resume, check, free_connection, NULL};
    connection->client = client;
    client->protocol = &connection->protocol;
}

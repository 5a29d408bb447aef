/* The feed as Server-Sent Events. Once the head has gone out, the stream takes the connection over,
 * so that an idle one holds no request and takes no part in a turn. */
#include "front/feed/handlers.h"

struct event_stream {
    struct protocol protocol;
    struct feed_reader reader;
    struct identity identity;
    struct exchange *exchange; /* until it has taken over */
    bool is_open, is_chunked;
};

static struct event_stream *stream_of_reader(struct feed_reader *reader)
{
    return CONTAINER_OF(reader, struct event_stream, reader);
}

static struct event_stream *stream_of(struct protocol *protocol)
{
    return CONTAINER_OF(protocol, struct event_stream, protocol);
}

/* An empty piece ends the body. */
static void send_piece(struct event_stream *stream, struct bytes piece)
{
    struct buffer *out = outbox_tail(&stream->reader.client->outbox);
    if (stream->is_chunked)
        buffer_printf(out, "%zx\r\n", piece.size);
    buffer_add(out, piece);
    if (stream->is_chunked)
        buffer_add(out, BYTES("\r\n"));
}

static void send_cursor(struct event_stream *stream, struct cursor cursor)
{
    char line[] = "id: 00000000-0000000000000000\n\n";
    cursor_text(cursor, line + strlen("id: "));
    send_piece(stream, bytes_of(line));
}

static void on_open(struct feed_reader *reader, struct cursor start)
{
    struct event_stream *stream = stream_of_reader(reader);
    struct exchange *exchange = stream->exchange;
    exchange->request->keep_alive = false;
    buffer_add(&exchange->headers, BYTES("X-Accel-Buffering: no\r\n")); /* for nginx */
    respond_in_pieces(exchange, "text/event-stream");
    stream->is_open = true;
    send_cursor(stream, start);
}

static void on_page(struct feed_reader *reader, const struct feed_page *page)
{
    if (page->count)
        send_piece(stream_of_reader(reader), buffer_bytes(&page->events));
    else
        send_cursor(stream_of_reader(reader), page->cursor);
}

static void on_failure(struct feed_reader *reader, const struct error *error)
{
    struct event_stream *stream = stream_of_reader(reader);
    if (client_is_ending(reader->client))
        return;
    if (!stream->is_open) {
        respond_error(stream->exchange, error);
        return;
    }
    struct buffer event = {0};
    struct json json = {.out = &event};
    buffer_add(&event, BYTES("event: error\ndata: "));
    json_open(&json, '{');
    JSON_STRING(&json, "code", bytes_of(error_name(error->code)));
    JSON_STRING(&json, "message", bytes_of(error->message));
    json_close(&json, '}');
    buffer_add(&event, BYTES("\n\n"));
    send_piece(stream, buffer_bytes(&event));
    send_piece(stream, NO_BYTES);
    buffer_free(&event);
    client_finish(reader->client);
}

static void ignore_input(struct protocol *protocol, struct bytes data)
{
    (void)protocol, (void)data;
}

static void check(struct protocol *protocol, const struct node_status *status, uint64_t now_ms)
{
    (void)status;
    struct client *client = stream_of(protocol)->reader.client;
    if (stream_blocked_ms(&client->stream, now_ms) >
        client->front->options.limits.idle_timeout_ms) {
        client->front->hits[HIT_UNREAD_RESPONSE]++;
        stream_close(&client->stream);
    }
}

static void check_rights(struct protocol *protocol)
{
    struct feed_reader *reader = &stream_of(protocol)->reader;
    struct error error;
    if (access_still_holds(reader->front, reader->identity, &error))
        return;
    reader_stop(reader);
    on_failure(reader, &error);
}

static void free_stream(struct protocol *protocol)
{
    struct event_stream *stream = stream_of(protocol);
    reader_stop(&stream->reader);
    identity_free(&stream->identity);
    free(stream);
}

static void free_work(struct exchange *exchange)
{
    free_stream(exchange->work);
}

static bool take_over(struct exchange *exchange)
{
    struct event_stream *stream = stream_of(exchange->work);
    if (!stream->is_open)
        return false;
    stream->identity = exchange->identity;
    stream->reader.identity = &stream->identity;
    stream->exchange = NULL;
    exchange->identity = (struct identity){0};
    exchange->free_work = NULL;
    exchange_switch(exchange, &stream->protocol);
    return true;
}

void respond_with_event_stream(struct exchange *exchange, const struct feed_query *query)
{
    struct event_stream *stream = NEW(struct event_stream);
    stream->protocol = (struct protocol){
        .receive = ignore_input, .check = check, .free = free_stream, .check_rights = check_rights};
    stream->reader = (struct feed_reader){.front = exchange->client->front,
                                          .client = exchange->client,
                                          .identity = &exchange->identity,
                                          .form = FORM_EVENT_STREAM,
                                          .max_events = SIZE_MAX,
                                          .max_bytes = STREAM_PAGE_BYTES,
                                          .on_open = on_open,
                                          .on_page = on_page,
                                          .on_failure = on_failure};
    stream->exchange = exchange;
    stream->is_chunked = exchange->request->parser.http_minor > 0;
    exchange->work = &stream->protocol;
    exchange->free_work = free_work;
    exchange->go_on = take_over;
    reader_open(&stream->reader, query);
}

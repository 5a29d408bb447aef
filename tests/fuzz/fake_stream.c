#include "fuzz/fake_stream.h"

/* So small that most requests and messages are cut somewhere. */
#define READ_BYTES 190

static uv_tcp_t *the_listener;
static uv_connection_cb announce_connection;

const char *streams_listen(struct streams *streams, uv_tcp_t *listener, const char *address,
                           uv_connection_cb on_connection)
{
    (void)streams, (void)address;
    the_listener = listener;
    announce_connection = on_connection;
    return NULL;
}

void stream_accept(struct stream *stream, struct streams *streams, uv_tcp_t *listener,
                   const struct stream_handler *handler, SSL_CTX *tls)
{
    (void)tls;
    *stream = (struct stream){.streams = streams, .handler = handler, .open = true};
    stream->last_read_ms = stream->last_written_ms = uv_now(streams->loop);
    ((struct far_end *)listener->data)->stream = stream;
}

void stream_refuse(uv_tcp_t *listener)
{
    (void)listener;
}

struct buffer *stream_output(struct stream *stream)
{
    return &stream->output;
}

size_t stream_backlog(const struct stream *stream)
{
    return stream->output.size;
}

void stream_pause(struct stream *stream, bool paused)
{
    stream->paused = paused;
}

void stream_finish(struct stream *stream)
{
    stream->finishing = true;
}

void stream_close(struct stream *stream)
{
    stream->closing = true;
}

void far_end_connect(struct far_end *end)
{
    the_listener->data = end;
    announce_connection((uv_stream_t *)the_listener, 0);
}

void far_end_close(struct far_end *end)
{
    buffer_free(&end->unsent);
    if (!end->stream)
        return;
    end->stream->closing = true;
    buffer_free(&end->stream->output);
    end->stream->handler->on_closed(end->stream);
    end->stream = NULL;
}

void far_end_turn(struct far_end *end)
{
    struct stream *stream = end->stream;
    if (stream && end->unsent.size && !stream->paused && !stream->finishing && !stream->closing) {
        /* A copy, so that the sanitizer notices if it is kept. */
        struct bytes data =
            bytes_clone((struct bytes){end->unsent.data, MIN(end->unsent.size, READ_BYTES)});
        buffer_drop_front(&end->unsent, data.size);
        stream->last_read_ms = uv_now(stream->streams->loop);
        stream->handler->on_data(stream, data);
        bytes_free(data);
    }
    if (!stream || stream->closing) {
        far_end_close(end);
        return;
    }
    bool has_more = stream->handler->refill(stream);
    buffer_add(&end->received, buffer_bytes(&stream->output));
    stream->output.size = 0;
    if (stream->finishing && !has_more)
        far_end_close(end);
}

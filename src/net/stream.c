#include "net/stream.h"

#include <openssl/err.h>
#include <utlist.h>

#include "net/address.h"

/* What one stream encrypts, or asks its owner for, in one turn. */
#define TURN_BYTES (512 * KIB)

/* Streams that are in the middle of something long share this much of a turn. */
#define LONG_OUTPUT_NS 2000000

/* A handshake can take milliseconds, and after a failover thousands come at once. */
#define HANDSHAKES_MIN_NS 1000000u
#define HANDSHAKES_MAX_NS 10000000u

#define LISTEN_BACKLOG 4096

static struct stream *stream_of(void *handle)
{
    return CONTAINER_OF(handle, struct stream, tcp);
}

static void mark_due(struct stream *stream)
{
    if (stream->is_due || stream->closing)
        return;
    stream->is_due = true;
    DL_APPEND(stream->streams->due, stream);
}

static void unmark_due(struct stream *stream)
{
    if (stream->is_due)
        DL_DELETE(stream->streams->due, stream);
    stream->is_due = false;
}

/* The latest goes first. So one that has begun soon ends, and in a crowd that outlasts the timeout,
 * no work goes to those about to be closed. */
static void queue_handshake(struct stream *stream)
{
    if (!stream->prev_handshake)
        DL_PREPEND2(stream->streams->handshakes, stream, prev_handshake, next_handshake);
}

static void unqueue_handshake(struct stream *stream)
{
    if (stream->prev_handshake)
        DL_DELETE2(stream->streams->handshakes, stream, prev_handshake, next_handshake);
    stream->prev_handshake = NULL;
}

static void on_handle_closed(uv_handle_t *handle)
{
    struct stream *stream = stream_of(handle);
    SSL_free(stream->tls);
    buffer_free(&stream->output);
    buffer_free(&stream->sending);
    buffer_free(&stream->encrypted);
    stream->handler->on_closed(stream);
}

void stream_close(struct stream *stream)
{
    if (stream->closing)
        return;
    stream->closing = true;
    unmark_due(stream);
    unqueue_handshake(stream);
    uv_close((uv_handle_t *)&stream->tcp, on_handle_closed);
}

static void announce_open(struct stream *stream)
{
    stream->open = true;
    if (stream->handler->on_open)
        stream->handler->on_open(stream);
}

static void deliver(struct stream *stream, struct bytes data)
{
    if (!stream->finishing && !stream->closing)
        stream->handler->on_data(stream, data);
}

static void move_encrypted(struct stream *stream)
{
    BIO *pending = SSL_get_wbio(stream->tls);
    size_t size = BIO_ctrl_pending(pending);
    if (size)
        BIO_read(pending, buffer_extend(&stream->encrypted, size), (int)size);
}

/* Takes TLS as far as the input so far allows. */
static void decrypt(struct stream *stream)
{
    char *plain = stream->streams->read_buffer;
    int size = 1;
    while (size > 0 && !stream->closing) {
        size = SSL_read(stream->tls, plain, sizeof stream->streams->read_buffer);
        if (size <= 0 && SSL_get_error(stream->tls, size) != SSL_ERROR_WANT_READ) {
            stream->tls_problem = ERR_reason_error_string(ERR_peek_error());
            log_line(LOG_DEBUG, "TLS ended: %s",
                     stream->tls_problem ? stream->tls_problem : "closed");
            ERR_clear_error();
            /* The alert tells the other side why. */
            if (!stream->writing) {
                move_encrypted(stream);
                uv_buf_t alert = {stream->encrypted.data, stream->encrypted.size};
                uv_try_write((uv_stream_t *)&stream->tcp, &alert, 1);
            }
            stream_close(stream);
            return;
        }
        if (!stream->open && SSL_is_init_finished(stream->tls))
            announce_open(stream);
        if (size > 0)
            deliver(stream, (struct bytes){plain, (size_t)size});
    }
    if (BIO_ctrl_pending(SSL_get_wbio(stream->tls)))
        mark_due(stream);
}

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *out)
{
    struct streams *streams = stream_of(handle)->streams;
    (void)suggested;
    *out = (uv_buf_t){streams->read_buffer, sizeof streams->read_buffer};
}

static void on_read(uv_stream_t *handle, ssize_t size, const uv_buf_t *data);

static void set_reading(struct stream *stream, bool reading)
{
    if (stream->closing || stream->reading == reading)
        return;
    stream->reading = reading;
    if (reading)
        uv_read_start((uv_stream_t *)&stream->tcp, on_allocate, on_read);
    else
        uv_read_stop((uv_stream_t *)&stream->tcp);
}

static void on_read(uv_stream_t *handle, ssize_t size, const uv_buf_t *data)
{
    struct stream *stream = stream_of(handle);
    if (size < 0)
        stream_close(stream);
    if (size <= 0)
        return;
    stream->last_read_ms = uv_now(handle->loop);
    if (stream->tls) {
        BIO_write(SSL_get_rbio(stream->tls), data->base, (int)size);
        if (!stream->open) {
            set_reading(stream, false);
            queue_handshake(stream);
            return;
        }
        decrypt(stream);
    } else {
        deliver(stream, (struct bytes){data->base, (size_t)size});
    }
    if ((size_t)size == data->len && stream->handler->takes_turns) {
        set_reading(stream, false);
        mark_due(stream);
    }
}

bool streams_shake_hands(struct streams *streams)
{
    if (!streams->handshakes)
        return false;
    /* As long as the rest of the turn took, or a busy node would hardly let anybody in. */
    uint64_t now_ns = uv_hrtime();
    uint64_t others_ns = streams->put_off_at_ns ? now_ns - streams->put_off_at_ns : 0;
    uint64_t until_ns = now_ns + MIN(MAX(others_ns, HANDSHAKES_MIN_NS), HANDSHAKES_MAX_NS);
    do {
        struct stream *stream = streams->handshakes;
        unqueue_handshake(stream);
        set_reading(stream, !stream->paused);
        decrypt(stream);
    } while (streams->handshakes && uv_hrtime() < until_ns);
    streams->put_off_at_ns = streams->handshakes ? uv_hrtime() : 0;
    return streams->handshakes;
}

void stream_pause(struct stream *stream, bool paused)
{
    stream->paused = paused && !stream->finishing;
    set_reading(stream, !stream->paused);
}

static void prepare(struct stream *stream, struct streams *streams,
                    const struct stream_handler *handler, SSL_CTX *tls)
{
    *stream = (struct stream){.streams = streams, .handler = handler};
    stream->last_read_ms = stream->last_written_ms = uv_now(streams->loop);
    uv_tcp_init(streams->loop, &stream->tcp);
    uv_tcp_nodelay(&stream->tcp, true);
    if (tls) {
        stream->tls = must_have(SSL_new(tls));
        SSL_set_bio(stream->tls, must_have(BIO_new(BIO_s_mem())), must_have(BIO_new(BIO_s_mem())));
    }
}

static void start(struct stream *stream, int status, void (*take_tls_role)(SSL *))
{
    if (status) {
        stream_close(stream);
        return;
    }
    set_reading(stream, true);
    if (stream->tls) {
        take_tls_role(stream->tls);
        decrypt(stream);
    } else {
        announce_open(stream);
    }
}

void stream_accept(struct stream *stream, struct streams *streams, uv_tcp_t *listener,
                   const struct stream_handler *handler, SSL_CTX *tls)
{
    prepare(stream, streams, handler, tls);
    start(stream, uv_accept((uv_stream_t *)listener, (uv_stream_t *)&stream->tcp),
          SSL_set_accept_state);
}

static void free_handle(uv_handle_t *handle)
{
    free(handle);
}

void stream_refuse(uv_tcp_t *listener)
{
    uv_tcp_t *tcp = NEW(uv_tcp_t);
    uv_tcp_init(listener->loop, tcp);
    uv_accept((uv_stream_t *)listener, (uv_stream_t *)tcp);
    uv_close((uv_handle_t *)tcp, free_handle);
}

static void on_connected(uv_connect_t *request, int status)
{
    struct stream *stream = stream_of(request->handle);
    free(request);
    start(stream, status, SSL_set_connect_state);
}

void stream_connect(struct stream *stream, struct streams *streams, const struct sockaddr *address,
                    const struct stream_handler *handler, SSL_CTX *tls)
{
    prepare(stream, streams, handler, tls);
    uv_connect_t *request = NEW(uv_connect_t);
    if (uv_tcp_connect(request, &stream->tcp, address, on_connected)) {
        free(request);
        stream_close(stream);
    }
}

const char *streams_listen(struct streams *streams, uv_tcp_t *listener, const char *address,
                           uv_connection_cb on_connection)
{
    struct sockaddr_storage resolved;
    uv_tcp_init(streams->loop, listener);
    const char *problem = address_resolve(address, &resolved);
    if (problem)
        return problem;
    int status = uv_tcp_bind(listener, (struct sockaddr *)&resolved, 0);
    if (!status)
        status = uv_listen((uv_stream_t *)listener, LISTEN_BACKLOG, on_connection);
    return status ? uv_strerror(status) : NULL;
}

struct buffer *stream_output(struct stream *stream)
{
    mark_due(stream);
    return &stream->output;
}

size_t stream_backlog(const struct stream *stream)
{
    return stream->output.size + stream->sending.size - stream->sent + stream->tcp.write_queue_size;
}

void stream_finish(struct stream *stream)
{
    stream->finishing = true;
    stream_pause(stream, false);
    mark_due(stream);
}

static void end_write(struct stream *stream)
{
    stream->last_written_ms = uv_now(stream->streams->loop);
    buffer_free(&stream->encrypted);
    if (stream->sent == stream->sending.size) {
        buffer_free(&stream->sending);
        stream->sent = 0;
    }
}

static void on_written(uv_write_t *request, int status)
{
    struct stream *stream = stream_of(request->handle);
    free(request);
    stream->writing = false;
    if (status)
        stream_close(stream);
    end_write(stream);
    mark_due(stream);
}

static void write_next_piece(struct stream *stream)
{
    if (!stream->sending.size && stream->open) {
        stream->sending = stream->output;
        stream->output = (struct buffer){0};
    }
    uv_buf_t piece = {NULL, MIN(stream->sending.size - stream->sent, 2 * TURN_BYTES)};
    if (piece.len)
        piece.base = stream->sending.data + stream->sent;
    stream->sent += piece.len;
    if (stream->tls) {
        if (piece.len && SSL_write(stream->tls, piece.base, (int)piece.len) <= 0) {
            ERR_clear_error();
            stream_close(stream);
            return;
        }
        move_encrypted(stream);
        piece = (uv_buf_t){stream->encrypted.data, stream->encrypted.size};
    }

    int written = piece.len ? uv_try_write((uv_stream_t *)&stream->tcp, &piece, 1) : 0;
    size_t done = written > 0 ? (size_t)written : 0;
    if (done == piece.len) {
        end_write(stream);
        return;
    }
    /* libuv's write reports a failure as well as the end of the wait. */
    uv_write_t *request = NEW(uv_write_t);
    piece = (uv_buf_t){piece.base + done, piece.len - done};
    stream->blocked_since_ms = uv_now(stream->streams->loop);
    stream->writing = !uv_write(request, (uv_stream_t *)&stream->tcp, &piece, 1, on_written);
    if (!stream->writing) {
        free(request);
        stream_close(stream);
    }
}

/* Returns true if it should be flushed again. */
static bool flush(struct stream *stream)
{
    stream->is_stalled = false;
    if (stream->writing)
        return false;
    bool more = stream->has_more =
        stream->handler->refill && stream->open &&
        (stream_backlog(stream) >= TURN_BYTES || stream->handler->refill(stream));
    if (stream->closing)
        return false;
    if (!stream->shut_down)
        write_next_piece(stream);
    if (stream->writing || stream->closing || stream->shut_down)
        return false;
    if (more || (stream->open && stream_backlog(stream)))
        return true;
    uv_os_fd_t descriptor;
    if (stream->finishing && !uv_fileno((uv_handle_t *)&stream->tcp, &descriptor)) {
        if (stream->tls && stream->open) {
            SSL_shutdown(stream->tls);
            write_next_piece(stream);
        }
        shutdown(descriptor, SHUT_WR);
        stream->shut_down = true;
    }
    return false;
}

static void move_to_end(struct stream *stream)
{
    unmark_due(stream);
    mark_due(stream);
}

bool streams_flush(struct streams *streams)
{
    size_t count;
    uint64_t long_output_ns = 0;
    struct stream *stream, *first_put_off = NULL;
    DL_COUNT(streams->due, stream, count);
    for (; count && (stream = streams->due); count--) {
        set_reading(stream, !stream->paused);
        if (stream->has_more && long_output_ns >= LONG_OUTPUT_NS) {
            first_put_off = first_put_off ? first_put_off : stream;
            move_to_end(stream);
            continue;
        }
        uint64_t started_ns = stream->has_more ? uv_hrtime() : 0;
        /* It stays marked meanwhile, so that its own output does not mark it again. */
        (flush(stream) ? move_to_end : unmark_due)(stream);
        long_output_ns += started_ns ? uv_hrtime() - started_ns : 0;
    }
    /* Those that were put off go first next time. */
    while (first_put_off && first_put_off->is_due && streams->due != first_put_off)
        move_to_end(streams->due);
    for (stream = streams->due; stream && stream->is_stalled && !stream_backlog(stream);)
        stream = stream->next;
    return stream || first_put_off;
}

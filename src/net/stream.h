/* stream: a TCP connection, with or without TLS. Loop thread only.
 *
 * Output gathers in a buffer, and streams_flush writes each stream once per turn of the loop. */
#pragma once

#include <openssl/ssl.h>
#include <uv.h>

#include "base/buffer.h"

struct stream;

struct stream_handler {
    /* Optional. Connected, and past the TLS handshake. */
    void (*on_open)(struct stream *stream);
    /* The data lasts only for the call. Some may still come after stream_pause. */
    void (*on_data)(struct stream *stream, struct bytes data);
    /* Optional. Little is left to write, so add more. Returns true if there is more after that. */
    bool (*refill)(struct stream *stream);
    /* The last call, and never from within another. Free the stream here. */
    void (*on_closed)(struct stream *stream);
    /* Read once a turn at most, so that a flood on one stream cannot starve the others. */
    bool takes_turns;
};

/* The streams of one loop. All zeros but for `loop` at first. */
struct streams {
    uv_loop_t *loop;
    struct stream *due;
    struct stream *handshakes; /* those with input for one */
    uint64_t put_off_at_ns;    /* when their share of a turn last ran out; 0 if it was enough */
    char read_buffer[64 * KIB];
};

struct stream {
    uv_tcp_t tcp;
    struct streams *streams;
    const struct stream_handler *handler;
    SSL *tls;
    const char *tls_problem; /* why TLS failed, if it did */

    struct buffer output;
    struct buffer sending; /* earlier output, of which `sent` bytes are dealt with */
    size_t sent;
    struct buffer encrypted;
    uint64_t last_read_ms, last_written_ms;
    uint64_t blocked_since_ms; /* while `writing` */

    bool open, paused, reading, writing, finishing, shut_down, closing, is_due;
    bool has_more, is_stalled;  /* as of its last refill */
    struct stream *prev, *next; /* while due */
    struct stream *prev_handshake, *next_handshake;
};

/* After either of these, the stream ends with on_closed, even if they fail. `tls` may be NULL. */
void stream_accept(struct stream *stream, struct streams *streams, uv_tcp_t *listener,
                   const struct stream_handler *handler, SSL_CTX *tls);
void stream_connect(struct stream *stream, struct streams *streams, const struct sockaddr *address,
                    const struct stream_handler *handler, SSL_CTX *tls);

/* Accepts a connection only to close it. Its descriptor is free again at once. */
void stream_refuse(uv_tcp_t *listener);

/* Blocks on a name. Returns NULL, or else what went wrong; close the listener either way. */
const char *streams_listen(struct streams *streams, uv_tcp_t *listener, const char *address,
                           uv_connection_cb on_connection);

/* The buffer to append to. */
struct buffer *stream_output(struct stream *stream);

/* Bytes not yet handed to the kernel. */
size_t stream_backlog(const struct stream *stream);

/* For how long a piece of output has been waiting for the other side to read. */
static inline uint64_t stream_blocked_ms(const struct stream *stream, uint64_t now_ms)
{
    return stream->writing ? now_ms - stream->blocked_since_ms : 0;
}

/* From within a refill: what comes next waits for a chore, so there is no more until another turn.
 */
static inline void stream_stall(struct stream *stream)
{
    stream->is_stalled = true;
}

void stream_pause(struct stream *stream, bool paused);

/* Writes what is left, and drops input until the other side closes. Closing at once could make
 * the kernel throw away our last words. The owner sets a deadline. */
void stream_finish(struct stream *stream);

/* At once. May be called again. */
void stream_close(struct stream *stream);

/* Gives TLS handshakes their share of a turn, which may deliver data. True if some still wait. */
bool streams_shake_hands(struct streams *streams);

/* Returns true if some stream has more to write at once. */
bool streams_flush(struct streams *streams);

/* outbox: what waits to be written to one client, in order.
 *
 * Snapshots and catch-up are sources, which produce their bytes only as the socket drains. Live
 * messages that come meanwhile queue behind them. */
#pragma once

#include "base/shared.h"
#include "net/stream.h"

/* About how much a source should produce at a time. */
#define SOURCE_PIECE_BYTES (128 * KIB)

struct source {
    /* Appends the next piece, or nothing to wait for the next turn. True if there are more.
     * One that waits for a chore also stalls the stream. */
    bool (*produce)(struct source *source, struct buffer *out);
    void (*free)(struct source *source);
    struct source *prev, *next;
};

/* All zeros but for `stream` at first. */
struct outbox {
    struct stream *stream;
    struct source *queue;
    size_t source_count; /* not counting live messages */
    size_t queued_bytes; /* of live messages, but for the last buffer of them */
};

/* The buffer to append the next message to. */
struct buffer *outbox_tail(struct outbox *outbox);

/* Holds a reference to a large or awaited message, and copies a small one. */
void outbox_add_shared(struct outbox *outbox, struct shared *message);

/* The outbox frees the source. */
void outbox_add_source(struct outbox *outbox, struct source *source);

/* The bytes that exist and wait. */
size_t outbox_backlog(const struct outbox *outbox);

/* How many of those belong to the largest shared message. */
size_t outbox_largest_bytes(const struct outbox *outbox);

/* For a source: appends the piece of `whole` at `*offset`, or stalls while that is awaited. True if
 * there is more. */
bool outbox_pour(struct outbox *outbox, const struct shared *whole, size_t *offset,
                 struct buffer *out);

/* For the stream's refill. */
bool outbox_refill(struct outbox *outbox);
void outbox_clear(struct outbox *outbox);

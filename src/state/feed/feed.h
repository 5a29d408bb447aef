/* feed: all edits and messages, in the order that they committed.
 *
 * An edit's event only says which version of which document it was; history has the rest. A
 * position counts the events before it, so there are no gaps between positions. */
#pragma once

#include "state/decide.h"
#include "state/feed/segment.h"

#define MESSAGE_TOPIC_MAX_BYTES 256

void feed_open(struct state *state);
void feed_close(struct state *state);
void feed_freeze(struct state *state, struct batch *batch);
void feed_note_merged(struct state *state);

/* For apply, once the edit is in the document. `time_ms` is the entry's. */
void feed_note_edit(struct state *state, const struct document *document, const struct edit *edit,
                    uint64_t time_ms);

/* The leader calls this a few times a second. A `kept_ms` of 0 keeps everything. */
void feed_sweep(struct state *state, uint64_t wall_clock_ms, uint64_t kept_ms,
                struct effects *effects);

/* Publishes a transaction's message, which is one packed value. */
void effect_message(struct effects *effects, struct bytes user, struct bytes collection,
                    struct bytes topic, struct bytes message);

/* The positions before the oldest event that is kept, and after the newest. */
uint64_t feed_start(const struct state *state);
uint64_t feed_end(const struct state *state);

/* Where the feed ended at that log index, which must not be before the merged one. */
uint64_t feed_end_at(const struct state *state, uint64_t log_index);

struct feed_run {
    const struct feed_event *items;
    size_t count;
};

/* One or more events that follow `position`, up to the end of a commit. They last until the next
 * call, or the next change of the state. The position must be from feed_start up to before
 * feed_end. */
struct feed_run feed_after(struct state *state, uint64_t position);

struct feed_message {
    struct bytes user, topic, packed;
};

struct feed_message feed_message_of(struct arena *arena, const struct feed_event *event);

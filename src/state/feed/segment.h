/* segment: a run of the feed's events, which is one record in the store.
 *
 * Where one ends follows from its events alone, so replicas store the same bytes whenever they
 * merge. No commit reaches across two. */
#pragma once

#include "state/edit.h"
#include "store/store.h"

/* These numbers are stored. */
enum event_kind {
    EVENT_CREATE = EDIT_CREATE,
    EVENT_OP = EDIT_OP,
    EVENT_DELETE = EDIT_DELETE,
    EVENT_MESSAGE,
    EVENT_KINDS
};

struct feed_event {
    enum event_kind kind;
    uint64_t log_index, time_ms;
    uint64_t version; /* that an edit applied to */
    /* A document's key; or a message's collection, a zero byte, and [user, topic, message]. */
    struct bytes subject;
};

struct feed_segment {
    uint64_t start; /* how many events came before it */
    VECTOR(struct feed_event) events;
    size_t subject_bytes;
    struct arena arena;
};

static inline uint64_t feed_segment_end(const struct feed_segment *segment)
{
    return segment->start + segment->events.count;
}

struct feed_segment *feed_segment_new(uint64_t start);
void feed_segment_free(struct feed_segment *segment);

/* Whether the event belongs in this segment, and not in the next. */
bool feed_segment_takes(const struct feed_segment *segment, const struct feed_event *event);

/* Copies the subject. */
void feed_segment_add(struct feed_segment *segment, const struct feed_event *event);

void feed_segment_store(const struct feed_segment *segment, struct batch *batch);

/* The one that has the event after `position`, which must be stored. */
struct feed_segment *feed_segment_load(struct store *store, uint64_t position);

/* Deletes those that start before `position`. */
void feed_segments_delete(struct batch *batch, uint64_t position);

/* Passes whole segments from the one at `start` on, while all their events are from before
 * `time_ms`, and returns where that ended. It gives up after a millisecond or so. */
uint64_t feed_segments_skip_older(struct store *store, uint64_t start, uint64_t time_ms);

/* past_read: a document as it was at a version, at a time or under a name. */
#pragma once

#include "front/client.h"
#include "state/past.h"
#include "state/snapshot.h"

/* The first of these that is given counts; with none, the latest version is meant. */
struct moment {
    struct bytes name;
    uint64_t version, time_ms;
    bool is_before_trash; /* with none of the others */
};

#define LATEST_MOMENT ((struct moment){NO_BYTES, CURRENT_VERSION, UINT64_MAX, false})

static inline bool moment_is_latest(struct moment moment)
{
    return !moment.name.size && moment.version == CURRENT_VERSION && moment.time_ms == UINT64_MAX;
}

#define RESTORE_NEEDS_MOMENT "say what to restore, by v, ts or name"

/* The caller owns this. It starts as all zeros but for `on_done`, and perhaps `read.is_stale`. */
struct past_read {
    /* Without an error, `snapshot` is there. */
    void (*on_done)(struct past_read *read, const struct error *error);
    /* Optional, for a version that is not the latest. Gets the content in place of `snapshot`. */
    void (*on_replayed)(struct past_read *read, struct rope *rope);
    struct snapshot snapshot;

    struct front *front;
    struct bytes document_key;
    struct moment moment;
    struct node_read read;
    bool is_reading, needs_replay;
    struct error error;
    struct task task;
    uint64_t step_started_ns;
    struct replay replay;
};

void past_read_start(struct past_read *read, struct front *front, struct bytes document_key,
                     struct moment moment);

/* Also cancels it. */
void past_read_free(struct past_read *read);

/* The request that brings back what was read. It borrows from `read` and `arena`. */
bool past_read_restore(const struct past_read *read, struct arena *arena, struct request *out,
                       struct error *error);

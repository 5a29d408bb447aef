/* past_read: a document as it was at a version, at a time or under a name. */
#pragma once

#include "front/edit_wait.h"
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

/* The caller owns this. It starts as all zeros but for the first three fields, and perhaps
 * `read.is_stale`. */
struct past_read {
    /* Without an error, `snapshot` is there. */
    void (*on_done)(struct past_read *read, const struct error *error);
    bool wants_content;
    struct edit *to_invert; /* an op on the version that is read, or NULL */

    struct snapshot snapshot; /* without chunks if `made` is there */
    struct edit *made;        /* its delta is the content or the inverse, if one is wanted */

    struct front *front;
    struct bytes document_key;
    struct moment moment;
    struct node_read read;
    bool is_reading, needs_replay;
    struct error error;
    struct task task;
    uint64_t step_started_ns;
    struct replay replay;
    struct edit_wait wait;
    struct past_work *work;
};

void past_read_start(struct past_read *read, struct front *front, struct bytes document_key,
                     struct moment moment);

/* Also cancels it. */
void past_read_free(struct past_read *read);

/* The request that brings back the content that was wanted. It borrows from `read`. */
bool past_read_restore(const struct past_read *read, struct request *out, struct error *error);

/* cargo: the memory of a large request, which chores borrow. Loop thread only.
 *
 * Giving that much back to the system is slow too, so a worker does it after the last release. */
#pragma once

#include "base/chore.h"
#include "state/edit.h"

struct cargo {
    struct buffer input; /* as it came */
    struct arena arena;  /* what has been made of it */
    struct edit *edit;   /* held, or NULL */

    size_t references;
    struct host *host;
    struct chore disposal;
};

/* Takes over `input`, unless that is NULL. */
struct cargo *cargo_new(struct host *host, struct buffer *input);

/* For a request that has the edit's delta. NULL if there is no edit, or only a small one. */
struct cargo *cargo_of_edit(struct host *host, struct edit *edit);

static inline struct cargo *cargo_hold(struct cargo *cargo)
{
    cargo->references++;
    return cargo;
}

/* Does nothing with NULL. */
void cargo_release(struct cargo *cargo);

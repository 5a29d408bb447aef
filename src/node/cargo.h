/* cargo: the memory of a large request, which chores borrow. Loop thread only.
 *
 * Giving that much back to the system is slow too, so a worker does it after the last release. */
#pragma once

#include "base/chore.h"
#include "state/request.h"

struct cargo {
    struct buffer input; /* as it came */
    struct arena arena;  /* what has been made of it */

    /* Optional, for content that is slow to gather. The first fills in the request just before it
     * is packed, perhaps on a worker. The second comes on the loop, after the last release. */
    void (*complete)(struct cargo *cargo, struct request *request);
    void (*free_source)(struct cargo *cargo);
    void *source;
    size_t source_bytes;

    size_t references;
    struct host *host;
    struct chore disposal;
};

/* Takes over `input`, unless that is NULL. */
struct cargo *cargo_new(struct host *host, struct buffer *input);

static inline struct cargo *cargo_hold(struct cargo *cargo)
{
    cargo->references++;
    return cargo;
}

/* Does nothing with NULL. */
void cargo_release(struct cargo *cargo);

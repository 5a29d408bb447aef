/* chore: work that would hold the loop for too long, done on a worker instead.
 *
 * Its owner embeds it in a struct with all that the work reads and writes, and leaves those alone
 * while it runs. Its end is followed by a turn of the loop, so the owner only has to look. */
#pragma once

#include "base/bytes.h"
#include "base/host.h"

/* From this size on, work on a request, an edit or a document is a chore. Tests lower it. */
extern size_t bulk_bytes;
#define USUAL_BULK_BYTES (256 * KIB)

struct chore {
    /* Frees the struct around it, on the loop. The owner sets this, and zeroes the rest. */
    void (*free)(struct chore *chore);

    void (*work)(struct chore *chore);
    struct job job;
    bool is_running, is_dropped;
};

/* It may be started again once it has ended. */
void chore_start(struct chore *chore, struct host *host, void (*work)(struct chore *chore));

/* Frees it now, or when its work ends. */
void chore_drop(struct chore *chore);

/* Giving much memory back to the system is slow too. On a thread that has named its host, as a
 * server's loop does, this leaves that to a worker. */
void chore_free_memory(void *memory, size_t size_bytes);
extern _Thread_local struct host *freeing_host;

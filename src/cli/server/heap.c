/* Gives freed memory back to the system. Left alone, glibc would keep for ever what the largest
 * merges took, in the arena of each worker that ran one. */
#include "cli/server/server.h"

#include <malloc.h>

/* Setting these also stops glibc from raising them. Everyday messages and batches stay below. */
#define MAPPED_FROM_BYTES (4 * MIB)
#define KEPT_AT_TOP_BYTES MIB /* in each thread's arena */

#define TRIM_INTERVAL_MS 1000

/* With less than this free, trimming would only cost page faults. */
#define KEPT_FREE_BYTES (16 * MIB)

void heap_start(void)
{
    mallopt(M_MMAP_THRESHOLD, MAPPED_FROM_BYTES);
    mallopt(M_TRIM_THRESHOLD, KEPT_AT_TOP_BYTES);
}

static void trim(struct chore *chore)
{
    (void)chore;
    if (mallinfo2().fordblks > KEPT_FREE_BYTES)
        malloc_trim(0);
}

void heap_trim_if_due(struct server *server)
{
    if (uv_now(&server->loop) < server->next_trim_ms || server->trimming.is_running)
        return;
    server->next_trim_ms = uv_now(&server->loop) + TRIM_INTERVAL_MS;
    chore_start(&server->trimming, &server->host.host, trim);
}

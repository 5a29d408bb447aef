/* Tunes jemalloc. The test build has the sanitizer's allocator instead. */
#include "cli/server/server.h"

#include <jemalloc/jemalloc.h>

/* Read before main. With one arena, what a worker has freed serves the loop, and an idle node stays
 * small. */
__attribute__((used, visibility("default"))) const char *malloc_conf =
    "narenas:1,max_background_threads:1,dirty_decay_ms:1000";

/* The thread gives freed memory back to the system, also on a node that has gone idle. The other
 * commands end too soon to need it. */
void heap_start(void)
{
#ifndef ROWLOCK_TEST_BUILD
    mallctl("background_thread", NULL, NULL, &(bool){true}, sizeof(bool));
#endif
}

/* Tunes jemalloc, which the release program is linked with. It reads this before main. */

/* The background thread gives freed memory back to the system, also on a node that has gone idle.
 * With one arena, what a worker has freed serves the loop, and an idle node stays small. */
__attribute__((used, visibility("default"))) const char *malloc_conf =
    "narenas:1,background_thread:true,max_background_threads:1,dirty_decay_ms:1000";

/* paced_sync: keeps a large commit of the store from filling the disk's queue, where the log's
 * syncs, and so all writes, would wait behind it. */
#pragma once

#include <stddef.h>

/* How much this thread's syncs have to write, until it says otherwise. */
void paced_sync_expect(size_t bytes);

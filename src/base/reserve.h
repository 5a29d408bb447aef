/* reserve: disk space set aside in a file, so that a node can finish what it has begun, and keep
 * taking part in elections, after something else has filled the disk. One for the process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct disk_space {
    uint64_t free_bytes;
    bool is_low;       /* less is free than the reserve holds: take on nothing new */
    bool is_exhausted; /* the reserve has been given up, and what is left is for the log */
};

/* `directory` must outlast the process. */
void reserve_start(const char *directory, uint64_t size_bytes);

/* On the loop. Sets the space aside again once there is enough. */
struct disk_space reserve_check(void);

/* On any thread, after a write failed with `problem`. If the disk is full, this gives up the
 * reserve or else waits a while, and returns true: try again. */
bool reserve_make_room(int problem);

/* For a process that is stopping. From now on, a write that would wait for room ends it with
 * `exit_status`. That is as safe as a crash: nothing has relied on the write. */
void reserve_stop_waiting(int exit_status);

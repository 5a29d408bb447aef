/* disk: the directory that holds a node's log and vote, real or simulated.
 *
 * Whatever changes a file returns once that is synced. A failure stops the process, since after a
 * failed sync nobody can tell what the disk holds. On a full disk, writes wait for room. */
#pragma once

#include "base/buffer.h"
#include "base/reserve.h"

struct disk {
    void (*list)(struct disk *disk, void (*visit)(void *context, const char *name), void *context);
    /* Appends up to `size` bytes. False if there is no such file. */
    bool (*read)(struct disk *disk, const char *name, uint64_t offset, size_t size,
                 struct buffer *out);
    /* Creates the file if need be. One call at a time may run off the loop. */
    void (*write)(struct disk *disk, const char *name, uint64_t offset, struct bytes data);
    /* Creates the file if need be, and syncs what an earlier process left unsynced in the file. */
    void (*truncate)(struct disk *disk, const char *name, uint64_t size);
    /* Atomic. The contents fit one sector, and are always of one size. */
    void (*replace)(struct disk *disk, const char *name, struct bytes contents);
    /* May run off the loop. */
    void (*remove)(struct disk *disk, const char *name);
    struct disk_space (*measure_space)(struct disk *disk);
};

struct disk *file_disk_open(const char *directory);

/* For looking at a log. What would repair it or drop a part of it does nothing. */
struct disk *file_disk_open_to_read(const char *directory);
void file_disk_close(struct disk *disk);

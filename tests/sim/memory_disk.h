/* memory_disk: files in memory. What a call has written is synced, unless the power is failing. */
#pragma once

#include "consensus/disk.h"
#include "sim/random.h"
#include "sim/storage_step.h"

struct memory_file {
    struct bytes name;
    struct buffer contents;
};

struct memory_disk {
    struct disk disk;
    VECTOR(struct memory_file) files;
    struct disk_space space;
    /* While this is set, each write reaches the disk only in part, in the way that it draws. */
    struct random *tearing;
    struct storage_watcher *watcher; /* or NULL */
};

void memory_disk_init(struct memory_disk *disk);
void memory_disk_free(struct memory_disk *disk);

/* NULL if there is no such file. Valid until a file is created or removed. */
struct buffer *memory_disk_file(struct memory_disk *disk, const char *name);

/* Initialises `to`. */
void memory_disk_copy(struct memory_disk *to, const struct memory_disk *from);

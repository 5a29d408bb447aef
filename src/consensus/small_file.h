/* small_file: one or two numbers beside the log's segments, sealed and replaced atomically. */
#pragma once

#include "base/error.h"
#include "consensus/disk.h"

bool small_file_read(struct disk *disk, const char *name, uint64_t *numbers, size_t count,
                     struct error *error);

/* Stops the process if the file is missing or damaged. */
void small_file_load(struct disk *disk, const char *name, uint64_t *numbers, size_t count);
void small_file_store(struct disk *disk, const char *name, const uint64_t *numbers, size_t count);

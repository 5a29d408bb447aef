/* files: whole small files. Functions that can fail return 0 or an errno value. */
#pragma once

#include <limits.h>

#include "base/buffer.h"

/* Some editors put this at the start of a file. */
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct path {
    char text[PATH_MAX];
};

struct path path_join(const char *directory, const char *name);

/* Valid to the end of the statement. */
#define PATH(directory, name) (path_join(directory, name).text)

int file_read(const char *path, struct buffer *out);
int file_write_at(int descriptor, struct bytes data, uint64_t offset);

/* Atomic and synced. Only the owner can read the file. */
int file_replace(const char *directory, const char *name, struct bytes contents);

bool file_exists(const char *path);
int directory_sync(const char *directory);

/* Makes a private directory and any missing parents, and syncs their names. */
int directory_create(const char *directory);

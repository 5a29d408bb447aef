/* assets: the files that are built into the program. web/build.js writes the table. */
#pragma once

#include "base/bytes.h"

struct asset {
    const char *path, *content_type, *hash;
    bool is_immutable; /* its path changes with its content */
    struct bytes plain, gzipped;
};

/* Ends with an entry that has no path. */
extern const struct asset assets[];

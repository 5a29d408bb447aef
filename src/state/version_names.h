/* version_names: the names that users have given to a document's versions. They are one record. */
#pragma once

#include "store/store.h"

#define VERSION_NAME_MAX_BYTES 256
#define VERSION_NAMES_MAX 1000

struct version_name {
    struct bytes name, user; /* owned, in a list */
    uint64_t version, time_ms;
};

struct version_names {
    VECTOR(struct version_name) list; /* by version, then by age */
    bool loaded, changed;
};

void version_names_load(struct version_names *names, struct store *store, uint64_t document_number);

/* NULL if there is none. */
const struct version_name *version_names_find(const struct version_names *names, struct bytes name);

void version_names_add(struct version_names *names, struct version_name added);
void version_names_remove(struct version_names *names, const struct version_name *removed);
void version_names_freeze(struct version_names *names, uint64_t document_number,
                          struct batch *batch);

/* Leaves an empty list. */
void version_names_free(struct version_names *names);

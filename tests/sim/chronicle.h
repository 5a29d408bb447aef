/* chronicle: what one of the archivists' documents held at each version, noted as that committed.
 * Past versions that a node rebuilds from its checkpoints are checked against it. */
#pragma once

#include "state/past.h"

#define SHELVES 2

struct chronicled_edit {
    uint64_t time_ms, digest_after;
};

struct chronicle {
    struct bytes key;
    VECTOR(struct chronicled_edit) edits;
    bool may_be_purged; /* somebody has asked for that */
};

void chronicle_init(struct chronicle *chronicle, unsigned shelf);
void chronicle_free(struct chronicle *chronicle);

/* Once the edit has been applied. */
void chronicle_add(struct chronicle *chronicle, const struct document *document,
                   const struct edit *edit);

/* Equal for versions of equal type and content. The version must have committed. */
uint64_t chronicle_digest(const struct chronicle *chronicle, uint64_t version);

/* The version before the first edit that was made after `time_ms`. */
uint64_t chronicle_version_at(const struct chronicle *chronicle, uint64_t time_ms);

void chronicle_confirm(const struct chronicle *chronicle, const struct replay *replay);

/* Replays the oldest version that the store keeps, the newest, and each named one. */
void chronicle_check_store(const struct chronicle *chronicle, struct store *store);

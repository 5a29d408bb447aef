/* checkpoints: whole copies of a document's content, from which past versions are replayed.
 *
 * One is taken once replaying the edits since the last would cost more than loading a new one. So
 * reading any version takes time in step with the document's size, however long its history is,
 * and checkpoints add a few bytes to each edit. */
#pragma once

#include "state/edit.h"
#include "store/store.h"

struct checkpoint {
    uint64_t version;
    enum document_type type;
    VECTOR(struct chunk *) chunks;
};

struct checkpoints {
    uint64_t last_version; /* version 0, which is empty, counts as one */
    uint64_t cost_since;
    VECTOR(struct checkpoint) unmerged;
    size_t frozen_count;
};

/* What replaying the edit costs, in bytes of a checkpoint that load in the same time. */
size_t edit_replay_cost(const struct edit *edit);

/* Call once `edit` has been applied to a rope that was `old_size_bytes` large. */
void checkpoints_follow_edit(struct checkpoints *checkpoints, const struct edit *edit,
                             const struct rope *rope, size_t old_size_bytes);

void checkpoints_take(struct checkpoints *checkpoints, uint64_t version, enum document_type type,
                      const struct rope *rope);

/* The version of the last one at or before `version`. */
uint64_t checkpoints_find(const struct checkpoints *checkpoints, struct store *store,
                          uint64_t document_number, uint64_t version);

/* Starts with only `version` set. */
struct checkpoint_reader {
    uint64_t version;
    uint64_t next_part;
    enum document_type type;
    struct rope rope;
    bool finished;
};

/* Adds the next part to the reader's rope. */
void checkpoints_read(const struct checkpoints *checkpoints, struct store *store,
                      uint64_t document_number, struct checkpoint_reader *reader);

void checkpoints_freeze(struct checkpoints *checkpoints, uint64_t document_number,
                        struct batch *batch);
void checkpoints_note_merged(struct checkpoints *checkpoints);
void checkpoints_free(struct checkpoints *checkpoints);

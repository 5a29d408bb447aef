/* staging: a large edit on its way through the log, in pieces between which other entries pass.
 *
 * Once the last has come, each node works out the edit's result in a chore, on a copy of the
 * document. The entry that commits the edit then only swaps that in. A node that is not ready does
 * the same work at once, so the outcome never depends on timing.
 *
 * The pieces are never stored. While any edit is staged the state must not be frozen, so that a
 * restart finds them all in the log. A new leader and a check of the replicas drop them. */
#pragma once

#include "base/chore.h"
#include "base/shared.h"
#include "state/effects.h"

struct preparation;

struct staging {
    struct document *document; /* stays in memory */
    struct shared *packed;     /* as staging_pack wrote it */
    uint64_t end_index;        /* of the entry with the last piece; 0 until then */
    uint64_t version, first_row_id;
    struct preparation *preparation;
    bool is_ready;
    struct staging *prev, *next;
};

/* Returns how many row ids the edit may need. On any thread. */
uint64_t staging_pack(struct buffer *out, const struct edit *edit);

void effect_stage_piece(struct effects *effects, struct bytes document_key, struct bytes piece,
                        size_t whole_bytes);
void effect_end_staging(struct effects *effects, struct bytes document_key, uint64_t row_id_count);
void effect_drop_staging(struct effects *effects, struct bytes document_key);

/* Call this each turn. It returns true once, when the result is ready. */
bool staging_prepare(struct state *state, struct staging *staging, struct host *host);

/* Returns the edit with its author and body. Its result is for document_apply. */
struct edit *staging_finish(struct state *state, struct staging *staging, struct rope **result);

void staging_drop(struct state *state, struct staging *staging);
void stagings_drop_all(struct state *state);

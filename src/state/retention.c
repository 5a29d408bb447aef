/* History is cut only at a checkpoint. Where none follows the edits that are too old, one is taken,
 * and they go once all before it are too old as well: within twice the retention. */
#include "state/retention.h"

#include "state/keys.h"
#include "state/past.h"

#define DOCUMENTS_PER_STEP 32
#define CHECKPOINT_BYTES_PER_STEP MIB
#define STEP_PAUSE_MS 10
#define ROUNDS_PER_RETENTION 10
#define LONGEST_PAUSE_MS 3600000

struct listing {
    struct arena *arena;
    size_t count;
    struct bytes keys[DOCUMENTS_PER_STEP];
};

static bool list_document(void *context, struct record record)
{
    struct listing *listing = context;
    listing->keys[listing->count++] = arena_clone(listing->arena, bytes_from(record.key, 1));
    return listing->count < DOCUMENTS_PER_STEP;
}

/* Returns the size of the checkpoint that it asked for, if any. */
static size_t look_at(struct state *state, struct document *document, uint64_t until_ms,
                      struct effects *effects)
{
    uint64_t first_kept = past_version_at(state, document, until_ms);
    if (first_kept == document->oldest_version)
        return 0;
    uint64_t cut =
        checkpoints_find(&document->checkpoints, state->store, document->number, first_kept);
    if (cut > document->oldest_version)
        effect_cut_history(effects, document->key, cut, past_latest_ms(state, document, cut - 1));
    if (first_kept <= document->checkpoints.last_version)
        return 0;
    effect_checkpoint(effects, document->key);
    return rope_measure(document_text(state, document)).size_bytes;
}

void retention_sweep(struct state *state, uint64_t now_ms, uint64_t retention_ms,
                     struct effects *effects)
{
    struct sweep *sweep = &state->sweep;
    /* A clock that has gone back makes it due too. */
    if (now_ms - sweep->paused_ms < sweep->pause_ms || now_ms < retention_ms)
        return;
    arena_clear(&state->scratch);
    struct listing listing = {.arena = &state->scratch};
    struct record_key prefix, from;
    store_scan_from(state->store, record_key_named(&prefix, RECORD_DOCUMENT, NO_BYTES),
                    record_key_named(&from, RECORD_DOCUMENT, buffer_bytes(&sweep->last_key)),
                    list_document, &listing);

    size_t next = listing.count && bytes_equal(listing.keys[0], buffer_bytes(&sweep->last_key));
    for (size_t size = 0; next < listing.count && size < CHECKPOINT_BYTES_PER_STEP; next++)
        size += look_at(state, document_visit(state, listing.keys[next]), now_ms - retention_ms,
                        effects);

    bool is_round_over = next == listing.count && next < DOCUMENTS_PER_STEP;
    sweep->last_key.size = 0;
    if (!is_round_over)
        buffer_add(&sweep->last_key, listing.keys[next - 1]);
    sweep->paused_ms = now_ms;
    sweep->pause_ms =
        is_round_over ? MIN(retention_ms / ROUNDS_PER_RETENTION, LONGEST_PAUSE_MS) : STEP_PAUSE_MS;
}

#include "state/state.h"

#include "state/catalog.h"
#include "state/document.h"
#include "state/feed/feed.h"
#include "state/keys.h"
#include "state/locks.h"
#include "state/redis/redis.h"
#include "state/sessions.h"
#include "state/staging.h"

void charter_load(struct charter *charter, struct store *store)
{
    struct arena arena;
    struct record_key storage;
    struct record record;
    arena_init(&arena);
    *charter = (struct charter){0};
    if (store_get(store, record_key_named(&storage, RECORD_CHARTER, NO_BYTES), &arena, &record) &&
        !charter_read(fields_unpack(&arena, record.value), charter))
        store_report_damage(record.key, "is malformed");
    arena_free(&arena);
}

void state_set_charter(struct state *state, const struct charter *charter)
{
    state->charter = *charter;
    state->charter_index = state->rights_index = state->meta.index;
}

static void freeze_charter(const struct state *state, struct batch *batch)
{
    struct record_key storage;
    struct bytes key = record_key_named(&storage, RECORD_CHARTER, NO_BYTES);
    charter_pack(batch_begin_put(batch, key), &state->charter);
    batch_end_put(batch, key);
}

struct state *state_open(struct store *store, struct state_listener *listener)
{
    struct state *state = NEW(struct state);
    state->store = store;
    state->listener = listener;
    arena_init(&state->scratch);
    meta_load(&state->meta, store);
    charter_load(&state->charter, store);
    state->merged_index = state->frozen_index = state->rights_index = state->meta.index;
    state->ledger = ledger_open(store);
    sessions_load(state);
    locks_load(state);
    feed_open(state);
    return state;
}

void state_close(struct state *state)
{
    stagings_drop_all(state);
    redis_close(state);
    feed_close(state);
    locks_free(state);
    sessions_free(state);
    documents_free(state);
    ledger_close(state->ledger);
    meta_free(&state->meta);
    buffer_free(&state->sweep.last_key);
    arena_free(&state->scratch);
    free(state);
}

void state_freeze(struct state *state, struct batch *batch)
{
    ASSERT(state->frozen_index == state->merged_index && !state->stagings);
    VECTOR_EACH (document, state->changed_documents) {
        document_freeze(state, *document, batch);
        locks_freeze(*document, batch);
        VECTOR_PUSH(state->frozen_documents, *document);
    }
    state->changed_documents.count = 0;
    catalog_catch_up(state);
    feed_freeze(state, batch);
    ledger_freeze(state->ledger, batch);
    sessions_freeze(state, batch);
    if (state->charter_index > state->frozen_index)
        freeze_charter(state, batch);
    meta_store(&state->meta, batch);
    state->frozen_index = state->meta.index;
    state->staged.frozen_bytes = state->staged.applied_bytes;
}

void state_note_merged(struct state *state)
{
    VECTOR_EACH (document, state->frozen_documents)
        document_note_merged(state, *document);
    state->frozen_documents.count = 0;
    feed_note_merged(state);
    ledger_note_merged(state->ledger);
    state->merged_index = state->frozen_index;
    state->staged.merged_bytes = state->staged.frozen_bytes;
}

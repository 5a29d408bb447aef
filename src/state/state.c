#include "state/state.h"

#include "state/document.h"
#include "state/locks.h"
#include "state/sessions.h"

struct state *state_open(struct store *store, struct state_listener *listener)
{
    struct state *state = NEW(struct state);
    state->store = store;
    state->listener = listener;
    arena_init(&state->scratch);
    meta_load(&state->meta, store);
    state->merged_index = state->frozen_index = state->meta.index;
    sessions_load(state);
    locks_load(state);
    return state;
}

void state_close(struct state *state)
{
    locks_free(state);
    sessions_free(state);
    documents_free(state);
    meta_free(&state->meta);
    arena_free(&state->scratch);
    free(state);
}

void state_freeze(struct state *state, struct batch *batch)
{
    ASSERT(state->frozen_index == state->merged_index);
    VECTOR_EACH (document, state->changed_documents) {
        document_freeze(state, *document, batch);
        locks_freeze(*document, batch);
        VECTOR_PUSH(state->frozen_documents, *document);
    }
    state->changed_documents.count = 0;
    sessions_freeze(state, batch);
    meta_store(&state->meta, batch);
    state->frozen_index = state->meta.index;
}

void state_note_merged(struct state *state)
{
    VECTOR_EACH (document, state->frozen_documents)
        document_note_merged(state, *document);
    state->frozen_documents.count = 0;
    state->merged_index = state->frozen_index;
}

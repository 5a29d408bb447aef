#include "fuzz/replica.h"

#include "node/founding.h"
#include "state/document.h"
#include "state/staging.h"

struct state *replica_found(void)
{
    struct store *store = memory_store_open();
    struct charter charter = {.cluster_version = CLUSTER_VERSION};
    ASSERT(charter_add_member(&charter, BYTES("host:7800"), true));
    cluster_found(store, 1, &charter);
    return state_open(store, NULL);
}

void replica_merge(struct state *state)
{
    struct batch batch = {0};
    state_freeze(state, &batch);
    store_write_or_stop(state->store, &batch);
    state_note_merged(state);
    buffer_free(&batch.steps);
    documents_evict(state, 0);
}

struct store *replica_close(struct state *state)
{
    struct store *store = state->store;
    stagings_drop_all(state); /* as a recovery does: a node merges nothing until they end */
    replica_merge(state);
    state_close(state);
    return store;
}

#include "fuzz/replica.h"

#include "node/founding.h"
#include "state/document.h"

struct state *replica_found(void)
{
    struct store *store = memory_store_open();
    cluster_found(store, 1, &(struct charter){.cluster_version = CLUSTER_VERSION});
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
    replica_merge(state);
    state_close(state);
    return store;
}

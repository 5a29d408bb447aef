#include "node/founding.h"

#include "consensus/configuration.h"
#include "consensus/log.h"
#include "consensus/vote.h"
#include "state/effects.h"
#include "state/locks.h"
#include "state/staging.h"

/* A new cluster's first index is 2. With 1, libraft would look in the log for the entry that a new
 * member lacks, instead of asking for a copy of the store. */
#define BLANK_INDEX 1

void cluster_found(struct store *store, uint64_t epoch, const struct charter *charter)
{
    meta_store_blank(store, NO_BYTES);
    struct state *state = state_open(store, NULL);
    state->meta.index = BLANK_INDEX;
    cluster_refound(state, epoch, 1, charter);
    state_close(state);
}

uint64_t state_apply_log(struct state *state, struct disk *disk)
{
    struct vote vote = vote_load(disk);
    struct log *log =
        log_open(&(struct log_options){.disk = disk}, state->meta.index, state->meta.term);
    while (state->meta.index < log_last_index(log)) {
        struct entry entry = log_get(log, state->meta.index + 1);
        if (entry.type == ENTRY_MEMBERS)
            state_apply_members(state, entry.term, entry.payload);
        else
            state_apply(state, entry.term, entry.payload);
    }
    log_close(log);
    return MAX(vote.term, state->meta.term);
}

void cluster_refound(struct state *state, uint64_t epoch, uint64_t term,
                     const struct charter *charter)
{
    struct buffer members = {0};
    members_encode(&charter->members, &members);
    state_apply_members(state, term, buffer_bytes(&members));
    buffer_free(&members);
    stagings_drop_all(state);
    /* A prepared transaction has promised to wait for its decision. */
    struct session *session, *next;
    HASH_ITER (hh, state->sessions_by_id, session, next)
        if (!session_is_prepared(session))
            session_end(state, session, LOCK_SESSION_ENDED);
    locks_grant_waiters(state);
    state_set_charter(state, charter);
    meta_begin_epoch(&state->meta, epoch);

    struct batch batch = {0};
    state_freeze(state, &batch);
    store_write_or_stop(state->store, &batch);
    state_note_merged(state);
    buffer_free(&batch.steps);
}

#include "sim/witness.h"

#include "base/seal.h"
#include "sim/calls.h"
#include "sim/plain_text.h"
#include "state/staging.h"

static struct witness *witness_of(struct state_listener *listener)
{
    return CONTAINER_OF(listener, struct witness, listener);
}

static void settle(struct witness *witness, uint64_t sequence, enum op_fate fate)
{
    EXPECT(sequence < witness->ops.count);
    struct witnessed_op *op = &witness->ops.items[sequence];
    EXPECT_OR(op->fate == OP_OPEN || op->fate == fate,
              "op %" PRIu64 " was refused, and committed too", sequence);
    EXPECT_OR(op->fate != OP_COMMITTED, "op %" PRIu64 " committed twice", sequence);
    op->fate = fate;
}

static void on_edited(struct state_listener *listener, const struct document *document,
                      struct edit *edit)
{
    struct witness *witness = witness_of(listener);
    uint64_t sequence = edit->author.sequence;
    witness->actor.sim->tally[TALLY_STAGED_EDITS] += document->staging != NULL;
    for (struct chronicle *each = witness->chronicles; each < witness->chronicles + SHELVES;
         each++) {
        if (!bytes_equal(document->key, each->key))
            continue;
        chronicle_add(each, document, edit);
        lock_rules_see_edit(&witness->locks, document, edit, 0);
        witness->actor.sim->tally[TALLY_DELETES] += edit->kind == EDIT_DELETE;
        witness->actor.sim->tally[TALLY_JSON_EDITS] += edit->type == TYPE_JSON0;
    }
    if (!bytes_equal(document->key, witness->key))
        return;
    settle(witness, sequence, OP_COMMITTED);
    lock_rules_see_edit(&witness->locks, document, edit, witness->ops.items[sequence].fence);
    plain_text_apply(&witness->text, edit->delta);
    VECTOR_PUSH(witness->versions,
                (struct witnessed_version){sequence, edit->log_index,
                                           checksum(buffer_bytes(&witness->text), 0)});
}

static void on_lock_changed(struct state_listener *listener, const struct lock *lock,
                            enum lock_event event)
{
    lock_rules_see_lock(&witness_of(listener)->locks, lock, event);
}

static void on_session_ended(struct state_listener *listener, const struct session *session,
                             enum lock_event why)
{
    if (why == LOCK_SESSION_EXPIRED)
        lock_rules_see_expiry(&witness_of(listener)->locks, session->id);
}

static void on_mode_changed(struct state_listener *listener, const struct document *document)
{
    (void)listener;
    EXPECT_OR(document->type, "a document that does not exist was given a mode");
}

static void apply(struct sim_actor *actor, uint64_t index, struct entry entry)
{
    struct witness *witness = CONTAINER_OF(actor, struct witness, actor);
    EXPECT(index == witness->state->meta.index + 1);
    if (entry.type == ENTRY_MEMBERS) {
        actor->sim->tally[TALLY_MEMBER_CHANGES]++;
        state_apply_members(witness->state, entry.term, entry.payload);
    } else {
        state_apply(witness->state, entry.term, entry.payload);
    }
    for (const struct staging *each = witness->state->stagings; each; each = each->next)
        actor->sim->tally[TALLY_STAGINGS] += each->end_index == index;
    lock_rules_check(&witness->locks, witness->state);
}

struct witness *witness_start(struct sim *sim)
{
    struct witness *witness = NEW(struct witness);
    *witness = (struct witness){.actor.after_commit = apply,
                                .listener = {.edited = on_edited,
                                             .lock_changed = on_lock_changed,
                                             .session_ended = on_session_ended,
                                             .mode_changed = on_mode_changed},
                                .store = memory_store_open(),
                                .locks.sim = sim,
                                .key = bytes_clone(sim_document_key(EDITORS_DOCUMENT))};
    for (unsigned shelf = 0; shelf < SHELVES; shelf++)
        chronicle_init(&witness->chronicles[shelf], shelf);
    memory_store_copy(witness->store, sim->nodes[1].store);
    witness->state = state_open(witness->store, &witness->listener);
    witness_number_op(witness, 0); /* the document's creation */
    sim_actor_join(sim, &witness->actor);
    return witness;
}

uint64_t witness_number_op(struct witness *witness, uint64_t fence)
{
    VECTOR_PUSH(witness->ops, (struct witnessed_op){fence, OP_OPEN});
    return witness->ops.count - 1;
}

static const struct witnessed_version *committed(const struct witness *witness, uint64_t version)
{
    EXPECT_OR(version < witness->versions.count,
              "a client heard of version %" PRIu64 " before it had committed", version);
    return &witness->versions.items[version];
}

void witness_confirm_edit(const struct witness *witness, const struct edit *edit)
{
    const struct witnessed_version *version = committed(witness, edit->version);
    EXPECT_OR(version->sequence == edit->author.sequence && version->log_index == edit->log_index,
              "a client heard another edit than the one that committed at version %" PRIu64,
              edit->version);
}

void witness_confirm_refusal(struct witness *witness, uint64_t sequence)
{
    settle(witness, sequence, OP_REFUSED);
}

void witness_confirm_text(const struct witness *witness, uint64_t version, struct bytes text)
{
    witness->actor.sim->tally[TALLY_CONVERGENCES]++;
    EXPECT_OR(committed(witness, version - 1)->checksum_after == checksum(text, 0),
              "diverged: at version %" PRIu64 " a client has \"%.*s\"", version, BYTES_ARGS(text));
}

void witness_finish(struct witness *witness, struct store *store)
{
    struct batch batch = {0};
    state_freeze(witness->state, &batch);
    store_write_or_stop(witness->store, &batch);
    state_note_merged(witness->state);
    EXPECT_OR(memory_stores_equal(witness->store, store),
              "the replicas differ from what the committed log adds up to");

    for (size_t shelf = 0; shelf < SHELVES; shelf++) {
        chronicle_check_store(&witness->chronicles[shelf], store);
        chronicle_free(&witness->chronicles[shelf]);
    }

    sim_actor_leave(&witness->actor);
    buffer_free(&batch.steps);
    state_close(witness->state);
    memory_store_close(witness->store);
    lock_rules_free(&witness->locks);
    bytes_free(witness->key);
    buffer_free(&witness->text);
    VECTOR_FREE(witness->ops);
    VECTOR_FREE(witness->versions);
    free(witness);
}

/* The znodes that go by themselves: ephemerals with their session, and containers once empty. */
#include "state/znodes/znodes.h"

#include "state/alarms.h"
#include "state/applying.h"
#include "state/sessions.h"
#include "state/znodes/draft.h"

#define PAGE_RECORDS 256

static void delete_ephemerals(struct tree_draft *draft, uint64_t session_id)
{
    struct record_key storage;
    struct bytes prefix = tree_session_key(&storage, TREE_EPHEMERAL, session_id, NO_BYTES);
    for (struct bytes from = prefix;;) {
        struct ledger_page page =
            ledger_list(draft->state->ledger, draft->arena, prefix, from, PAGE_RECORDS + 1);
        for (size_t i = 0; i < MIN(page.count, PAGE_RECORDS); i++)
            tree_draft_delete(draft,
                              tree_draft_place(draft, bytes_from(page.items[i].key, prefix.size)));
        if (page.count <= PAGE_RECORDS)
            return;
        from = page.items[PAGE_RECORDS].key;
    }
}

/* A session ends in apply, where no entry can carry what follows from it. A draft's effects are
 * records and an announcement. */
static void apply_at_once(struct state *state, struct arena *arena, struct bytes effects)
{
    for (value effect; effects.size && value_unpack_next(arena, &effects, &effect);) {
        struct fields fields = fields_of(&effect);
        uint64_t kind = fields_uint(&fields);
        struct bytes key = fields_bytes(&fields), content = fields_bytes(&fields);
        if (kind == EFFECT_ANNOUNCE) {
            STATE_TELL(state, announced, key, content);
            continue;
        }
        ASSERT(kind == EFFECT_RECORD && key.size);
        if (key.data[0] == RECORD_ALARM && content.size)
            alarms_note_set(state, key);
        ledger_set(state->ledger, key, content);
    }
}

void znodes_end_session(struct state *state, const struct session *session)
{
    struct record_key storage;
    struct bytes key = tree_session_key(&storage, TREE_SESSION, session->id, NO_BYTES);
    if (!ledger_get(state->ledger, key, NULL))
        return;
    ledger_set(state->ledger, key, NO_BYTES);

    struct arena arena;
    struct effects effects = {0};
    struct tree_draft draft = {.state = state,
                               .arena = &arena,
                               .clock_ms = state->meta.clock_ms,
                               .ended_session_id = session->id};
    arena_init(&arena);
    tree_draft_begin(&draft);
    delete_ephemerals(&draft, session->id);
    tree_draft_finish(&draft, &effects);
    apply_at_once(state, &arena, buffer_bytes(&effects.packed));
    buffer_free(&effects.packed);
    arena_free(&arena);
}

void ring_znode(struct decision *decision, struct alarm alarm)
{
    struct tree_draft draft = {.state = decision->state,
                               .arena = &decision->state->scratch,
                               .clock_ms = decision->clock_ms};
    tree_draft_begin(&draft);
    struct place *place = tree_draft_place(&draft, alarm.subject);
    if (place->exists && place->znode.sweep_ms && place->znode.sweep_ms == alarm.deadline_ms) {
        place->znode.sweep_ms = 0;
        if (place->znode.child_count)
            tree_draft_touch(&draft, place);
        else
            tree_draft_delete(&draft, place);
    }
    tree_draft_finish(&draft, decision->effects);
}

#include "state/draft.h"

#include "state/locks.h"
#include "state/staging.h"

/* A document that keeps changing under its draft is then edited on the loop. */
#define MAX_STARTS 3

/* An op that is further behind is brought up to date on the loop, in turns. */
#define MAX_VERSIONS_BEHIND 10000
#define MAX_BYTES_BEHIND (8 * MIB)

/* What applying costs beside the bytes that an op brings, formats or deletes, in such bytes. */
#define COMPONENT_COST 32

/* As much of a state as shaping and checking an edit need. */
struct working_copy {
    struct state state;
    struct document document;
    struct session author;
    struct decide_limits limits;
    edit_shaper *shape;

    struct decision decision;
    bool is_shaped, is_admitted;
    struct result shaped_result;
    struct delta shaped;
    struct edit edit;
};

static struct draft *draft_of(struct chore *chore)
{
    return CONTAINER_OF(chore, struct draft, chore);
}

static void clear_copy(struct draft *draft)
{
    chunk_tree_free(&draft->copy->document.rope.tree);
    arena_clear(&draft->copy->state.scratch);
    buffer_free(&draft->packed_edit);
}

static void free_copy(struct draft *draft)
{
    if (!draft->copy)
        return;
    clear_copy(draft);
    history_free(&draft->copy->document.history);
    VECTOR_FREE(draft->copy->document.locks);
    arena_free(&draft->copy->state.scratch);
    free(draft->copy);
}

static void free_draft(struct chore *chore)
{
    struct draft *draft = draft_of(chore);
    free_copy(draft);
    arena_free(&draft->arena);
    shared_release(draft->packed_request);
    free(draft);
}

static void unpack(struct chore *chore)
{
    struct draft *draft = draft_of(chore);
    draft->is_known = request_unpack(&draft->arena, buffer_bytes(&draft->packed_request->buffer),
                                     &draft->request);
}

struct draft *draft_new(struct host *host, struct shared *packed_request)
{
    struct draft *draft = NEW(struct draft);
    *draft = (struct draft){
        .chore.free = free_draft, .host = host, .packed_request = shared_hold(packed_request)};
    arena_init(&draft->arena);
    chore_start(&draft->chore, host, unpack);
    return draft;
}

static void clear_away(struct chore *chore)
{
    clear_copy(draft_of(chore));
    arena_clear(&draft_of(chore)->arena);
}

void draft_drop(struct draft *draft)
{
    if (!draft->chore.is_running && draft->copy)
        chore_start(&draft->chore, draft->host, clear_away);
    chore_drop(&draft->chore);
}

bool delta_is_bulk(struct delta delta, const struct rope *rope)
{
    struct measure text = rope_measure(rope);
    size_t cost = 0;
    for (size_t i = 0; cost < bulk_bytes && i < delta.count; i++) {
        const struct component *item = &delta.items[i];
        cost += COMPONENT_COST + item->content.size + item->attributes.size;
        if (!component_inserts(item) && !component_skips(item) && text.units)
            cost += item->length * text.size_bytes / text.units;
    }
    return cost >= bulk_bytes;
}

static void work_out(struct chore *chore)
{
    struct draft *draft = draft_of(chore);
    struct working_copy *copy = draft->copy;
    struct decision *decision = &copy->decision;
    do {
        decision->unfinished = false;
        copy->is_shaped = copy->shape(decision, &copy->document, &copy->shaped);
    } while (decision->unfinished);
    copy->shaped_result = decision->result;
    if (!copy->is_shaped)
        return;
    copy->edit = decision_new_edit(decision, &copy->document,
                                   copy->document.type ? EDIT_OP : EDIT_CREATE, copy->shaped);
    copy->is_admitted = decision_check_content(decision, &copy->document, &copy->edit);
    /* A small op on JSON can be much work. */
    bool is_bulk = delta_is_bulk(copy->edit.delta, &copy->document.rope) ||
                   copy->edit.amendment.size >= bulk_bytes ||
                   (draft->request.is_heavy && draft->request.kind == REQUEST_OP);
    if (copy->is_admitted && is_bulk)
        draft->row_id_count = staging_pack(&draft->packed_edit, &copy->edit);
}

static void copy_locks(struct working_copy *copy, const struct document *document)
{
    struct arena *arena = &copy->state.scratch;
    struct session *last = NULL; /* neighbours that share a holder must share its copy */
    VECTOR_EACH (each, document->locks) {
        const struct session *holder = (*each)->session;
        if (holder->id != copy->author.id && (!last || last->id != holder->id)) {
            last = arena_allocate(arena, sizeof *last);
            *last = (struct session){.id = holder->id, .user = arena_clone(arena, holder->user)};
        }
        struct lock *lock = arena_allocate(arena, sizeof *lock);
        *lock = **each;
        lock->document = &copy->document;
        lock->session = holder->id == copy->author.id ? &copy->author : last;
        lock->extent.path = arena_clone(arena, lock->extent.path);
        VECTOR_PUSH(copy->document.locks, lock);
    }
}

static uint64_t session_id_of(struct decision *decision)
{
    const struct session *session = decision_session(decision);
    return session ? session->id : 0;
}

/* False if they are too much to read at once. */
static bool hold_missed_edits(struct history *held, struct state *state, struct document *document,
                              uint64_t version)
{
    for (; version < document->version && history_size_bytes(held) < MAX_BYTES_BEHIND; version++)
        history_add(held, edit_hold(document_edit(state, document, version)));
    return version == document->version;
}

static bool start(struct decision *decision, struct document *document, edit_shaper *shape)
{
    struct draft *draft = decision->draft;
    struct state *state = decision->state;
    free_copy(draft);
    struct working_copy *copy = draft->copy = NEW(struct working_copy);
    draft->starts++;
    arena_init(&copy->state.scratch);
    copy->author =
        (struct session){.id = session_id_of(decision), .user = draft->request.author.user};
    copy->limits = *decision->limits;
    copy->shape = shape;
    copy->document = (struct document){.key = draft->request.document_key,
                                       .type = document->type,
                                       .version = document->version,
                                       .oldest_version = document->oldest_version,
                                       .rope = rope_copy(document_text(state, document)),
                                       .text_loaded = true,
                                       .is_strict = document->is_strict};
    copy_locks(copy, document);
    copy->document.waiters.count = document->waiters.count; /* a limit only counts them */
    if (decision_leaves_rebase_to_draft(decision, document) &&
        !hold_missed_edits(&copy->document.history, state, document, decision->request.version))
        return false;

    copy->decision = (struct decision){.state = &copy->state,
                                       .limits = &copy->limits,
                                       .request = decision->request,
                                       .copied_session = copy->author.id ? &copy->author : NULL};
    copy->decision.request.is_heavy = true;
    chore_start(&draft->chore, draft->host, work_out);
    return true;
}

bool draft_is_current(const struct draft *draft, const struct document *document)
{
    const struct document *copy = &draft->copy->document;
    if (copy->version != document->version || copy->is_strict != document->is_strict ||
        copy->locks.count != document->locks.count)
        return false;
    for (size_t i = 0; i < copy->locks.count; i++) {
        const struct lock *then = copy->locks.items[i], *now = document->locks.items[i];
        if (then->fence != now->fence || then->session->id != now->session->id ||
            !extents_equal(&then->extent, &now->extent))
            return false;
    }
    return true;
}

bool decision_leaves_rebase_to_draft(const struct decision *decision,
                                     const struct document *document)
{
    const struct request *request = &decision->request;
    return decision->draft && request->kind == REQUEST_OP && document->type &&
           request->version < document->version && request->version >= document->oldest_version &&
           document->version - request->version <= MAX_VERSIONS_BEHIND;
}

bool decision_check_bulk(struct decision *decision, bool is_bulk)
{
    if (!is_bulk || !decision->may_draft)
        return true;
    decision->request.is_heavy = decision->unfinished = true;
    return false;
}

bool decision_shape(struct decision *decision, struct document *document, edit_shaper *shape,
                    struct delta *out)
{
    struct draft *draft = decision->draft;
    if (!draft)
        return shape(decision, document, out);
    /* The draft has only the op as it came, not as the loop has transformed it. */
    if (decision->request.version != draft->request.version)
        return decision_check_bulk(decision, true);
    if (draft->copy && draft_is_current(draft, document) &&
        draft->copy->author.id == session_id_of(decision)) {
        decision->is_drafted = true;
        decision->result = draft->copy->shaped_result;
        *out = draft->copy->shaped;
        return draft->copy->is_shaped;
    }
    if (draft->starts == MAX_STARTS || !start(decision, document, shape))
        return decision_check_bulk(decision, true);
    decision->unfinished = true;
    return false;
}

bool decision_take_draft(struct decision *decision, struct edit *edit)
{
    struct draft *draft = decision->draft;
    if (!draft->copy->is_admitted)
        decision->result = draft->copy->decision.result;
    edit->delta = draft->copy->edit.delta;
    edit->amendment = draft->copy->edit.amendment;
    decision->unfinished = draft->awaits_staging = draft->packed_edit.size && !draft->is_staged;
    return draft->copy->is_admitted && !decision->unfinished;
}

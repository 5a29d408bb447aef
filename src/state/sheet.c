#include "state/sheet.h"

#include "state/locks.h"
#include "state/staging.h"

/* A document that keeps changing under its sheet is then edited on the loop. */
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

void sheet_clear(struct sheet *sheet)
{
    if (!sheet->copy)
        return;
    chunk_tree_free(&sheet->copy->document.rope.tree);
    arena_clear(&sheet->copy->state.scratch);
    buffer_free(&sheet->packed_edit);
}

void sheet_free(struct sheet *sheet)
{
    if (!sheet->copy)
        return;
    sheet_clear(sheet);
    *sheet->missed_bytes -= history_size_bytes(&sheet->copy->document.history);
    history_free(&sheet->copy->document.history);
    VECTOR_FREE(sheet->copy->document.locks);
    arena_free(&sheet->copy->state.scratch);
    free(sheet->copy);
    sheet->copy = NULL;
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

static void check_shaped(struct working_copy *copy)
{
    struct decision *decision = &copy->decision;
    decision->unfinished = false;
    decision->result = copy->shaped_result;
    copy->edit = decision_new_edit(decision, &copy->document,
                                   copy->document.type ? EDIT_OP : EDIT_CREATE, copy->shaped);
    copy->is_admitted = decision_check_content(decision, &copy->document, &copy->edit);
}

void sheet_work_out(struct sheet *sheet)
{
    struct working_copy *copy = sheet->copy;
    struct decision *decision = &copy->decision;
    sheet->awaits_work = false;
    do {
        decision->unfinished = false;
        copy->is_shaped = copy->shape(decision, &copy->document, &copy->shaped);
    } while (decision->unfinished);
    copy->shaped_result = decision->result;
    if (!copy->is_shaped)
        return;
    /* A transaction may have only so many heavy steps, which a hurried check tells. */
    decision->request.is_heavy = !sheet->is_step;
    check_shaped(copy);
    sheet->is_heavy = decision->unfinished;
    if (sheet->is_heavy)
        check_shaped(copy);
    /* Small steps add up, and a small op on JSON can be much work. */
    bool is_bulk = sheet->is_step || delta_is_bulk(copy->edit.delta, &copy->document.rope) ||
                   copy->edit.amendment.size >= bulk_bytes ||
                   (sheet->request->is_heavy && sheet->request->kind == REQUEST_OP);
    if (copy->is_admitted && is_bulk)
        sheet->row_id_count = staging_pack(&sheet->packed_edit, &copy->edit);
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
static bool hold_missed_edits(struct sheet *sheet, struct state *state, struct document *document,
                              uint64_t version)
{
    struct history *held = &sheet->copy->document.history;
    for (; version < document->version &&
           *sheet->missed_bytes + history_size_bytes(held) < MAX_BYTES_BEHIND;
         version++)
        history_add(held, edit_hold(document_edit(state, document, version)));
    *sheet->missed_bytes += history_size_bytes(held);
    return version == document->version;
}

static bool start(struct decision *decision, struct document *document, edit_shaper *shape)
{
    struct sheet *sheet = decision->sheet;
    struct state *state = decision->state;
    sheet_free(sheet);
    struct working_copy *copy = sheet->copy = NEW(struct working_copy);
    sheet->starts++;
    sheet->awaits_work = false;
    arena_init(&copy->state.scratch);
    copy->author =
        (struct session){.id = session_id_of(decision), .user = decision->request.author.user};
    copy->limits = *decision->limits;
    copy->shape = shape;
    copy->document = (struct document){.key = decision->request.document_key,
                                       .type = document->type,
                                       .version = document->version,
                                       .oldest_version = document->oldest_version,
                                       .rope = rope_copy(document_text(state, document)),
                                       .text_loaded = true,
                                       .is_strict = document->is_strict};
    copy_locks(copy, document);
    copy->document.waiters.count = document->waiters.count; /* a limit only counts them */
    if (decision_leaves_rebase_to_sheet(decision, document) &&
        !hold_missed_edits(sheet, state, document, decision->request.version)) {
        sheet_free(sheet);
        sheet->starts = MAX_STARTS;
        return false;
    }

    copy->decision = (struct decision){.state = &copy->state,
                                       .limits = &copy->limits,
                                       .request = decision->request,
                                       .copied_session = copy->author.id ? &copy->author : NULL};
    return sheet->awaits_work = true;
}

bool sheet_is_current(const struct sheet *sheet, const struct document *document)
{
    const struct document *copy = &sheet->copy->document;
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

bool decision_leaves_rebase_to_sheet(const struct decision *decision,
                                     const struct document *document)
{
    const struct request *request = &decision->request;
    return decision->sheet && request->kind == REQUEST_OP && document->type &&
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

static bool await_draft(struct decision *decision)
{
    decision->unfinished = decision->awaits_draft = true;
    return false;
}

bool decision_shape(struct decision *decision, struct document *document, edit_shaper *shape,
                    struct delta *out)
{
    struct sheet *sheet = decision->sheet;
    if (!sheet)
        return shape(decision, document, out);
    /* The sheet has only the op as it came, not as the loop has transformed it. */
    if (decision->request.version != sheet->request->version)
        return decision_check_bulk(decision, true);
    if (!sheet->has_awaited_text && !document_is_at_hand(decision->state, document)) {
        sheet->awaits_text = sheet->has_awaited_text = true;
        return await_draft(decision);
    }
    bool is_current = sheet->copy && sheet_is_current(sheet, document) &&
                      sheet->copy->author.id == session_id_of(decision);
    if (!is_current && (sheet->starts == MAX_STARTS || !start(decision, document, shape)))
        return decision_check_bulk(decision, true);
    if (sheet->awaits_work)
        return await_draft(decision);
    /* Only a resend, which is known by its source, ends with neither an edit nor a refusal. */
    ASSERT(sheet->copy->is_shaped || sheet->copy->shaped_result.code ||
           sheet->request->author.source.size);
    decision->is_drafted = true;
    decision->result = sheet->copy->shaped_result;
    *out = sheet->copy->shaped;
    return sheet->copy->is_shaped;
}

bool decision_take_sheet(struct decision *decision, struct edit *edit)
{
    struct sheet *sheet = decision->sheet;
    if (!sheet->copy->is_admitted) {
        decision->result = sheet->copy->decision.result;
        return false;
    }
    edit->delta = sheet->copy->edit.delta;
    edit->amendment = sheet->copy->edit.amendment;
    sheet->is_needed = sheet->packed_edit.size;
    return !sheet->is_needed || sheet->is_staged || await_draft(decision);
}

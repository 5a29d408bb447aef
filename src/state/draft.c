#include "state/draft.h"

/* Messages are not staged. With more of them, the leader has to ask for time instead. */
#define MAX_MESSAGES_BYTES (2 * MIB)

static struct draft *draft_of(struct chore *chore)
{
    return CONTAINER_OF(chore, struct draft, chore);
}

static void free_draft(struct chore *chore)
{
    struct draft *draft = draft_of(chore);
    VECTOR_EACH (sheet, draft->sheets)
        sheet_free(sheet);
    VECTOR_FREE(draft->sheets);
    arena_free(&draft->arena);
    shared_release(draft->packed_request);
    free(draft);
}

/* What is prepared is stored in a record, from which it has to commit in one go. */
static void unpack_steps(struct draft *draft)
{
    struct transaction_order order;
    if (!transaction_order_unpack(&draft->arena, draft->request.text, &order) ||
        order.verb == VERB_PREPARE || !order.clauses.size ||
        !clauses_unpack(&draft->arena, order.clauses, &draft->clauses))
        return;
    size_t messages_bytes = 0;
    VECTOR_EACH (clause, draft->clauses)
        messages_bytes += clause->payload.size;
    if (messages_bytes > MAX_MESSAGES_BYTES)
        return;
    VECTOR_EACH (clause, draft->clauses)
        VECTOR_PUSH(draft->sheets, (struct sheet){.request = &clause->request, .is_step = true});
}

static void unpack(struct chore *chore)
{
    struct draft *draft = draft_of(chore);
    if (!request_unpack(&draft->arena, buffer_bytes(&draft->packed_request->buffer),
                        &draft->request))
        return;
    if (draft->request.kind == REQUEST_TRANSACTION)
        unpack_steps(draft);
    else if (request_may_be_drafted(draft->request.kind))
        VECTOR_PUSH(draft->sheets, (struct sheet){.request = &draft->request});
    VECTOR_EACH (sheet, draft->sheets)
        sheet->missed_bytes = &draft->missed_bytes;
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

struct bytes draft_document_key(const struct draft *draft, size_t place)
{
    const struct request *request = draft->sheets.items[place].request;
    bool is_edit = !draft->clauses.count || draft->clauses.items[place].kind == CLAUSE_EDIT;
    return is_edit && request_may_be_drafted(request->kind) ? request->document_key : NO_BYTES;
}

/* It stops at a heavy sheet, since the next decision may refuse the rest. */
static void work_out(struct chore *chore)
{
    VECTOR_EACH (sheet, draft_of(chore)->sheets) {
        if (!sheet->awaits_work)
            continue;
        sheet_work_out(sheet);
        if (sheet->is_heavy)
            return;
    }
}

bool draft_start_work(struct draft *draft)
{
    VECTOR_EACH (sheet, draft->sheets) {
        if (sheet->awaits_work) {
            chore_start(&draft->chore, draft->host, work_out);
            return true;
        }
    }
    return false;
}

static void clear_away(struct chore *chore)
{
    VECTOR_EACH (sheet, draft_of(chore)->sheets)
        sheet_clear(sheet);
    arena_clear(&draft_of(chore)->arena);
}

void draft_drop(struct draft *draft)
{
    if (!draft->chore.is_running && draft->sheets.count)
        chore_start(&draft->chore, draft->host, clear_away);
    chore_drop(&draft->chore);
}

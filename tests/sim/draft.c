#include "sim/draft.h"

#include "ot/rich_text.h"
#include "sim/plain_text.h"

static void drop(struct edit **op)
{
    if (*op)
        edit_release(*op);
    *op = NULL;
}

/* `delta` may borrow from the op that it replaces. */
static void keep(struct edit **op, struct delta delta)
{
    struct edit *copy = edit_clone(&(struct edit){.delta = delta});
    drop(op);
    *op = copy;
}

void draft_type(struct draft *draft, struct delta op)
{
    arena_clear(draft->scratch);
    plain_text_apply(&draft->text, op);
    keep(&draft->pending,
         draft->pending ? rich_text_compose(draft->scratch, draft->pending->delta, op) : op);
}

bool draft_launch(struct draft *draft)
{
    if (draft->in_flight || !draft->pending)
        return false;
    draft->in_flight = draft->pending;
    draft->pending = NULL;
    return true;
}

/* ShareDB's transformX: each op is made to follow the other, and the server's wins ties. */
static void cross(struct arena *scratch, struct edit **ours, struct delta *theirs)
{
    if (!*ours)
        return;
    size_t work_left = SIZE_MAX;
    struct delta moved = (*ours)->delta;
    rich_text_transform(scratch, &moved, *theirs, OTHER_WINS, &work_left);
    rich_text_transform(scratch, theirs, (*ours)->delta, OP_WINS, &work_left);
    keep(ours, moved);
}

void draft_receive(struct draft *draft, const struct edit *edit)
{
    struct delta op = edit->delta;
    arena_clear(draft->scratch);
    cross(draft->scratch, &draft->in_flight, &op);
    cross(draft->scratch, &draft->pending, &op);
    plain_text_apply(&draft->text, op);
    draft->version++;
}

void draft_acknowledge(struct draft *draft, const struct edit *edit)
{
    drop(&draft->in_flight);
    draft->version++;
    if (!edit->amendment.size)
        return;
    struct amendment amendment;
    arena_clear(draft->scratch);
    amendment_unpack(draft->scratch, edit->amendment, &amendment);
    cross(draft->scratch, &draft->pending, &amendment.fixup);
    plain_text_apply(&draft->text, amendment.fixup);
}

void draft_roll_back(struct draft *draft)
{
    drop(&draft->in_flight);
    drop(&draft->pending);
}

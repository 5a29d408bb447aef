#include "ot/json0/transformer.h"

#define WORK_PER_PAIR 128
#define WORK_PER_APPEND 96
#define WORK_PER_KEPT_BYTE 4

bool transformer_spend(struct transformer *transformer, size_t work)
{
    if (!transformer->failed && work > *transformer->work_left)
        transformer->failed = !type_refuse_work(transformer->error);
    *transformer->work_left -= MIN(work, *transformer->work_left);
    return !transformer->failed;
}

void transformer_refuse(struct transformer *transformer, const char *why)
{
    if (!transformer->failed)
        error_set(transformer->error, ERR_OT_OP_NOT_APPLIED, "%s", why);
    transformer->failed = true;
}

struct bytes transformer_keep(struct transformer *transformer, struct buffer *buffer)
{
    transformer_spend(transformer, WORK_PER_PAIR + WORK_PER_KEPT_BYTE * buffer->size);
    return buffer_move(buffer, transformer->arena);
}

/* Each right edit in turn passes over all the left ones. If it breaks into pieces on the way, a new
 * crossing takes those over the rest. These nest as deeply as an op is long, so they are kept on
 * the heap. */
struct crossing {
    json0_edits left, right;
    size_t left_done, right_done;
    json0_edits new_left, new_right;
};

struct crossings {
    struct transformer *transformer;
    const struct pair_rules *rules;
    VECTOR(struct crossing) open;
    json0_edits pieces;
    bool wants_right;
};

static void append_all(struct crossings *all, json0_edits *out, json0_edits edits, size_t first)
{
    for (size_t i = first; i < edits.count && transformer_spend(all->transformer, WORK_PER_APPEND);
         i++)
        all->rules->append(all->transformer, out, &edits.items[i]);
}

static void end_pass(struct crossings *all, struct crossing *crossing, json0_edits passed)
{
    if (all->wants_right || all->open.count > 1)
        append_all(all, &crossing->new_right, passed, 0);
    json0_edits spare = crossing->left;
    crossing->left = crossing->new_left;
    crossing->new_left = spare;
    crossing->new_left.count = crossing->left_done = 0;
    crossing->right_done++;
}

static void make_pass(struct crossings *all)
{
    struct crossing *crossing = &VECTOR_LAST(all->open);
    json0_edits *pieces = &all->pieces;
    pieces->count = 0;
    VECTOR_PUSH(*pieces, crossing->right.items[crossing->right_done]);
    while (pieces->count == 1 && crossing->left_done < crossing->left.count &&
           transformer_spend(all->transformer, WORK_PER_PAIR)) {
        struct json0_edit right = pieces->items[--pieces->count];
        const struct json0_edit *left = &crossing->left.items[crossing->left_done++];
        all->rules->transform(all->transformer, &crossing->new_left, left, &right, SIDE_LEFT);
        all->rules->transform(all->transformer, pieces, &right, left, SIDE_RIGHT);
    }
    if (pieces->count <= 1) {
        append_all(all, &crossing->new_left, crossing->left, crossing->left_done);
        end_pass(all, crossing, *pieces);
        return;
    }
    struct crossing inner = {
        .left = crossing->left, .left_done = crossing->left_done, .right = *pieces};
    crossing->left = *pieces = (json0_edits){0};
    VECTOR_PUSH(all->open, inner);
}

static void free_crossing(struct crossing *crossing)
{
    VECTOR_FREE(crossing->left);
    VECTOR_FREE(crossing->right);
    VECTOR_FREE(crossing->new_left);
    VECTOR_FREE(crossing->new_right);
}

static void close_inner(struct crossings *all)
{
    struct crossing inner = all->open.items[--all->open.count], *outer = &VECTOR_LAST(all->open);
    append_all(all, &outer->new_left, inner.left, 0);
    end_pass(all, outer, inner.new_right);
    free_crossing(&inner);
}

static json0_edits cross(struct crossings *all, json0_edits left, json0_edits right)
{
    VECTOR_PUSH(all->open, (struct crossing){.left = left, .right = right});
    while (transformer_spend(all->transformer, WORK_PER_APPEND)) {
        if (VECTOR_LAST(all->open).right_done < VECTOR_LAST(all->open).right.count)
            make_pass(all);
        else if (all->open.count > 1)
            close_inner(all);
        else
            break;
    }
    json0_edits *wanted =
        all->wants_right ? &all->open.items[0].new_right : &all->open.items[0].left;
    json0_edits result = *wanted;
    *wanted = (json0_edits){0};
    VECTOR_EACH (crossing, all->open)
        free_crossing(crossing);
    VECTOR_FREE(all->open);
    VECTOR_FREE(all->pieces);
    return result;
}

json0_edits transformer_run(struct transformer *transformer, const struct pair_rules *rules,
                            json0_edits ours, json0_edits theirs, enum json0_side side)
{
    transformer_spend(transformer, 2 * (size_t)WORK_PER_PAIR);
    if (!theirs.count) {
        VECTOR_FREE(theirs);
        return ours;
    }
    if (ours.count != 1 || theirs.count != 1) {
        struct crossings all = {
            .transformer = transformer, .rules = rules, .wants_right = side == SIDE_RIGHT};
        return side == SIDE_LEFT ? cross(&all, ours, theirs) : cross(&all, theirs, ours);
    }
    /* A lone pair is not also transformed the other way, which could fail. */
    struct json0_edit edit = ours.items[--ours.count];
    rules->transform(transformer, &ours, &edit, theirs.items, side);
    VECTOR_FREE(theirs);
    return ours;
}

#include "ot/json0/apply.h"

/* Checking an op and then applying it each take about this many nanoseconds at most. */
#define MAX_WORK 200000000
#define HURRIED_WORK 10000000

/* Keeps a plan back until the next is asked for, so that a check need not apply the last. */
struct run {
    struct planner planner;
    struct rope *rope;
    struct arena own_arena; /* from the second plan on, so that memory does not build up */
    size_t plans;
};

static void carry_out(struct run *run)
{
    if (run->planner.step_count)
        rope_apply(run->rope, json0_planned(&run->planner), NULL, run->planner.arena);
    run->planner.step_count = 0;
}

static bool plan_next(struct run *run, struct json0_edit *edit)
{
    carry_out(run);
    if (++run->plans == 2) {
        arena_init(&run->own_arena);
        run->planner.arena = &run->own_arena;
    } else if (run->plans > 2) {
        arena_clear(&run->own_arena);
    }
    run->planner.rope = run->rope;
    return json0_plan(&run->planner, edit);
}

static void end_run(struct run *run)
{
    if (run->plans >= 2)
        arena_free(&run->own_arena);
}

static bool run_edit(struct run *run, struct json0_edit *edit)
{
    if (edit->action != SUBTYPE_TEXT0)
        return plan_next(run, edit);
    /* An empty op still needs a string to be there. */
    struct json0_edit part = {.action = STRING_INSERT, .last = step_of_number(0)};
    struct bytes rest = edit->operand;
    do {
        if (rest.size && !(json0_edit_take(&rest, &part) && edit_is_string(&part)))
            return json0_refuse_malformed(run->planner.error);
        part.parent = edit->parent;
        if (!plan_next(run, &part))
            return false;
    } while (rest.size);
    return true;
}

/* Where planning changes an edit, `*op` becomes a copy in the arena. */
static bool run_op(struct run *run, struct arena *arena, struct delta *op)
{
    struct component *copy = NULL;
    for (size_t i = 0; i < op->count; i++) {
        struct json0_edit edit;
        if (!json0_edit_of(&op->items[i], &edit))
            return json0_refuse_malformed(run->planner.error);
        if (!run_edit(run, &edit))
            return false;
        if (edit.packed.size)
            continue;
        if (!copy) {
            size_t size = op->count * sizeof *copy;
            op->items = copy = memcpy(arena_allocate(arena, size), op->items, size);
        }
        copy[i] = json0_edit_to_component(arena, &edit);
    }
    return true;
}

bool json0_check(struct arena *arena, struct rope *rope, struct delta *op,
                 const struct content_limits *limits, struct error *error)
{
    struct run run = {.planner = {.arena = arena,
                                  .max_depth = limits->depth,
                                  .max_work = limits->is_hurried ? HURRIED_WORK : MAX_WORK,
                                  .error = error},
                      .rope = rope};
    size_t allowed = MAX(limits->size_bytes, rope_measure(rope).size_bytes);
    struct chunk_trial trial;
    chunk_tree_begin_trial(&rope->tree, &trial);
    bool valid = run_op(&run, arena, op);
    if (valid && rope_size_after(rope, json0_planned(&run.planner)) > allowed)
        valid = type_refuse_size(limits, error);
    chunk_tree_roll_back(&rope->tree);
    end_run(&run);
    return valid;
}

bool json0_apply(struct rope *rope, struct delta op, uint64_t *next_row_id, struct arena *scratch)
{
    (void)next_row_id;
    struct error error;
    struct run run = {.planner = {.arena = scratch,
                                  .max_depth = VALUE_MAX_DEPTH,
                                  .max_work = SIZE_MAX,
                                  .error = &error},
                      .rope = rope};
    bool valid = run_op(&run, scratch, &op);
    if (valid)
        carry_out(&run);
    end_run(&run);
    return valid;
}

bool json0_apply_to_tokens(struct planner *planner, struct bytes *tokens, struct json0_edit edit)
{
    struct rope rope = {0};
    struct run run = {.planner = *planner, .rope = &rope};
    struct component whole = tokens_as_insert(*tokens);
    rope_apply(&rope, (struct delta){&whole, 1}, NULL, planner->arena);
    bool valid = run_edit(&run, &edit);
    if (valid) {
        carry_out(&run);
        *tokens = scanner_copy_value(planner->arena, scanner_at(&rope, 0, &run.planner.work));
    }
    planner->work = run.planner.work;
    end_run(&run);
    chunk_tree_free(&rope.tree);
    return valid && json0_plan_spend(planner, 4 * tokens->size);
}

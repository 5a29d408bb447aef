#include "state/lock_filter.h"

#include "ot/attributes.h"
#include "ot/rich_text.h"

/* How far from a change we look for the run in its result. Editors that send a diff place a change
 * anywhere in a stretch of repeated text, but not further off than this in practice. */
#define REACH_UNITS 4096

/* Other sessions' locks, with overlapping ones joined. */
struct run {
    struct range range;
    const struct session *holder; /* NULL in strict mode */
    bool is_sealed;               /* no rows may be added between it and an end of the document */

    /* In the result of the change being judged. */
    bool can_stay, can_move;
    size_t lowest_start; /* that leaves room for the runs before it */
    size_t new_start;
};

struct runs {
    struct run *first, *end;
};

/* One change, and the document as that change alone would leave it. */
struct trial {
    const struct rope *old;
    struct range changed; /* in the old text */
    struct rope replacement;
    size_t new_length;
    struct range free; /* a rewrite must stay inside this part of the old text */
};

struct output {
    struct delta_builder op;
    size_t position; /* in the old text */
};

static size_t shifted(const struct trial *trial, size_t position)
{
    return position + trial->new_length - (trial->changed.end - trial->changed.start);
}

static bool read_at(const struct rope *rope, size_t position, size_t length,
                    struct component *piece)
{
    struct rope_cursor cursor = rope_seek(rope, position);
    return rope_take(&cursor, length, piece);
}

static bool read_result(const struct trial *trial, size_t position, size_t length,
                        struct component *piece)
{
    size_t start = trial->changed.start;
    if (position < start)
        return read_at(trial->old, position, MIN(length, start - position), piece);
    if (position < start + trial->new_length)
        return read_at(&trial->replacement, position - start, length, piece);
    return read_at(trial->old, position - start - trial->new_length + trial->changed.end, length,
                   piece);
}

static bool result_holds(const struct trial *trial, struct range old, size_t new_start)
{
    while (old.start < old.end) {
        struct component before, after;
        if (!read_at(trial->old, old.start, old.end - old.start, &before) ||
            !read_result(trial, new_start, before.length, &after))
            return false;
        before = component_take(&before, after.length);
        if (!components_equal(&before, &after))
            return false;
        old.start += after.length;
        new_start += after.length;
    }
    return true;
}

static bool starts_row(const struct trial *trial, size_t position)
{
    struct component before;
    return !position ||
           (read_result(trial, position - 1, 1, &before) && component_newlines(&before));
}

/* Is the run still where it was, counted from the start of the text? */
static bool stayed(const struct trial *trial, struct range run)
{
    size_t from = MAX(run.start, trial->changed.start);
    /* The last row has no newline to end it, so it must stay last. */
    return run.end <= rope_length(trial->old) && run.end <= trial->changed.end + REACH_UNITS &&
           run.end <= trial->free.end && starts_row(trial, run.start) &&
           result_holds(trial, (struct range){from, run.end}, from);
}

/* Is it still where it was, counted from the end? */
static bool moved(const struct trial *trial, struct range run)
{
    size_t start = run.start;
    if (shifted(trial, start) == start)
        start = MAX(start, trial->changed.start);
    else if (start < trial->free.start || start + REACH_UNITS < trial->changed.start ||
             start + trial->new_length < trial->changed.end - trial->changed.start)
        return false;
    struct range compared = {start, MIN(run.end, trial->changed.end)};
    return starts_row(trial, shifted(trial, run.start)) &&
           result_holds(trial, compared, shifted(trial, start));
}

static size_t new_end(const struct run *run)
{
    return run->new_start + (run->range.end - run->range.start);
}

/* A new row after a locked last row: the one change that no rewrite can move out of the run. */
static bool adds_rows_after_last(const struct trial *trial, const struct run *run)
{
    size_t length = rope_length(trial->old);
    struct component first;
    return !run->is_sealed && trial->changed.start == length && run->range.start < length &&
           !starts_row(trial, length) && read_at(&trial->replacement, 0, 1, &first) &&
           component_newlines(&first);
}

static void look_for(const struct trial *trial, struct run *run)
{
    run->can_stay = stayed(trial, run->range);
    bool is_pinned = run->is_sealed && !run->range.start && shifted(trial, 0);
    run->can_move = !is_pinned && moved(trial, run->range);
}

/* The runs that the change touches, from `touched` on, and those that they may crowd out of their
 * places: in repeated text, a deletion can be read as one further up or down. */
static struct runs find_affected(const struct trial *trial, struct runs all, struct run *touched)
{
    struct run *first = touched, *last = touched;
    look_for(trial, touched);
    while (first > all.first && first->can_move &&
           shifted(trial, first->range.start) < first[-1].range.end)
        look_for(trial, --first);
    while (last + 1 < all.end &&
           (last[1].range.start <= trial->changed.end ||
            (last->can_stay && shifted(trial, last[1].range.start) < last->range.end)))
        look_for(trial, ++last);
    return (struct runs){first, last + 1};
}

/* Gives the run one of its places from its lowest start up to `limit`: if it has both, then the
 * one that `prefer_move` says. */
static bool place(const struct trial *trial, struct run *run, size_t limit, bool prefer_move)
{
    size_t start = run->range.start, length = run->range.end - start;
    size_t moved_start = shifted(trial, start);
    bool stays = run->can_stay && start >= run->lowest_start && start + length <= limit;
    bool moves = run->can_move && moved_start >= run->lowest_start && moved_start + length <= limit;
    run->new_start = moves && (prefer_move || !stays) ? moved_start : start;
    return stays || moves;
}

/* Finds places for all runs, in their order, if there are any. One run's likelier place may be the
 * only one left for another, so the first pass packs them to the front to learn how much room
 * each can take, and the second lets each have its likelier place within that. */
static bool place_all(const struct trial *trial, struct runs runs)
{
    bool shrinks = trial->new_length < trial->changed.end - trial->changed.start;
    for (struct run *run = runs.first; run < runs.end; run++) {
        run->lowest_start = run > runs.first ? new_end(run - 1) : 0;
        if (!place(trial, run, SIZE_MAX, shrinks))
            return false;
    }
    size_t limit = SIZE_MAX;
    for (struct run *run = runs.end; run-- > runs.first; limit = run->new_start)
        place(trial, run, limit, run->range.start >= trial->changed.start);
    return true;
}

/* Leaves out the neighbours that turned out not to be crowded. */
static struct runs trim_unaffected(const struct trial *trial, struct runs runs)
{
    while (runs.first->range.end <= trial->changed.start &&
           runs.first->new_start == runs.first->range.start)
        runs.first++;
    while (runs.end[-1].range.start > trial->changed.end &&
           runs.end[-1].new_start != runs.end[-1].range.start)
        runs.end--;
    return runs;
}

/* The old text that a rewrite around the runs has to cover. */
static struct range rewritten_span(const struct trial *trial, struct runs runs)
{
    struct range span = trial->changed;
    size_t lost = trial->changed.end - trial->changed.start;
    for (const struct run *run = runs.first; run < runs.end; run++) {
        if (run->new_start != run->range.start)
            span.start = MIN(span.start, MIN(run->range.start, run->new_start));
        if (run->new_start != shifted(trial, run->range.start)) {
            size_t end_in_old = new_end(run) + lost - MIN(new_end(run) + lost, trial->new_length);
            span.end = MAX(span.end, MAX(run->range.end, end_in_old));
        }
    }
    return span;
}

static void build_replacement(struct arena *arena, struct trial *trial, struct delta components)
{
    struct delta_builder content = {.arena = arena};
    struct rope_cursor cursor = rope_seek(trial->old, trial->changed.start);
    for (size_t i = 0; i < components.count; i++) {
        struct component step = components.items[i], piece;
        if (component_inserts(&step)) {
            delta_append(&content, step);
            continue;
        }
        for (; step.length && rope_take(&cursor, step.length, &piece);
             step.length -= piece.length) {
            piece.attributes = attributes_compose(arena, piece.attributes, step.attributes, false);
            if (step.kind == RETAIN)
                delta_append(&content, piece);
        }
    }
    uint64_t unused_row_id = 0;
    rope_apply(&trial->replacement, delta_finish(&content), &unused_row_id, arena);
}

static void skip_to(struct output *output, size_t position)
{
    delta_push_skip(&output->op, position - output->position);
    output->position = position;
}

static void emit_unchanged(struct output *output, const struct change *change)
{
    skip_to(output, change->position);
    for (size_t i = 0; i < change->components.count; i++)
        delta_push(&output->op, change->components.items[i]);
    output->position += change->old_length;
}

static void emit_replacement(struct output *output, const struct trial *trial, struct range old,
                             struct range new)
{
    if (old.start >= old.end && new.start >= new.end)
        return;
    struct arena *arena = output->op.arena;
    struct component piece;
    skip_to(output, old.start);
    for (; new.start < new.end &&read_result(trial, new.start, new.end - new.start, &piece);
         new.start += piece.length) {
        piece.content = arena_clone(arena, piece.content);
        piece.attributes = arena_clone(arena, piece.attributes);
        delta_push(&output->op, piece);
    }
    delta_push_delete(&output->op, old.end - old.start);
    output->position = old.end;
}

/* Replaces what lies between the runs. */
static void emit_around(struct output *output, const struct trial *trial, struct runs runs,
                        struct range span)
{
    size_t old = span.start, new = span.start;
    for (const struct run *run = runs.first; run < runs.end; run++) {
        emit_replacement(output, trial, (struct range){old, run->range.start},
                         (struct range){new, run->new_start});
        old = run->range.end;
        new = new_end(run);
    }
    emit_replacement(output, trial, (struct range){old, span.end},
                     (struct range){new, shifted(trial, span.end)});
}

/* Drops the runs before that one. NULL if none is left. */
static struct run *first_ending_after(struct runs *runs, size_t position)
{
    while (runs->first < runs->end && runs->first->range.end <= position)
        runs->first++;
    return runs->first < runs->end ? runs->first : NULL;
}

/* Formats that change nothing in the runs are left out there. */
static void emit_formats(struct output *output, const struct change *change, struct runs runs)
{
    struct delta_reader formats = delta_read(change->components);
    skip_to(output, change->position);
    while (!formats.ended) {
        const struct run *run = first_ending_after(&runs, output->position);
        bool locked = run && run->range.start <= output->position;
        size_t edge = !run ? SIZE_MAX : locked ? run->range.end : run->range.start;
        struct component piece =
            delta_take(&formats, (uint32_t)MIN(edge - output->position, UINT32_MAX));
        if (locked)
            piece.attributes = NO_BYTES;
        delta_push(&output->op, piece);
        output->position += piece.length;
    }
}

static bool only_formats(struct delta components)
{
    for (size_t i = 0; i < components.count; i++)
        if (components.items[i].kind != RETAIN)
            return false;
    return true;
}

/* Emits the change, or its equal, unless it is refused. `touched` is the first run it touches. */
static bool pass_change(struct output *output, const struct trial *trial,
                        const struct change *change, struct runs all, struct run *touched)
{
    if (adds_rows_after_last(trial, touched)) {
        emit_unchanged(output, change);
        return true;
    }
    struct runs runs = find_affected(trial, all, touched);
    if (!place_all(trial, runs))
        return false;
    runs = trim_unaffected(trial, runs);
    struct range span = rewritten_span(trial, runs);
    if (span.start < trial->free.start || span.end > trial->free.end)
        return false;

    if (touched->range.start == trial->changed.end &&
        touched->new_start == shifted(trial, touched->range.start))
        emit_unchanged(output, change);
    else if (only_formats(change->components))
        emit_formats(output, change, runs);
    else
        emit_around(output, trial, runs, span);
    return true;
}

static void add_run(struct runs *runs, struct run run, struct range near)
{
    if (run.range.start >= run.range.end || run.range.end < near.start ||
        run.range.start > near.end)
        return;
    struct run *last = runs->end > runs->first ? runs->end - 1 : NULL;
    if (last && run.range.start < last->range.end) {
        last->range.end = MAX(last->range.end, run.range.end);
        last->is_sealed |= run.is_sealed;
    } else {
        *runs->end++ = run;
    }
}

/* Collects the runs near enough to the op to matter. */
static struct runs collect_runs(struct arena *arena, const struct document *document,
                                const struct session *author, struct delta op)
{
    struct range near = {SIZE_MAX, 0};
    for (struct change change = {0}; delta_next_change(op, true, &change);) {
        size_t reach = REACH_UNITS + change.old_length + change.new_length;
        near.start = MIN(near.start, change.position - MIN(change.position, reach));
        near.end = change.position + change.old_length + reach;
    }
    /* In strict mode the runs are the gaps between locks, and a far lock can bound one. */
    struct lock_span locks = locks_near(
        document, document->is_strict ? (struct range){0}
                                      : (struct range){near.start - !!near.start, near.end + 1});
    struct run *first = arena_allocate(arena, (locks.count + 1) * sizeof *first);
    struct runs runs = {first, first};
    struct run gap = {.is_sealed = true};
    VECTOR_EACH (lock, locks) {
        const struct extent *extent = &(*lock)->extent;
        if (!document->is_strict && (*lock)->session != author) {
            add_run(&runs,
                    (struct run){extent->range, (*lock)->session, .is_sealed = extent->is_whole},
                    near);
        } else if (document->is_strict && (*lock)->session == author) {
            gap.range.end = extent->range.start;
            add_run(&runs, gap, near);
            gap.range.start = MAX(gap.range.start, extent->range.end);
        }
    }
    gap.range.end = rope_length(&document->rope) + 1;
    if (document->is_strict)
        add_run(&runs, gap, near);
    return runs;
}

/* In strict mode, somebody else may hold the rows too, which is the more useful thing to say. */
static const struct session *holder_of(const struct run *run, const struct document *document,
                                       const struct session *author, struct range changed)
{
    struct extent wanted = {.range = {changed.start, MAX(changed.end, changed.start + 1)}};
    const struct lock *lock = run->holder ? NULL : lock_find_obstacle(document, author, &wanted, 0);
    return lock ? lock->session : run->holder;
}

static void add_conflicts(struct lock_conflict *conflict, const struct document *document,
                          const struct session *author, struct range changed, struct runs runs)
{
    for (const struct run *run = runs.first;
         run == runs.first || (run < runs.end && run->range.start < changed.end); run++)
        if (conflict->row_count < CONFLICT_MAX_ROWS)
            conflict_add(conflict, holder_of(run, document, author, changed),
                         &(struct extent){.range = run->range}, &document->rope, changed);
}

struct delta lock_filter(struct arena *arena, const struct document *document,
                         const struct session *author, struct delta op, struct amendment *amendment)
{
    amendment->conflict.holder = amendment->conflict.path = NO_BYTES;
    amendment->conflict.row_count = 0;
    if (!document->locks.count && !document->is_strict)
        return op;
    struct runs all = collect_runs(arena, document, author, op), ahead = all;
    if (all.first == all.end)
        return op;

    struct output output = {.op.arena = arena}, fixup = {.op.arena = arena};
    size_t free_start = 0;
    struct change change = {0}, next = {0};
    for (bool more = delta_next_change(op, true, &next); more;) {
        change = next;
        more = delta_next_change(op, true, &next);
        struct range changed = {change.position, change.position + change.old_length};
        struct trial trial = {.old = &document->rope,
                              .changed = changed,
                              .new_length = change.new_length,
                              .free = {free_start, more ? next.position : SIZE_MAX}};
        struct run *run = first_ending_after(&ahead, changed.start);
        bool passed = !run || run->range.start > changed.end;
        if (passed) {
            emit_unchanged(&output, &change);
        } else {
            build_replacement(arena, &trial, change.components);
            passed = pass_change(&output, &trial, &change, all, run);
            chunk_tree_free(&trial.replacement.tree);
        }
        if (!passed) {
            add_conflicts(&amendment->conflict, document, author, changed, ahead);
            skip_to(&fixup, change.new_position);
            rich_text_invert(&fixup.op, change.components, &document->rope, change.position);
            fixup.position += change.new_length;
        }
        /* Changes are judged alone, so the next may not rely on a newline that this one removes or
         * types after. Keeping one unit between them sees to that. */
        free_start = MAX(changed.end + 1, output.position);
    }
    amendment->fixup = delta_finish(&fixup.op);
    amendment->attempted = op;
    return delta_finish(&output.op);
}

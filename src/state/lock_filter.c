#include "state/lock_filter.h"

#include "ot/attributes.h"
#include "ot/rich_text.h"

/* How far from a change we look for the run in its result. Editors that send a diff place a change
 * anywhere in a stretch of repeated text, but not further off than this in practice. */
#define REACH_UNITS 4096

/* Other sessions' locks, with overlapping ones joined. */
struct run {
    struct range range;
    const struct session *holder;
    size_t new_start; /* in the result of the change being judged */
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

static bool find_in_result(const struct trial *trial, struct run *run, size_t lowest_start)
{
    size_t start = run->range.start;
    bool can_move = shifted(trial, start) >= lowest_start && moved(trial, run->range);
    bool prefer_move = start >= trial->changed.start || shifted(trial, start) == start;
    if (!(can_move && prefer_move) && start >= lowest_start && stayed(trial, run->range)) {
        run->new_start = start;
        return true;
    }
    run->new_start = shifted(trial, start);
    return can_move;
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
    return trial->changed.start == length && run->range.start < length &&
           !starts_row(trial, length) && read_at(&trial->replacement, 0, 1, &first) &&
           component_newlines(&first);
}

/* Looks for each run that the change can affect. Returns how many there are, with the text that a
 * rewrite has to cover in `*span`, or 0 if one of them does not survive. */
static size_t judge(const struct trial *trial, struct run *runs, size_t count, struct range *span)
{
    size_t judged = 0, lowest_start = 0;
    *span = trial->changed;
    for (; judged < count && runs[judged].range.start <= span->end; judged++) {
        struct run *run = &runs[judged];
        if (!find_in_result(trial, run, lowest_start))
            return 0;
        lowest_start = new_end(run);
        if (run->new_start != run->range.start)
            span->start = MIN(span->start, MIN(run->range.start, run->new_start));
        if (run->new_start != shifted(trial, run->range.start)) {
            size_t lost = trial->changed.end - trial->changed.start;
            size_t end_in_old = lowest_start + lost - MIN(lowest_start + lost, trial->new_length);
            span->end = MAX(span->end, MAX(run->range.end, end_in_old));
        }
    }
    return span->start >= trial->free.start && span->end <= trial->free.end ? judged : 0;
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
static void emit_around(struct output *output, const struct trial *trial, const struct run *runs,
                        size_t count, struct range span)
{
    size_t old = span.start, new = span.start;
    for (const struct run *run = runs; run < runs + count; run++) {
        emit_replacement(output, trial, (struct range){old, run->range.start},
                         (struct range){new, run->new_start});
        old = run->range.end;
        new = new_end(run);
    }
    emit_replacement(output, trial, (struct range){old, span.end},
                     (struct range){new, shifted(trial, span.end)});
}

/* Formats that change nothing in the runs are left out there. */
static void emit_formats(struct output *output, const struct change *change, const struct run *runs,
                         size_t count)
{
    struct delta_reader formats = delta_read(change->components);
    skip_to(output, change->position);
    while (!formats.ended) {
        for (; count && runs->range.end <= output->position; count--)
            runs++;
        bool locked = count && runs->range.start <= output->position;
        size_t edge = !count ? SIZE_MAX : locked ? runs->range.end : runs->range.start;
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

/* Emits the change, or its equal, unless it is refused. `runs` starts at the first one that it
 * touches. */
static bool pass_change(struct output *output, struct trial *trial, const struct change *change,
                        struct run *runs, size_t count)
{
    build_replacement(output->op.arena, trial, change->components);
    struct range span;
    bool appends = adds_rows_after_last(trial, runs);
    size_t judged = appends ? 0 : judge(trial, runs, count, &span);
    if (appends || (judged && runs->range.start == trial->changed.end &&
                    runs->new_start == shifted(trial, runs->range.start)))
        emit_unchanged(output, change);
    else if (judged && only_formats(change->components))
        emit_formats(output, change, runs, judged);
    else if (judged)
        emit_around(output, trial, runs, judged, span);
    chunk_tree_free(&trial->replacement.tree);
    return appends || judged;
}

/* Collects the runs near enough to the op to matter. */
static size_t collect_runs(struct arena *arena, const struct document *document,
                           const struct session *author, struct delta op, struct run **out)
{
    struct range near = {SIZE_MAX, 0};
    for (struct change change = {0}; delta_next_change(op, true, &change);) {
        size_t reach = REACH_UNITS + change.old_length + change.new_length;
        near.start = MIN(near.start, change.position - MIN(change.position, reach));
        near.end = change.position + change.old_length + reach;
    }
    struct run *runs = *out = arena_allocate(arena, document->locks.count * sizeof *runs);
    size_t count = 0;
    VECTOR_EACH (lock, document->locks) {
        struct range range = (*lock)->range;
        if ((*lock)->session == author || range.end < near.start || range.start > near.end)
            continue;
        if (count && range.start < runs[count - 1].range.end)
            runs[count - 1].range.end = MAX(runs[count - 1].range.end, range.end);
        else
            runs[count++] = (struct run){.range = range, .holder = (*lock)->session};
    }
    return count;
}

struct delta lock_filter(struct arena *arena, const struct document *document,
                         const struct session *author, struct delta op, struct amendment *amendment)
{
    amendment->conflict.holder = NO_BYTES;
    amendment->conflict.row_count = 0;
    struct run *runs;
    size_t count = document->locks.count ? collect_runs(arena, document, author, op, &runs) : 0;
    if (!count)
        return op;

    struct output output = {.op.arena = arena}, fixup = {.op.arena = arena};
    size_t free_start = 0;
    struct change change = {0}, next = {0};
    for (bool more = delta_next_change(op, true, &next); more;) {
        change = next;
        more = delta_next_change(op, true, &next);
        struct range changed = {change.position, change.position + change.old_length};
        for (; count && runs->range.end <= changed.start; count--, runs++)
            free_start = MAX(free_start, runs->range.end);

        struct trial trial = {.old = &document->rope,
                              .changed = changed,
                              .new_length = change.new_length,
                              .free = {free_start, more ? next.position : SIZE_MAX}};
        if (!count || runs->range.start > changed.end) {
            emit_unchanged(&output, &change);
        } else if (!pass_change(&output, &trial, &change, runs, count)) {
            for (size_t i = 0; i < count && (!i || runs[i].range.start < changed.end); i++)
                conflict_add(&amendment->conflict, runs[i].holder, runs[i].range, &document->rope,
                             changed);
            skip_to(&fixup, change.new_position);
            rich_text_invert(&fixup.op, change.components, &document->rope, change.position);
            fixup.position += change.new_length;
        }
        free_start = MAX(changed.end, output.position);
    }
    amendment->fixup = delta_finish(&fixup.op);
    amendment->attempted = op;
    return delta_finish(&output.op);
}

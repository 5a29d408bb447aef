#include "state/transactions/footprint.h"

#include "ot/json0/path.h"

/* A change also takes the row at its end, which it may join to the one before. */
static void add_rows(struct footprint *footprint, const struct rope *rope, struct delta op)
{
    size_t length = rope_length(rope);
    for (struct change change = {0}; delta_next_change(op, true, &change);) {
        size_t end = MIN(change.position + change.old_length, length);
        struct range rows = {rope_row_start(rope, rope_row_at(rope, MIN(change.position, end))),
                             rope_row_start(rope, rope_row_at(rope, end) + 1)};
        if (footprint->count && rows.start <= VECTOR_LAST(*footprint).range.end)
            VECTOR_LAST(*footprint).range.end = rows.end;
        else
            footprint->items[footprint->count++] = (struct extent){.range = rows};
        if (footprint->count > FOOTPRINT_MAX_EXTENTS) {
            footprint->items[0].range.end = rows.end;
            footprint->count = 1;
        }
    }
}

static size_t find_cover(struct footprint footprint, const struct component *component)
{
    size_t i = 0;
    while (i < footprint.count && !json0_path_covers(footprint.items[i].path, component))
        i++;
    return i;
}

/* An edit that shifts or replaces what later ones name covers those too, so every path that is left
 * means the same before the op and in the middle of it. */
static void add_paths(struct arena *arena, struct footprint *footprint, const struct rope *rope,
                      struct delta op)
{
    VECTOR_EACH (component, op) {
        if (find_cover(*footprint, component) < footprint->count)
            continue;
        struct bytes path = footprint->count < FOOTPRINT_MAX_EXTENTS
                                ? json0_path_around(arena, rope, component)
                                : NO_BYTES;
        size_t kept = 0;
        VECTOR_EACH (extent, *footprint)
            if (!json0_path_contains(path, extent->path))
                footprint->items[kept++] = *extent;
        footprint->items[kept] = (struct extent){.is_whole = !path.size, .path = path};
        footprint->count = kept + 1;
    }
}

struct footprint footprint_of(struct arena *arena, const struct type *type, const struct rope *rope,
                              const struct edit *edit)
{
    size_t room = MIN(edit->delta.count, FOOTPRINT_MAX_EXTENTS) + 1;
    struct footprint footprint = {arena_allocate(arena, room * sizeof(struct extent)), 0};
    if (edit->kind == EDIT_DELETE)
        footprint.items[footprint.count++] = (struct extent){
            .range.end = type->has_rows ? rope_length(rope) + 1 : 0, .is_whole = true};
    else if (type->has_rows)
        add_rows(&footprint, rope, edit->delta);
    else
        add_paths(arena, &footprint, rope, edit->delta);
    return footprint;
}

static void carry_rows(struct delta_builder *carried, struct delta op, struct footprint before,
                       struct footprint after)
{
    size_t position = 0, reached = 0, run = 0;
    VECTOR_EACH (component, op) {
        size_t passed = component_inserts(component) ? 0 : component->length;
        if (!component_skips(component)) {
            while (run + 1 < before.count && position >= before.items[run].range.end)
                run++;
            size_t place = after.items[run].range.start + position - before.items[run].range.start;
            if (place > reached)
                delta_append(carried, (struct component){.kind = RETAIN,
                                                         .length = (uint32_t)(place - reached)});
            delta_append(carried, *component);
            reached = place + passed;
        }
        position += passed;
    }
}

struct delta footprint_carry(struct arena *arena, struct delta op, struct footprint before,
                             struct footprint after)
{
    struct delta_builder carried = {.arena = arena};
    if (before.count && !extent_is_path(before.items)) {
        carry_rows(&carried, op, before, after);
        return delta_finish(&carried);
    }
    VECTOR_EACH (component, op) {
        size_t i = find_cover(before, component);
        if (i < before.count)
            delta_append(&carried, json0_path_carry(arena, component, before.items[i].path,
                                                    after.items[i].path));
    }
    return delta_finish(&carried);
}

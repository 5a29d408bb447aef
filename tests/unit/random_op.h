/* random_op: ops in any form that a client may send, for the documents of model.h. */
#pragma once

#include <uchar.h>

#include "unit/model.h"

struct op_shape {
    const char16_t *alphabet;
    size_t most_components;
    size_t longest_insert, longest_cover; /* the latter of a delete or a format */
    unsigned format_percent, embed_percent;
    size_t largest_embed_bytes;
};

static inline struct component text_insert(struct bytes text)
{
    return (struct component){INSERT_TEXT, (uint32_t)text_count(text).units, text, NO_BYTES};
}

static inline struct bytes repeated(struct arena *arena, char byte, size_t size)
{
    return (struct bytes){memset(arena_allocate(arena, size), byte, size), size};
}

static inline struct bytes random_text(struct test_case *test, const char16_t *alphabet,
                                       size_t units)
{
    size_t letters = 0;
    while (alphabet[letters])
        letters++;
    struct buffer text = {0};
    while (units--)
        text_add_point(&text, alphabet[below(test, letters)]);
    return buffer_move(&text, &test->arena);
}

static inline struct component random_insert(struct test_case *test, const struct op_shape *shape)
{
    struct component insert = {.kind = INSERT_EMBED, .length = 1};
    /* Nothing looks inside an embed. These are newlines, which must not count as such. */
    if (chance(test, shape->embed_percent))
        insert.content = repeated(&test->arena, '\n', 1 + below(test, shape->largest_embed_bytes));
    else
        insert =
            text_insert(random_text(test, shape->alphabet, 1 + below(test, shape->longest_insert)));
    if (chance(test, shape->format_percent))
        insert.attributes = pack_restyle((struct restyle){below(test, ALL_FORMATS + 1), 0});
    return insert;
}

static inline struct delta random_document(struct test_case *test, const struct op_shape *shape,
                                           size_t runs)
{
    struct delta_builder content = {.arena = &test->arena};
    while (runs--)
        delta_append(&content, random_insert(test, shape));
    return delta_finish(&content);
}

static inline struct delta random_op(struct test_case *test, const struct op_shape *shape,
                                     size_t length)
{
    struct delta_builder op = {.arena = &test->arena};
    for (size_t count = 1 + below(test, shape->most_components); count; count--) {
        size_t skipped = !op.count ? below(test, length + 1)
                         : chance(test, 50)
                             ? 0
                             : below(test, (chance(test, 50) ? MIN(length, 3) : length) + 1);
        if (skipped)
            delta_append(&op, (struct component){.kind = RETAIN, .length = (uint32_t)skipped});
        length -= skipped;
        if (!length || chance(test, 50)) {
            delta_append(&op, random_insert(test, shape));
            continue;
        }
        struct component cover = {
            .kind = chance(test, shape->format_percent) ? RETAIN : DELETE,
            .length = (uint32_t)(1 + below(test, MIN(length, shape->longest_cover)))};
        if (cover.kind == RETAIN) {
            unsigned named = 1 + below(test, ALL_FORMATS),
                     added = named & below(test, ALL_FORMATS + 1);
            cover.attributes = pack_restyle((struct restyle){added, named & ~added});
        }
        delta_append(&op, cover);
        length -= cover.length;
    }
    return delta_finish(&op);
}

/* Replaces `deleted` units at `position` with plain `text`. */
static inline struct delta splice(struct arena *arena, size_t position, size_t deleted,
                                  struct bytes text)
{
    struct delta_builder op = {.arena = arena};
    delta_push_skip(&op, position);
    delta_push(&op, text_insert(text));
    delta_push_delete(&op, deleted);
    return delta_finish(&op);
}

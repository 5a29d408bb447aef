#include "ot/rich_text.h"

#include "base/text.h"

static size_t common_prefix_size(const struct rope *rope, struct bytes text)
{
    struct rope_cursor cursor = rope_seek(rope, 0);
    struct component piece;
    size_t size = 0;
    while (rope_take(&cursor, SIZE_MAX, &piece)) {
        struct bytes old = component_text(&piece);
        for (size_t i = 0; i < old.size; i++, size++)
            if (size == text.size || text.data[size] != old.data[i])
                return size;
    }
    return size;
}

static size_t common_suffix_size(const struct rope *rope, struct bytes text)
{
    struct measure before;
    size_t size = 0;
    struct chunk_node *node =
        chunk_tree_find(&rope->tree, IN_UNITS, rope_length(rope) - 1, &before);
    for (; node; node = chunk_tree_previous(node)) {
        for (size_t run = node->chunk->run_count; run-- > 0;) {
            struct bytes old = component_text(&node->chunk->runs[run]);
            for (size_t i = old.size; i-- > 0; size++)
                if (size == text.size || text.data[text.size - 1 - size] != old.data[i])
                    return size;
        }
    }
    return size;
}

/* Whether a cut at `offset` would fall inside a unit or a surrogate pair. */
static bool splits_character(struct bytes text, size_t offset)
{
    uint32_t unit;
    return offset < text.size &&
           (!text_decode(bytes_from(text, offset), &unit) || unit_is_low_surrogate(unit));
}

struct delta rich_text_replace(struct arena *arena, const struct rope *rope, struct bytes text)
{
    size_t prefix = common_prefix_size(rope, text);
    while (prefix && splits_character(text, prefix))
        prefix--;
    size_t prefix_units = text_count((struct bytes){text.data, prefix}).units;
    size_t old_units = rope_length(rope) - prefix_units;

    struct bytes rest = bytes_from(text, prefix);
    size_t rest_units = text_count(rest).units;
    /* The suffix may not reach into the prefix of the old text either. */
    size_t lowest = text_prefix(rest, rest_units, rest_units - MIN(rest_units, old_units)).size;
    size_t cut = rest.size - common_suffix_size(rope, bytes_from(rest, lowest));
    while (splits_character(rest, cut))
        cut++;

    struct bytes inserted = {rest.data, cut};
    size_t inserted_units = text_count(inserted).units;
    struct delta_builder op = {.arena = arena};
    delta_push_skip(&op, prefix_units);
    delta_push(&op, (struct component){INSERT_TEXT, (uint32_t)inserted_units, inserted, NO_BYTES});
    delta_push_delete(&op, old_units - (rest_units - inserted_units));
    return delta_finish(&op);
}

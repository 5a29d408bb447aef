/* json0 ops, given as [document, op, concurrent op, copies of the document]. An op is written as it
 * was read. A check leaves no trace, and what it passes applies within the limits. The document
 * stays well formed, and a diff brings back the first one. The input is also tried as a stored op.
 */
#include "fuzz/fuzz.h"
#include "fuzz/values.h"
#include "ot/delta_codec.h"
#include "ot/json0/path.h"
#include "ot/json0/tree.h"
#include "ot/type.h"
#include "unit/rope_image.h"

/* Enough for a tree of several chunks. */
#define MAX_COPIED_BYTES 6000

static const struct content_limits limits = {.size_bytes = MAX_COPIED_BYTES + 500, .depth = 12},
                                   no_limits = {.size_bytes = SIZE_MAX, .depth = VALUE_MAX_DEPTH};

static struct bytes packed_of(struct arena *arena, struct delta delta)
{
    struct buffer packed = {0};
    delta_pack(&packed, delta);
    return buffer_move(&packed, arena);
}

static value written_op(struct arena *arena, struct delta op)
{
    struct buffer text = {0};
    json0_type.write_op(&(struct json){.out = &text}, op);
    return value_of_json(arena, buffer_move(&text, arena));
}

static void check_codec(struct arena *arena, struct delta op)
{
    struct delta again;
    struct error error;
    value written = written_op(arena, op);
    ASSERT(json0_type.parse_op(arena, &written, &again, &error));
    ASSERT(bytes_equal(packed_of(arena, again), packed_of(arena, op)));
}

/* Read and written, it is the same, and makes the same tokens again. */
static value checked_content(struct arena *arena, const struct rope *rope)
{
    struct delta_builder runs = {.arena = arena}, joined = {.arena = arena};
    struct rope_cursor cursor = rope_seek(rope, 0);
    for (struct component run; rope_take(&cursor, SIZE_MAX, &run);) {
        delta_append(&runs, run);
        delta_push(&joined, run);
    }
    struct buffer text = {0};
    type_write_content(&json0_type, &(struct json){.out = &text}, delta_finish(&runs));
    value written = value_of_json(arena, buffer_move(&text, arena));
    ASSERT(
        bytes_equal(canonical_of(arena, written), canonical_of(arena, json0_read(arena, rope, 0))));

    struct delta again;
    struct error error;
    ASSERT(json0_type.parse_content(arena, &written, &again, &error));
    ASSERT(components_equal(again.items, joined.items));
    return written;
}

static bool commit(struct arena *arena, struct rope *rope, struct delta *op,
                   const struct content_limits *within)
{
    struct error error;
    struct bytes image = rope_image(arena, rope);
    size_t allowed = MAX(within->size_bytes, rope_measure(rope).size_bytes);
    bool valid = json0_type.check(arena, rope, op, within, &error);
    ASSERT(bytes_equal(rope_image(arena, rope), image));
    if (!valid)
        return false;
    ASSERT(json0_type.apply(rope, *op, &(uint64_t){1}, arena));
    ASSERT(rope_measure(rope).size_bytes <= allowed);
    check_codec(arena, *op);
    checked_content(arena, rope);
    return true;
}

/* With copies, the document is a list of them. */
static value repeat(struct arena *arena, value document, uint64_t copies)
{
    copies = MIN(copies, MAX_COPIED_BYTES / (1 + 3 * canonical_of(arena, document).size));
    value *items = arena_allocate(arena, copies * sizeof *items);
    for (size_t i = 0; i < copies; i++)
        items[i] = document;
    return copies ? (value){MSGPACK_OBJECT_ARRAY, .via.array = {(uint32_t)copies, items}}
                  : document;
}

/* Only what reads it is tried: a peer is trusted with the tokens inside. */
static void try_as_stored(struct arena *arena, struct bytes input)
{
    struct component component = {INSERT_EMBED, 1, input, NO_BYTES};
    struct bytes path = BYTES("\x00\xa1"
                              "a");
    json0_path_covers(path, &component);
    json0_path_follow(arena, &path, &component);
}

void fuzz_one(struct arena *arena, struct bytes input)
{
    value parsed;
    struct error error;
    struct delta content, op, other;
    try_as_stored(arena, input);
    if (!json_parse(arena, input, 64, &parsed, &error))
        return;
    struct fields fields = fields_of(&parsed);
    const value *data = fields_value(&fields);
    if (!json0_type.parse_op(arena, fields_value(&fields), &op, &error) ||
        !json0_type.parse_op(arena, fields_value(&fields), &other, &error))
        return;
    check_codec(arena, op);

    struct rope rope = {0};
    value document = repeat(arena, *data, fields_uint(&fields));
    ASSERT(json0_type.parse_content(arena, &document, &content, &error));
    rope_apply(&rope, content, &(uint64_t){1}, arena);
    if (!commit(arena, &rope, &other, &limits) ||
        json0_type.transform(arena, &op, other, &(size_t){16 * MIB}, &error))
        commit(arena, &rope, &op, &limits);

    struct delta restore = json0_type.diff(arena, &rope, content);
    ASSERT(commit(arena, &rope, &restore, &no_limits));
    ASSERT(bytes_equal(canonical_of(arena, checked_content(arena, &rope)),
                       canonical_of(arena, document)));
    chunk_tree_free(&rope.tree);
}

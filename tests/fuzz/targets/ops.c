/* Ops, given as [document, op, concurrent op, copies of the document]: both codecs give them back
 * the same, and apply, invert, transform and compose agree with an array of units. If the
 * document is a string, they are ops of both plain text types. */
#include "fuzz/fuzz.h"
#include "fuzz/values.h"
#include "ot/delta_codec.h"
#include "ot/rich_text.h"

/* Enough for a tree of several chunks. */
#define MAX_UNITS 6000

/* Unlike the model of the unit tests, this takes any attributes. */
struct units {
    struct component *items;
    size_t count;
};

/* A null counts as absent: an insert keeps one, as in the npm package, but a format drops it. */
static struct bytes restyle(struct arena *arena, struct bytes old, struct bytes changes)
{
    VECTOR(msgpack_object_kv) members = {0};
    const struct bytes layers[] = {old, changes};
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        value map = layers[i].size ? value_of_packed(arena, layers[i]) : (value){0};
        for (size_t j = 0; layers[i].size && j < map.via.map.size; j++) {
            msgpack_object_kv member = map.via.map.ptr[j];
            for (size_t k = members.count; k-- > 0;)
                if (msgpack_object_equal(members.items[k].key, member.key))
                    VECTOR_REMOVE(members, k, 1);
            if (!value_is_null(&member.val))
                VECTOR_PUSH(members, member);
        }
    }
    value map = {MSGPACK_OBJECT_MAP, .via.map = {(uint32_t)members.count, members.items}};
    struct bytes packed = members.count ? canonical_of(arena, map) : NO_BYTES;
    VECTOR_FREE(members);
    return packed;
}

static size_t inserted_units(struct delta op)
{
    size_t count = 0;
    for (size_t i = 0; i < op.count; i++)
        count += component_inserts(&op.items[i]) ? op.items[i].length : 0;
    return count;
}

/* False if the op changes anything past the end. */
static bool units_apply(struct arena *arena, struct units *units, struct delta op)
{
    struct units old = *units;
    size_t position = 0;
    *units = (struct units){
        arena_allocate(arena, (old.count + inserted_units(op)) * sizeof *old.items), 0};
    for (size_t i = 0; i < op.count; i++) {
        struct component step = op.items[i];
        size_t end = position + (component_inserts(&step) ? 0 : step.length);
        if (end > old.count && !component_skips(&step))
            return false;
        if (component_inserts(&step))
            step.attributes = restyle(arena, NO_BYTES, step.attributes);
        while (component_inserts(&step) && step.length)
            units->items[units->count++] = component_take(&step, 1);
        for (; step.kind == RETAIN && position < MIN(end, old.count); position++) {
            struct component *unit = &units->items[units->count++];
            *unit = old.items[position];
            if (!step.attributes.size)
                continue;
            bool is_like_previous =
                position > end - step.length &&
                bytes_equal(unit->attributes, old.items[position - 1].attributes);
            unit->attributes = is_like_previous ? unit[-1].attributes
                                                : restyle(arena, unit->attributes, step.attributes);
        }
        position = end;
    }
    while (position < old.count)
        units->items[units->count++] = old.items[position++];
    return true;
}

static void check_rope(struct arena *arena, const struct rope *rope, struct units expected)
{
    struct rope_cursor cursor = rope_seek(rope, 0);
    size_t position = 0, row = 0;
    ASSERT(rope_length(rope) == expected.count);
    for (struct component run; rope_take(&cursor, SIZE_MAX, &run);) {
        run.attributes = restyle(arena, NO_BYTES, run.attributes);
        while (run.length) {
            struct component unit = component_take(&run, 1);
            ASSERT(components_equal(&unit, &expected.items[position++]));
            if (component_newlines(&unit))
                ASSERT(rope_row_start(rope, ++row) == position);
        }
    }
    ASSERT(position == expected.count);
}

static void apply(struct arena *arena, struct rope *rope, struct delta op)
{
    ASSERT(rope_fits(rope, op));
    rope_apply(rope, op, &(uint64_t){1}, arena);
}

static void check_outcome(struct arena *arena, struct delta document, struct delta first,
                          struct delta second, struct units expected)
{
    struct rope rope = {0};
    apply(arena, &rope, document);
    apply(arena, &rope, first);
    apply(arena, &rope, second);
    check_rope(arena, &rope, expected);
    chunk_tree_free(&rope.tree);
}

static struct bytes packed_of(struct arena *arena, struct delta delta)
{
    struct buffer packed = {0};
    delta_pack(&packed, delta);
    return buffer_move(&packed, arena);
}

static void check_codecs(struct arena *arena, struct delta delta)
{
    struct bytes packed = packed_of(arena, delta);
    struct buffer text = {0};
    struct error error;
    ASSERT(delta_unpack(arena, packed, &delta));
    delta_write_json(&(struct json){.out = &text}, delta);
    value parsed = value_of_json(arena, buffer_move(&text, arena));
    ASSERT(delta_parse_op(arena, &parsed, &delta, &error));
    ASSERT(bytes_equal(packed_of(arena, delta), packed));
}

/* False if the op does not fit. */
static bool check_alone(struct arena *arena, struct delta document, struct units before,
                        struct delta op)
{
    struct rope rope = {0};
    struct units after = before;
    check_codecs(arena, op);
    apply(arena, &rope, document);
    bool fits = units_apply(arena, &after, op);
    ASSERT(fits == rope_fits(&rope, op));
    if (fits) {
        struct delta_builder inverse = {.arena = arena};
        rich_text_invert(&inverse, op, &rope, 0);
        check_outcome(arena, document, op, (struct delta){0}, after);
        check_outcome(arena, document, op, delta_finish(&inverse), before);
    }
    chunk_tree_free(&rope.tree);
    return fits;
}

static void check_together(struct arena *arena, struct delta document, struct units units,
                           struct delta a, struct delta b)
{
    struct delta a_after_b = a, b_after_a = b;
    ASSERT(rich_text_transform(arena, &b_after_a, a, OTHER_WINS, &(size_t){SIZE_MAX}));
    ASSERT(rich_text_transform(arena, &a_after_b, b, OP_WINS, &(size_t){SIZE_MAX}));
    ASSERT(units_apply(arena, &units, a) && units_apply(arena, &units, b_after_a));
    check_outcome(arena, document, b, a_after_b, units);
    check_outcome(arena, document, rich_text_compose(arena, a, b_after_a), (struct delta){0},
                  units);
}

static struct delta repeat(struct arena *arena, struct delta document, uint64_t copies)
{
    struct delta_builder builder = {.arena = arena};
    copies = MIN(copies, MAX_UNITS / (1 + packed_of(arena, document).size));
    for (size_t i = 0; i < MAX(copies, 1) * document.count; i++)
        delta_append(&builder, document.items[i % document.count]);
    return delta_finish(&builder);
}

static bool passes(struct arena *arena, const struct type *type, struct rope *rope,
                   struct delta *op)
{
    struct error error;
    return type->check(
        arena, rope, op,
        &(struct content_limits){.size_bytes = SIZE_MAX / 2, .depth = VALUE_MAX_DEPTH}, &error);
}

/* The op must pass the check, and what that makes of it must read back the same. */
static void apply_as(struct arena *arena, const struct type *type, struct rope *rope,
                     struct units *units, struct delta op)
{
    struct buffer text = {0};
    struct delta read;
    struct error error;
    ASSERT(passes(arena, type, rope, &op));
    type->write_op(&(struct json){.out = &text}, op);
    value written = value_of_json(arena, buffer_move(&text, arena));
    ASSERT(type->parse_op(arena, &written, &read, &error));
    ASSERT(units_apply(arena, units, read) && type->apply(rope, op, &(uint64_t){1}, arena));
    check_rope(arena, rope, *units);
}

/* Commits both ops as a leader would, and then restores the document. */
static void check_as(struct arena *arena, const struct type *type, struct fields fields)
{
    struct delta document, a, b;
    struct error error;
    if (!type->parse_content(arena, fields_value(&fields), &document, &error) ||
        !type->parse_op(arena, fields_value(&fields), &a, &error) ||
        !type->parse_op(arena, fields_value(&fields), &b, &error))
        return;
    struct rope rope = {0};
    struct units first = {0};
    document = repeat(arena, document, fields_uint(&fields));
    apply(arena, &rope, document);
    ASSERT(units_apply(arena, &first, document));
    struct units units = first;
    if (passes(arena, type, &rope, &a) && passes(arena, type, &rope, &b)) {
        apply_as(arena, type, &rope, &units, a);
        ASSERT(type->transform(arena, &b, a, &(size_t){SIZE_MAX}, &error));
        apply_as(arena, type, &rope, &units, b);
        apply_as(arena, type, &rope, &units, type->diff(arena, &rope, document));
        check_rope(arena, &rope, first);
    }
    chunk_tree_free(&rope.tree);
}

void fuzz_one(struct arena *arena, struct bytes input)
{
    value parsed;
    struct error error;
    struct delta document, a, b;
    if (!json_parse(arena, input, VALUE_MAX_DEPTH, &parsed, &error))
        return;
    struct fields fields = fields_of(&parsed);
    if (fields.left && value_is(fields.next, MSGPACK_OBJECT_STR)) {
        check_as(arena, &text_type, fields);
        check_as(arena, &text_unicode_type, fields);
        return;
    }
    check_as(arena, &rich_text_type, fields);
    if (!delta_parse_document(arena, fields_value(&fields), &document, &error) ||
        !delta_parse_op(arena, fields_value(&fields), &a, &error) ||
        !delta_parse_op(arena, fields_value(&fields), &b, &error)) {
        ASSERT(error.code == ERR_OT_OP_BADLY_FORMED);
        return;
    }
    check_codecs(arena, document);
    document = repeat(arena, document, fields_uint(&fields));
    struct units units = {0};
    ASSERT(units_apply(arena, &units, document));
    if (check_alone(arena, document, units, a) && check_alone(arena, document, units, b))
        check_together(arena, document, units, a, b);
}

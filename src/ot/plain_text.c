/* The types of npm's ot-text 1.0 and ot-text-unicode 4.0: rich text without formats or embeds.
 *
 * text-unicode counts code points. So its text is held as UTF-8, where a pair of surrogates is one
 * sequence, and everything that counts units then counts code points. */
#include "base/surrogates.h"
#include "base/text.h"
#include "ot/rich_text.h"

#define BADLY_FORMED(error, ...) FAIL(error, ERR_OT_OP_BADLY_FORMED, __VA_ARGS__)

static bool parse_text(struct arena *arena, const value *string, bool in_points,
                       struct component *out, struct error *error)
{
    out->content = value_bytes(string);
    bool found_lone = false;
    if (in_points) {
        out->content = arena_clone(arena, out->content);
        out->content.size =
            surrogates_merge((char *)out->content.data, out->content.size, &found_lone);
    }
    out->length = (uint32_t)text_count(out->content).units;
    return !found_lone || BADLY_FORMED(error, "text-unicode cannot hold a lone surrogate");
}

static bool parse_component(struct arena *arena, const value *item, bool in_points,
                            struct component *out, struct error *error)
{
    const value *deleted = value_get(item, "d"), *amount = deleted ? deleted : item;
    bool is_text = amount->type == MSGPACK_OBJECT_STR && (!deleted || in_points);
    *out = (struct component){.kind = deleted ? DELETE : is_text ? INSERT_TEXT : RETAIN};
    if (is_text)
        return parse_text(arena, amount, in_points, out, error) &&
               (out->length || BADLY_FORMED(error, "the text of a component must not be empty"));
    if (!value_is_count(amount) || !amount->via.u64 || amount->via.u64 > DELTA_MAX_UNITS)
        return BADLY_FORMED(error,
                            "a component must be a string, or n or {d:n} with a whole number from "
                            "1 to %u",
                            DELTA_MAX_UNITS);
    out->length = (uint32_t)amount->via.u64;
    return true;
}

static bool parse_op(struct arena *arena, const value *op, bool in_points, struct delta *out,
                     struct error *error)
{
    if (!value_is(op, MSGPACK_OBJECT_ARRAY))
        return BADLY_FORMED(error, "a text op must be an array of components");
    size_t count = op->via.array.size, units = 0;
    struct component *items = arena_allocate(arena, count * sizeof *items);
    for (size_t i = 0; i < count; i++) {
        if (!parse_component(arena, &op->via.array.ptr[i], in_points, &items[i], error))
            return false;
        if (items[i].kind == RETAIN && (i + 1 == count || (i && items[i - 1].kind == RETAIN)))
            return BADLY_FORMED(error, "a skip must be followed by an insert or a delete");
        units += items[i].length;
    }
    *out = (struct delta){items, count};
    return units <= DELTA_MAX_UNITS ||
           BADLY_FORMED(error, "the op spans more than %u units", DELTA_MAX_UNITS);
}

static bool parse_content(struct arena *arena, const value *data, bool in_points, struct delta *out,
                          struct error *error)
{
    if (!value_is_null(data) && data->type != MSGPACK_OBJECT_STR)
        return BADLY_FORMED(error, "the data of a text document must be a string");
    struct component *insert = arena_allocate(arena, sizeof *insert);
    *insert = (struct component){.kind = INSERT_TEXT};
    *out = (struct delta){insert, value_bytes(data).size > 0};
    return parse_text(arena, data, in_points, insert, error);
}

static bool parse_op_in_units(struct arena *arena, const value *op, struct delta *out,
                              struct error *error)
{
    return parse_op(arena, op, false, out, error);
}

static bool parse_op_in_points(struct arena *arena, const value *op, struct delta *out,
                               struct error *error)
{
    return parse_op(arena, op, true, out, error);
}

static bool parse_content_in_units(struct arena *arena, const value *data, struct delta *out,
                                   struct error *error)
{
    return parse_content(arena, data, false, out, error);
}

static bool parse_content_in_points(struct arena *arena, const value *data, struct delta *out,
                                    struct error *error)
{
    return parse_content(arena, data, true, out, error);
}

static void write_op(struct json *json, struct delta op)
{
    json_open(json, '[');
    for (const struct component *item = op.items; item < op.items + op.count; item++) {
        if (item->kind == DELETE) {
            json_open(json, '{');
            JSON_KEY(json, "d");
        }
        if (item->content.size)
            json_string(json, item->content);
        else
            json_uint(json, item->length);
        if (item->kind == DELETE)
            json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_run(struct content_writer *writer, struct json *json, const struct component *run)
{
    if (!writer->started)
        json_open(json, '"');
    writer->started = true;
    if (run)
        json_string_piece(json, run->content);
    else
        json_close(json, '"');
}

static bool transform(struct arena *arena, struct delta *op, struct delta committed,
                      size_t *work_left, struct error *error)
{
    return rich_text_transform(arena, op, committed, OP_WINS_AS_PLAIN_TEXT, work_left) ||
           type_refuse_work(error);
}

/* A delete past the end stops there. A skip past it is left to be refused. */
static struct delta clamp_deletes(struct arena *arena, struct delta op, size_t length)
{
    struct delta_builder clamped = {.arena = arena, .keeps_order = true};
    size_t position = 0;
    for (size_t i = 0; i < op.count; i++) {
        struct component item = op.items[i];
        if (item.kind == DELETE && position <= length)
            item = component_take(&item, (uint32_t)MIN(item.length, length - position));
        position += component_inserts(&item) ? 0 : item.length;
        delta_push(&clamped, item);
    }
    return delta_finish(&clamped);
}

static bool check(struct arena *arena, struct rope *rope, struct delta *op,
                  const struct content_limits *limits, struct error *error)
{
    if (!rope_fits(rope, *op))
        *op = clamp_deletes(arena, *op, rope_length(rope));
    return rich_text_check(arena, rope, op, limits, error);
}

#define SHARED_PARTS                                                                        \
    .has_rows = true, .write_op = write_op, .write_run = write_run, .transform = transform, \
    .check = check, .apply = rich_text_apply, .diff = rich_text_diff

const struct type text_type = {
    .id = TYPE_TEXT,
    .name = "text",
    .uri = TYPE_URI("textv1"),
    .parse_op = parse_op_in_units,
    .parse_content = parse_content_in_units,
    SHARED_PARTS,
};

const struct type text_unicode_type = {
    .id = TYPE_TEXT_UNICODE,
    .name = "text-unicode",
    .uri = TYPE_URI("text-unicode"),
    .parse_op = parse_op_in_points,
    .parse_content = parse_content_in_points,
    SHARED_PARTS,
};

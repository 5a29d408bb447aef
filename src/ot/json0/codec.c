#include "ot/json0/codec.h"

#include "ot/delta_codec.h"
#include "ot/json0/edit.h"

#define BADLY_FORMED(error, ...) FAIL(error, ERR_OT_OP_BADLY_FORMED, __VA_ARGS__)
#define NOT_APPLIED(error, ...) FAIL(error, ERR_OT_OP_NOT_APPLIED, __VA_ARGS__)

/* For texts, the package takes null for absent. */
static const value *get_text(const value *item, const char *key)
{
    const value *text = value_get(item, key);
    return value_is_null(text) ? NULL : text;
}

static bool is_count(struct step step)
{
    return step.kind == STEP_NUMBER && step.number >= 0;
}

/* The offset is in `edit->last` already. */
static bool parse_string_edit(const value *inserted, const value *deleted, struct json0_edit *edit,
                              struct error *error)
{
    const value *text = inserted ? inserted : deleted;
    if ((inserted && deleted) || !value_is(text, MSGPACK_OBJECT_STR))
        return NOT_APPLIED(error, "a string edit needs one string, to insert or to delete");
    if (!is_count(edit->last))
        return NOT_APPLIED(error, "an offset in a string must be a whole number from 0 up");
    edit->action = inserted ? STRING_INSERT : STRING_DELETE;
    edit->operand = value_bytes(text);
    return true;
}

static bool parse_text0(const value *op, struct buffer *packed, struct error *error)
{
    if (op->type != MSGPACK_OBJECT_ARRAY)
        return BADLY_FORMED(error, "a text0 op must be an array");
    for (size_t i = 0; i < op->via.array.size; i++) {
        const value *item = &op->via.array.ptr[i];
        struct json0_edit edit = {.last = step_of_value(value_get(item, "p"))};
        if (!parse_string_edit(get_text(item, "i"), get_text(item, "d"), &edit, error))
            return false;
        json0_edit_pack(packed, &edit);
    }
    return true;
}

static bool parse_subtype(struct arena *arena, const value *name, const value *op,
                          struct json0_edit *edit, struct error *error)
{
    bool is_text0 = bytes_equal(value_bytes(name), BYTES("text0"));
    if (!op || !(is_text0 || bytes_equal(value_bytes(name), BYTES("rich-text"))))
        return NOT_APPLIED(error, "t must be text0 or rich-text, with its op in o");
    edit->action = is_text0 ? SUBTYPE_TEXT0 : SUBTYPE_RICH_TEXT;
    struct buffer packed = {0};
    struct delta delta;
    bool valid =
        is_text0 ? parse_text0(op, &packed, error) : delta_parse_op(arena, op, &delta, error);
    if (valid && !is_text0)
        delta_pack(&packed, delta);
    edit->operand = buffer_move(&packed, arena);
    return valid;
}

/* With `has_last`, the last step goes to `edit->last`. */
static bool parse_path(struct arena *arena, const value *path, bool has_last,
                       struct json0_edit *edit, struct error *error)
{
    struct buffer parent = {0};
    bool valid = true;
    for (size_t i = 0; valid && i < path->via.array.size; i++) {
        struct step step = step_of_value(&path->via.array.ptr[i]);
        if (!step.kind)
            valid = BADLY_FORMED(error, "a path can hold only strings and whole numbers");
        else if (name_is_reserved(step.key))
            valid = NOT_APPLIED(error, "%.*s cannot be in a path", BYTES_ARGS(step.key));
        else if (has_last && i + 1 == path->via.array.size)
            edit->last = step;
        else
            step_pack(&parent, step);
    }
    edit->parent = buffer_move(&parent, arena);
    return valid;
}

static bool parse_move(const value *target, struct json0_edit *edit, struct error *error)
{
    struct step to = step_of_value(target);
    edit->action = LIST_MOVE;
    edit->number = to.number;
    return is_count(to) || NOT_APPLIED(error, "lm must be a whole number from 0 up");
}

static bool parse_edit(struct arena *arena, const value *item, struct json0_edit *edit,
                       struct error *error)
{
    const value *path = value_get(item, "p"), *si = get_text(item, "si"),
                *sd = get_text(item, "sd"), *subtype = get_text(item, "t"),
                *na = value_get(item, "na"), *li = value_get(item, "li"),
                *ld = value_get(item, "ld"), *lm = value_get(item, "lm"),
                *oi = value_get(item, "oi"), *od = value_get(item, "od");
    if (!value_is(path, MSGPACK_OBJECT_ARRAY))
        return BADLY_FORMED(error, "a component needs a path, as an array in p");
    if (!parse_path(arena, path, !na && !subtype, edit, error))
        return false;
    int instructions = (si || sd) + !!subtype + !!na + (li || ld) + !!lm + (oi || od);
    if (instructions != 1)
        return FAIL(error, instructions ? ERR_OT_OP_BADLY_FORMED : ERR_OT_OP_NOT_APPLIED,
                    "a component needs exactly one instruction");

    if (si || sd)
        return parse_string_edit(si, sd, edit, error);
    if (subtype)
        return parse_subtype(arena, subtype, value_get(item, "o"), edit, error);
    if (na) {
        edit->action = NUMBER_ADD;
        return number_from_value(na, &edit->number) || NOT_APPLIED(error, "na must be a number");
    }
    if (!oi && !od && !edit->last.kind)
        return NOT_APPLIED(error, "the path of li, ld and lm must end in an index");
    if (lm)
        return parse_move(lm, edit, error);
    edit->action = li || ld ? LIST_EDIT : OBJECT_EDIT;
    edit->operand = li || oi ? tokens_of_value(arena, li ? li : oi) : NO_BYTES;
    edit->removed = ld || od ? tokens_of_value(arena, ld ? ld : od) : NO_BYTES;
    return true;
}

bool json0_parse_op(struct arena *arena, const value *op, struct delta *out, struct error *error)
{
    if (!value_is(op, MSGPACK_OBJECT_ARRAY))
        return BADLY_FORMED(error, "a json0 op must be an array");
    struct delta_builder components = {.arena = arena};
    for (size_t i = 0; i < op->via.array.size; i++) {
        struct json0_edit edit = {0};
        if (!parse_edit(arena, &op->via.array.ptr[i], &edit, error))
            return false;
        delta_append(&components, json0_edit_to_component(arena, &edit));
    }
    *out = delta_finish(&components);
    return true;
}

static void write_text0(struct json *json, struct bytes op)
{
    json_open(json, '[');
    for (struct json0_edit edit; json0_edit_take(&op, &edit);) {
        json_open(json, '{');
        JSON_KEY(json, "p");
        step_write(json, edit.last);
        json_key_bytes(json, bytes_of(edit.action == STRING_INSERT ? "i" : "d"));
        json_string(json, edit.operand);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_rich_text(struct json *json, struct bytes op)
{
    struct arena arena;
    struct delta delta;
    arena_init(&arena);
    delta_write_json(json, delta_unpack(&arena, op, &delta) ? delta : (struct delta){0});
    arena_free(&arena);
}

static void write_tokens(struct json *json, const char *key, struct bytes tokens)
{
    if (tokens.size) {
        json_key_bytes(json, bytes_of(key));
        tokens_write(json, tokens);
    }
}

static void write_instruction(struct json *json, const struct json0_edit *edit)
{
    if (edit_is_string(edit)) {
        json_key_bytes(json, bytes_of(edit->action == STRING_INSERT ? "si" : "sd"));
        json_string(json, edit->operand);
    } else if (edit_is_subtype(edit)) {
        bool is_text0 = edit->action == SUBTYPE_TEXT0;
        JSON_STRING(json, "t", bytes_of(is_text0 ? "text0" : "rich-text"));
        JSON_KEY(json, "o");
        (is_text0 ? write_text0 : write_rich_text)(json, edit->operand);
    } else if (edit->action == NUMBER_ADD || edit->action == LIST_MOVE) {
        value number = number_to_value(edit->number);
        json_key_bytes(json, bytes_of(edit->action == NUMBER_ADD ? "na" : "lm"));
        json_value(json, &number);
    } else {
        write_tokens(json, edit->action == LIST_EDIT ? "ld" : "od", edit->removed);
        write_tokens(json, edit->action == LIST_EDIT ? "li" : "oi", edit->operand);
    }
}

void json0_write_op(struct json *json, struct delta op)
{
    json_open(json, '[');
    struct json0_edit edit;
    for (size_t i = 0; i < op.count && json0_edit_of(&op.items[i], &edit); i++) {
        json_open(json, '{');
        JSON_OPEN(json, "p", '[');
        steps_write(json, edit.parent);
        step_write(json, edit.last);
        json_close(json, ']');
        write_instruction(json, &edit);
        json_close(json, '}');
    }
    json_close(json, ']');
}

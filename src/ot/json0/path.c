#include "ot/json0/path.h"

#include "ot/json0/edit.h"

bool json0_path_parse(struct arena *arena, const value *steps, struct bytes *path,
                      struct error *error)
{
    if (!value_is(steps, MSGPACK_OBJECT_ARRAY))
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "a path must be an array");
    struct buffer packed = {0};
    bool valid = true;
    for (size_t i = 0; valid && i < steps->via.array.size; i++) {
        struct step step = step_of_value(&steps->via.array.ptr[i]);
        step_pack(&packed, step);
        if (!step.kind)
            valid = FAIL(error, ERR_MESSAGE_BADLY_FORMED,
                         "a path can hold only strings and whole numbers");
        else if (name_is_reserved(step.key))
            valid = FAIL(error, ERR_MESSAGE_BADLY_FORMED, "%.*s cannot be in a path",
                         BYTES_ARGS(step.key));
        else if (packed.size > JSON0_PATH_MAX_BYTES)
            valid = FAIL(error, ERR_LIMIT_EXCEEDED, "the path is longer than %d bytes",
                         JSON0_PATH_MAX_BYTES);
    }
    *path = buffer_move(&packed, arena);
    return valid;
}

void json0_path_write(struct json *json, struct bytes path)
{
    json_open(json, '[');
    steps_write(json, path);
    json_close(json, ']');
}

bool json0_path_resolve(struct arena *arena, const struct rope *rope, struct bytes *path)
{
    struct scanner scanner = scanner_at(rope, 0, &(size_t){0}), item;
    struct buffer spelled = {0};
    for (struct bytes rest = *path; rest.size;) {
        struct step step = step_take(&rest);
        struct digits digits;
        bool in_list = scanner_peek(&scanner) == OPEN_ARRAY;
        if (!step_into(&scanner, step, &item)) {
            buffer_free(&spelled);
            return false;
        }
        step_pack(&spelled, in_list ? step_of_number(step_to_number(step))
                                    : step_of_key(step_key(step, &digits)));
    }
    *path = buffer_move(&spelled, arena);
    return true;
}

/* Takes steps off both until either ends. False if they part ways before that. */
static bool take_common(struct bytes *a, struct bytes *b)
{
    while (a->size && b->size)
        if (!steps_alike(step_take(a), step_take(b)))
            return false;
    return true;
}

bool json0_path_contains(struct bytes outer, struct bytes inner)
{
    return take_common(&outer, &inner) && !outer.size;
}

static bool shifts_elements(const struct json0_edit *edit)
{
    return edit->action == LIST_MOVE ||
           (edit->action == LIST_EDIT && !(edit->operand.size && edit->removed.size));
}

static bool sets_one_item(const struct json0_edit *edit)
{
    return edit->action == OBJECT_EDIT || (edit->action == LIST_EDIT && !shifts_elements(edit));
}

bool json0_path_covers(struct bytes path, const struct component *component)
{
    struct json0_edit edit;
    if (!json0_edit_of(component, &edit) || !take_common(&path, &edit.parent))
        return false;
    if (!path.size)
        return true;
    return sets_one_item(&edit) && steps_alike(step_take(&path), edit.last) && !path.size;
}

/* Where the element at `index` goes. False if it is deleted. */
static bool follow_index(const struct json0_edit *edit, size_t *index)
{
    size_t at;
    if (!step_index(edit->last, &at))
        return true;
    if (edit->action == LIST_MOVE) {
        size_t to = (size_t)MAX(edit->number, 0), without = *index - (*index > at);
        *index = *index == at ? to : without + (without >= to);
    } else if (edit->operand.size) {
        *index += *index >= at;
    } else if (*index == at) {
        return false;
    } else {
        *index -= *index > at;
    }
    return true;
}

enum json0_fate json0_path_follow(struct arena *arena, struct bytes *path,
                                  const struct component *component)
{
    struct json0_edit edit;
    struct bytes rest = *path;
    if (!json0_edit_of(component, &edit) || !take_common(&rest, &edit.parent))
        return JSON0_UNTOUCHED;
    if (!rest.size)
        return JSON0_CHANGED;
    if (edit_is_root(&edit) || edit.action == SUBTYPE_RICH_TEXT)
        return JSON0_REMOVED;

    struct bytes before = {path->data, path->size - rest.size};
    struct step step = step_take(&rest);
    if (sets_one_item(&edit) && steps_alike(step, edit.last))
        return edit.operand.size && !rest.size ? JSON0_CHANGED : JSON0_REMOVED;
    size_t old_index;
    if (!shifts_elements(&edit) || !step_index(step, &old_index))
        return JSON0_UNTOUCHED;
    size_t index = old_index;
    if (!follow_index(&edit, &index))
        return JSON0_REMOVED;
    if (index != old_index) {
        struct buffer moved = {0};
        buffer_add(&moved, before);
        step_pack(&moved, step_of_number((double)index));
        buffer_add(&moved, rest);
        *path = buffer_move(&moved, arena);
    }
    return JSON0_UNTOUCHED;
}

struct bytes json0_path_around(struct arena *arena, const struct rope *rope,
                               const struct component *component)
{
    struct json0_edit edit;
    if (!json0_edit_of(component, &edit))
        return NO_BYTES;
    struct buffer whole = {0};
    buffer_add(&whole, edit.parent);
    if (sets_one_item(&edit) && edit.last.kind)
        step_pack(&whole, edit.last);
    struct bytes rest = buffer_move(&whole, arena), path = {rest.data, 0};
    struct scanner scanner = scanner_at(rope, 0, &(size_t){0}), item;
    for (size_t size = rest.size; rest.size && step_into(&scanner, step_take(&rest), &item) &&
                                  size - rest.size <= JSON0_PATH_MAX_BYTES;)
        path.size = size - rest.size;
    json0_path_resolve(arena, rope, &path);
    return path;
}

struct component json0_path_carry(struct arena *arena, const struct component *component,
                                  struct bytes from, struct bytes to)
{
    struct json0_edit edit;
    if (bytes_equal(from, to) || !json0_edit_of(component, &edit))
        return *component;
    struct buffer parent = {0};
    while (to.size && edit.parent.size) {
        step_take(&edit.parent);
        step_pack(&parent, step_take(&to));
    }
    if (to.size)
        edit.last = step_take(&to);
    buffer_add(&parent, edit.parent);
    edit.parent = buffer_move(&parent, arena);
    edit.packed = NO_BYTES;
    return json0_edit_to_component(arena, &edit);
}

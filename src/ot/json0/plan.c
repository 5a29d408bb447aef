#include "ot/json0/plan.h"

#include <math.h>

#include "base/text.h"
#include "ot/json0/rich_value.h"

#define WORK_PER_EDIT 500
#define WORK_PER_RESHAPING 2500 /* an edit with markers has its chunk summed again */

#define NOT_APPLIED(planner, ...) FAIL((planner)->error, ERR_OT_OP_NOT_APPLIED, __VA_ARGS__)

bool json0_plan_spend(struct planner *planner, size_t work)
{
    planner->work += work;
    return planner->work <= planner->max_work ||
           FAIL(planner->error, ERR_LIMIT_EXCEEDED, "the op takes too much work: send it in parts");
}

static void add_span(struct planner *planner, enum component_kind kind, size_t length)
{
    if (length)
        planner->steps[planner->step_count++] =
            (struct component){.kind = kind, .length = (uint32_t)length};
    planner->work += kind == DELETE ? length / 4 : 0;
}

static void add_insert(struct planner *planner, struct bytes tokens)
{
    if (tokens.size)
        planner->steps[planner->step_count++] = tokens_as_insert(tokens);
    planner->work += 2 * tokens.size;
}

static bool plan_splice(struct planner *planner, size_t start, size_t end, struct bytes tokens)
{
    add_span(planner, RETAIN, start);
    add_insert(planner, tokens);
    add_span(planner, DELETE, end - start);
    return true;
}

static size_t end_of_value(struct scanner scanner)
{
    scanner_pass_value(&scanner);
    return scanner_position(&scanner);
}

static bool plan_replace(struct planner *planner, struct scanner old, struct bytes tokens)
{
    return plan_splice(planner, scanner_position(&old), end_of_value(old), tokens);
}

static bool plan_delete_item(struct planner *planner, struct scanner item, struct scanner content)
{
    return plan_splice(planner, scanner_position(&item), end_of_value(content), NO_BYTES);
}

/* `key` is none in a list. */
static bool plan_insert_item(struct planner *planner, struct scanner place, struct step key,
                             struct bytes tokens)
{
    struct buffer item = {0};
    struct digits digits;
    if (key.kind)
        tokens_add_key(&item, step_key(key, &digits));
    else
        tokens_add_marker(&item, MARK_ITEM);
    buffer_add(&item, tokens);
    size_t position = scanner_position(&place);
    return plan_splice(planner, position, position, buffer_move(&item, planner->arena));
}

static bool plan_string_edit(struct planner *planner, struct scanner string,
                             const struct json0_edit *edit)
{
    size_t offset;
    if (scanner_peek(&string) != MARK_STRING)
        return NOT_APPLIED(planner, "the path does not lead to a string");
    if (!step_index(edit->last, &offset))
        return NOT_APPLIED(planner, "an offset in a string must be a whole number from 0 up");
    size_t start = scanner_position(&string) + 1;
    size_t position = start + MIN(offset, end_of_value(string) - start);
    if (edit->action == STRING_INSERT)
        return plan_splice(planner, position, position, edit->operand);

    struct scanner text = scanner_at(planner->rope, position, &planner->work);
    if (!scanner_match(&text, edit->operand))
        return NOT_APPLIED(planner, "the text to delete is not what the string holds there");
    return plan_splice(planner, position, scanner_position(&text), NO_BYTES);
}

static bool plan_add(struct planner *planner, struct scanner target, double amount)
{
    double number;
    value old = {.type = MSGPACK_OBJECT_NIL};
    if (scanner_peek(&target) == MARK_LITERAL)
        old = literal_value(bytes_from(scanner_read_value(planner->arena, target), 1));
    if (!number_from_value(&old, &number))
        return NOT_APPLIED(planner, "the path does not lead to a number");
    if (!isfinite(number + amount))
        return NOT_APPLIED(planner, "the sum is too large for a number");
    value sum = number_to_value(number + amount);
    planner->work += sum.type == MSGPACK_OBJECT_FLOAT64 ? WORK_PER_RESHAPING : 0;
    scanner_step(&target);
    return plan_replace(planner, target, bytes_from(tokens_of_value(planner->arena, &sum), 1));
}

/* Exchanges two neighbouring stretches, by moving the shorter. */
static bool plan_swap(struct planner *planner, struct scanner start, struct scanner middle,
                      struct scanner end)
{
    size_t position = scanner_position(&start), first = scanner_position(&middle) - position,
           second = scanner_position(&end) - position - first;
    if (!first || !second)
        return true;
    struct bytes moved = first < second ? scanner_read(planner->arena, start, &middle)
                                        : scanner_read(planner->arena, middle, &end);
    moved = arena_clone(planner->arena, moved);
    add_span(planner, RETAIN, position);
    if (first < second) {
        add_span(planner, DELETE, first);
        add_span(planner, RETAIN, second);
        add_insert(planner, moved);
    } else {
        add_insert(planner, moved);
        add_span(planner, RETAIN, first);
        add_span(planner, DELETE, second);
    }
    planner->work += WORK_PER_RESHAPING;
    return true;
}

static bool plan_move(struct planner *planner, struct scanner list, size_t from,
                      struct json0_edit *edit)
{
    struct scanner content = list, item, target;
    if (edit->number < 0 || !scanner_find_element(&content, from, &item))
        return NOT_APPLIED(planner, "the list has no element to move there");
    struct scanner next = content;
    scanner_pass_value(&next);
    size_t to = (size_t)edit->number;
    if (to < from) {
        scanner_find_element(&list, to, &target);
        return plan_swap(planner, target, item, next);
    }
    target = next;
    size_t landing = from + scanner_find_item(&target, to - from);
    if (landing != to) {
        edit->number = (double)landing;
        edit->packed = NO_BYTES;
    }
    return plan_swap(planner, item, next, target);
}

static bool plan_list_edit(struct planner *planner, struct scanner scanner, struct json0_edit *edit)
{
    size_t index;
    if (scanner_peek(&scanner) != OPEN_ARRAY)
        return NOT_APPLIED(planner, "the path does not lead into a list");
    if (!step_index(edit->last, &index))
        return NOT_APPLIED(planner, "an index in a list must be a whole number from 0 up");
    if (edit->action == LIST_MOVE)
        return plan_move(planner, scanner, index, edit);

    struct scanner item;
    bool found = scanner_find_element(&scanner, index, &item);
    if (!edit->removed.size)
        return plan_insert_item(planner, item, (struct step){0}, edit->operand);
    if (!edit->operand.size)
        return !found || plan_delete_item(planner, item, scanner);
    return found ? plan_replace(planner, scanner, edit->operand)
                 : NOT_APPLIED(planner, "the list has no element to replace there");
}

static bool plan_object_edit(struct planner *planner, struct scanner scanner,
                             const struct json0_edit *edit)
{
    if (edit_is_root(edit))
        return plan_replace(planner, scanner, edit->operand.size ? edit->operand : NULL_TOKENS);
    struct scanner probe = scanner, item;
    if (scanner_peek(&scanner) != OPEN_OBJECT)
        return NOT_APPLIED(planner, "the path does not lead into an object");
    /* Clients would throw: that key is how they tell an object. */
    if (scanner_find_member(&probe, BYTES("constructor"), &item))
        return NOT_APPLIED(planner, "oi and od do not work on an object with the key constructor");

    bool found = step_into(&scanner, edit->last, &item);
    if (!edit->operand.size)
        return !found || plan_delete_item(planner, item, scanner);
    return found ? plan_replace(planner, scanner, edit->operand)
                 : plan_insert_item(planner, item, edit->last, edit->operand);
}

static bool check_depth(struct planner *planner, size_t depth, struct bytes tokens)
{
    return depth + tokens_depth(tokens) <= planner->max_depth ||
           FAIL(planner->error, ERR_LIMIT_EXCEEDED,
                "the document would be nested deeper than max-depth (%u)", planner->max_depth);
}

static bool splits_unit(struct bytes text, size_t offset)
{
    return offset < text.size && byte_continues(text.data[offset]);
}

static bool plan_difference(struct planner *planner, size_t position, struct bytes old,
                            struct bytes new)
{
    size_t shorter = MIN(old.size, new.size), start = 0, end = 0;
    while (start < shorter && old.data[start] == new.data[start])
        start++;
    while (splits_unit(new, start))
        start--;
    while (start + end < shorter && old.data[old.size - 1 - end] == new.data[new.size - 1 - end])
        end++;
    while (splits_unit(new, new.size - end))
        end--;
    position += text_count((struct bytes){old.data, start}).units;
    size_t deleted = text_count((struct bytes){old.data + start, old.size - start - end}).units;
    return plan_splice(planner, position, position + deleted,
                       (struct bytes){new.data + start, new.size - start - end});
}

/* Where a path led, or stopped. */
struct place {
    struct scanner scanner;
    size_t depth;
    struct step
        absent_key; /* if only the last step failed, in an object; it belongs at the scanner */
};

static bool plan_rich_text(struct planner *planner, struct place place, struct bytes op)
{
    struct bytes old = place.absent_key.kind ? NO_BYTES
                                             : scanner_read_value(planner->arena, place.scanner),
                 new;
    if (!rich_value_apply(planner, old, op, &new) || !check_depth(planner, place.depth, new))
        return false;
    return old.size ? plan_difference(planner, scanner_position(&place.scanner), old, new)
                    : plan_insert_item(planner, place.scanner, place.absent_key, new);
}

static bool walk(struct planner *planner, struct bytes path, struct place *place)
{
    *place = (struct place){.scanner = scanner_at(planner->rope, 0, &planner->work)};
    while (path.size) {
        struct scanner item;
        struct step step = step_take(&path);
        bool in_object = scanner_peek(&place->scanner) == OPEN_OBJECT;
        place->depth++;
        if (!step_into(&place->scanner, step, &item)) {
            if (in_object && !path.size)
                place->absent_key = step;
            return false;
        }
    }
    return true;
}

static bool plan_at(struct planner *planner, struct place place, struct json0_edit *edit)
{
    if (edit_is_string(edit))
        return plan_string_edit(planner, place.scanner, edit);
    if (edit->action == NUMBER_ADD)
        return plan_add(planner, place.scanner, edit->number);
    planner->work += WORK_PER_RESHAPING;
    if (edit->action == SUBTYPE_RICH_TEXT)
        return plan_rich_text(planner, place, edit->operand);
    bool valid = edit->action == OBJECT_EDIT ? plan_object_edit(planner, place.scanner, edit)
                                             : plan_list_edit(planner, place.scanner, edit);
    return valid && (!edit->operand.size ||
                     check_depth(planner, place.depth + !edit_is_root(edit), edit->operand));
}

bool json0_plan(struct planner *planner, struct json0_edit *edit)
{
    struct place place;
    planner->step_count = 0;
    if (!walk(planner, edit->parent, &place) &&
        !(place.absent_key.kind && edit->action == SUBTYPE_RICH_TEXT))
        return NOT_APPLIED(planner, "the path leads to no value");
    return plan_at(planner, place, edit) && json0_plan_spend(planner, WORK_PER_EDIT);
}

/* An op need not tell the truth about what it removes, and its indexes may lie past the end. So
 * each edit is inverted by what it finds in the document. */
#include "ot/inverse.h"

#include "ot/delta_codec.h"
#include "ot/json0/apply.h"
#include "ot/json0/tree.h"

struct inversion {
    struct arena *arena;
    struct rope *rope;
    json0_edits edits; /* in the order of what they undo */
    size_t work;
};

/* Empty if there is no such item. */
static struct bytes read_item(struct inversion *self, struct scanner container, struct step step)
{
    struct scanner item;
    return !step.kind || step_into(&container, step, &item)
               ? scanner_copy_value(self->arena, container)
               : NO_BYTES;
}

static struct step clamp(struct step step, size_t highest)
{
    size_t index = 0;
    step_index(step, &index);
    return step_of_number((double)MIN(index, highest));
}

static struct bytes invert_rich_text(struct inversion *self, struct scanner old, struct bytes op)
{
    value data = tokens_to_value(self->arena, scanner_copy_value(self->arena, old));
    struct delta content = {0}, change = {0};
    struct error error;
    struct rope rope = {0};
    struct buffer packed = {0};
    delta_parse_document(self->arena, &data, &content, &error);
    delta_unpack(self->arena, op, &change);
    rope_apply(&rope, content, NULL, self->arena);
    delta_pack(&packed, op_invert(self->arena, &rich_text_type, &rope, change));
    chunk_tree_free(&rope.tree);
    return buffer_move(&packed, self->arena);
}

/* False if the edit changes nothing. */
static bool turn_around(struct inversion *self, struct json0_edit *edit)
{
    struct scanner place = scanner_at(self->rope, 0, &self->work), item;
    for (struct bytes rest = edit->parent; rest.size;) {
        struct bytes parent = {edit->parent.data, edit->parent.size - rest.size};
        struct step step = step_take(&rest);
        if (step_into(&place, step, &item))
            continue;
        /* Only rich text can be made out of nothing. */
        *edit = (struct json0_edit){
            .action = OBJECT_EDIT, .parent = parent, .last = step, .removed = NULL_TOKENS};
        return true;
    }
    size_t position = scanner_position(&place);
    if (edit_is_string(edit)) {
        edit->last = clamp(edit->last, json0_end(self->rope, position) - position - 1);
        edit->action = edit->action == STRING_INSERT ? STRING_DELETE : STRING_INSERT;
        return edit->operand.size;
    }
    if (edit->action == NUMBER_ADD) {
        edit->number = -edit->number;
    } else if (edit->action == LIST_MOVE) {
        struct step from = edit->last;
        edit->last = step_of_number(edit->number);
        edit->number = step_to_number(from);
    } else if (edit->action == SUBTYPE_RICH_TEXT) {
        edit->operand = invert_rich_text(self, place, edit->operand);
    } else if (edit->action == LIST_EDIT && !edit->removed.size) {
        edit->last = clamp(edit->last, json0_count(self->rope, position));
        edit->removed = edit->operand;
        edit->operand = NO_BYTES;
    } else {
        edit->removed = edit_is_root(edit) && !edit->operand.size ? NULL_TOKENS : edit->operand;
        edit->operand = read_item(self, place, edit->last);
        return edit->operand.size + edit->removed.size;
    }
    return true;
}

static void invert_and_apply(struct inversion *self, struct json0_edit edit)
{
    struct component component = json0_edit_to_component(self->arena, &edit);
    edit.packed = NO_BYTES;
    if (turn_around(self, &edit))
        VECTOR_PUSH(self->edits, edit);
    json0_apply(self->rope, (struct delta){&component, 1}, NULL, self->arena);
}

struct delta json0_invert(struct arena *arena, struct rope *base, struct delta op)
{
    struct inversion self = {.arena = arena, .rope = base};
    struct json0_edit edit, part;
    for (size_t i = 0; i < op.count && json0_edit_of(&op.items[i], &edit); i++) {
        if (edit.action != SUBTYPE_TEXT0) {
            invert_and_apply(&self, edit);
            continue;
        }
        while (edit.operand.size && json0_edit_take(&edit.operand, &part)) {
            part.parent = edit.parent;
            part.packed = NO_BYTES;
            invert_and_apply(&self, part);
        }
    }
    struct delta_builder inverse = {.arena = arena};
    for (size_t i = self.edits.count; i-- > 0;)
        delta_append(&inverse, json0_edit_to_component(arena, &self.edits.items[i]));
    VECTOR_FREE(self.edits);
    return delta_finish(&inverse);
}

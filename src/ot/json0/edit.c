#include "ot/json0/edit.h"

#include <math.h>

#include "base/pack.h"

static bool has_values(const struct json0_edit *edit)
{
    return edit->action == LIST_EDIT || edit->action == OBJECT_EDIT;
}

/* A fraction goes as the string of its eight bytes. */
static void pack_number(struct buffer *out, double number)
{
    if (number_to_value(number).type != MSGPACK_OBJECT_FLOAT64) {
        pack_int(out, (int64_t)number);
        return;
    }
    uint64_t bits;
    char text[sizeof bits];
    memcpy(&bits, &number, sizeof bits);
    bytes_put_number(text, sizeof text, bits);
    pack_string(out, (struct bytes){text, sizeof text});
}

static bool take_number(struct bytes *packed, double *number)
{
    struct step step = step_take(packed);
    *number = step.number;
    if (step.key.size != sizeof *number)
        return step.kind == STEP_NUMBER;
    uint64_t bits = bytes_get_number(step.key.data, sizeof bits);
    memcpy(number, &bits, sizeof bits);
    return isfinite(*number);
}

static bool take_string(struct bytes *packed, struct bytes *string)
{
    struct step step = step_take(packed);
    *string = step.key;
    return step.kind == STEP_KEY;
}

void json0_edit_pack(struct buffer *out, const struct json0_edit *edit)
{
    pack_uint(out, edit->action);
    pack_string(out, edit->parent);
    step_pack(out, edit->last);
    if (edit->action == NUMBER_ADD || edit->action == LIST_MOVE)
        pack_number(out, edit->number);
    else
        pack_string(out, edit->operand);
    if (has_values(edit))
        pack_string(out, edit->removed);
}

struct component json0_edit_to_component(struct arena *arena, const struct json0_edit *edit)
{
    struct component component = {INSERT_EMBED, 1, edit->packed, NO_BYTES};
    if (!edit->packed.size) {
        struct buffer packed = {0};
        json0_edit_pack(&packed, edit);
        component.content = buffer_move(&packed, arena);
    }
    return component;
}

bool json0_edit_take(struct bytes *packed, struct json0_edit *edit)
{
    struct bytes start = *packed;
    struct step action = step_take(packed);
    if (action.kind != STEP_NUMBER || action.number < 0 || action.number > SUBTYPE_RICH_TEXT)
        return false;
    edit->action = (enum json0_action)action.number;
    edit->operand = edit->removed = NO_BYTES;
    edit->number = 0;
    bool valid = take_string(packed, &edit->parent);
    edit->last = step_take(packed);
    if (edit->action == NUMBER_ADD || edit->action == LIST_MOVE)
        valid &= take_number(packed, &edit->number);
    else
        valid &= take_string(packed, &edit->operand);
    if (has_values(edit))
        valid &= take_string(packed, &edit->removed) && edit->operand.size + edit->removed.size;
    edit->packed = (struct bytes){start.data, start.size - packed->size};
    return valid && (edit->action != LIST_MOVE || fabs(edit->number) < 0x1p62);
}

bool json0_refuse_malformed(struct error *error)
{
    return FAIL(error, ERR_OT_OP_BADLY_FORMED, "the op is not one of json0");
}

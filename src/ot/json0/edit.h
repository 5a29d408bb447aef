/* edit: one component of a json0 op, or of a text0 op inside one.
 *
 * In a delta it is an embed that holds packed steps: its kind, `parent` as a string, `last`, and
 * then only what that kind has. An edit borrows from those bytes or from an arena. */
#pragma once

#include "ot/json0/step.h"

/* These numbers are stored. */
enum json0_action {
    STRING_INSERT, /* si, and text0's i */
    STRING_DELETE, /* sd, and text0's d */
    NUMBER_ADD,    /* na */
    LIST_EDIT,     /* li, ld or both */
    LIST_MOVE,     /* lm */
    OBJECT_EDIT,   /* oi, od or both */
    SUBTYPE_TEXT0,
    SUBTYPE_RICH_TEXT
};

struct json0_edit {
    enum json0_action action;
    /* The path is `parent`, which names the value that is edited, and then `last`: the offset,
     * index or key in it. There is no `last` for na and subtypes, and neither for the root. */
    struct bytes parent;
    struct step last;
    /* A string's text, the tokens of li or oi, or a subtype's op: packed edits or a packed delta.
     */
    struct bytes operand;
    struct bytes removed; /* the tokens of ld or od */
    double number;        /* na or lm */
    struct bytes packed;  /* what it was read from; empty once it has changed */
};

typedef VECTOR(struct json0_edit) json0_edits;

static inline bool edit_is_string(const struct json0_edit *edit)
{
    return edit->action <= STRING_DELETE;
}

static inline bool edit_is_subtype(const struct json0_edit *edit)
{
    return edit->action >= SUBTYPE_TEXT0;
}

/* Whether it sets or deletes the whole document. */
static inline bool edit_is_root(const struct json0_edit *edit)
{
    return edit->action == OBJECT_EDIT && edit->last.kind == STEP_NONE;
}

void json0_edit_pack(struct buffer *out, const struct json0_edit *edit);
struct component json0_edit_to_component(struct arena *arena, const struct json0_edit *edit);

/* Takes an edit off the front. False if it is malformed. */
bool json0_edit_take(struct bytes *packed, struct json0_edit *edit);

static inline bool json0_edit_of(const struct component *component, struct json0_edit *edit)
{
    struct bytes packed = component->content;
    return component->kind == INSERT_EMBED && json0_edit_take(&packed, edit);
}

/* For an op that parsing cannot have given. Returns false. */
bool json0_refuse_malformed(struct error *error);

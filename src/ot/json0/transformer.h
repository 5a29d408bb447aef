/* transformer: what json0 and text0 share, which is to transform two lists of edits pair by pair.
 *
 * After a failure these do little and give nonsense, so a caller looks at `failed` once. */
#pragma once

#include "ot/json0/edit.h"

struct transformer {
    struct arena *arena;
    size_t *work_left;
    struct error *error;
    bool failed;
};

/* The op that is not yet committed is on the left. */
enum json0_side {
    SIDE_LEFT,
    SIDE_RIGHT
};

struct pair_rules {
    /* Appends what becomes of `edit` after `other`. */
    void (*transform)(struct transformer *transformer, json0_edits *out,
                      const struct json0_edit *edit, const struct json0_edit *other,
                      enum json0_side side);
    /* May merge the edit with the last one. */
    void (*append)(struct transformer *transformer, json0_edits *out,
                   const struct json0_edit *edit);
};

/* Returns false once anything has failed. */
bool transformer_spend(struct transformer *transformer, size_t work);
void transformer_refuse(struct transformer *transformer, const char *why);

/* Moves a buffer to the arena, and pays for it. */
struct bytes transformer_keep(struct transformer *transformer, struct buffer *buffer);

/* Takes over both lists, and returns what becomes of `ours`. */
json0_edits transformer_run(struct transformer *transformer, const struct pair_rules *rules,
                            json0_edits ours, json0_edits theirs, enum json0_side side);

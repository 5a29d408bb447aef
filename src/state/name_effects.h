/* name_effects: the effects on named locks and counters, which share one kind in the log. */
#pragma once

#include "state/applying.h"

/* The first field of such an effect. These numbers are stored. */
enum name_effect {
    NAME_EFFECT_LOCK,
    NAME_EFFECT_HOLDS,
    NAME_EFFECT_SET_COUNTER,
    NAME_EFFECT_DELETE_COUNTER
};

static inline struct buffer *name_effect_begin(struct effects *effects, enum name_effect effect,
                                               size_t field_count)
{
    struct buffer *out = effect_begin(effects, EFFECT_NAMED_LOCK, 1 + field_count);
    pack_uint(out, effect);
    return out;
}

void apply_counter(struct applying *applying, bool deletes);

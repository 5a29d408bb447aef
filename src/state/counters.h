/* counters: named 64-bit numbers. */
#pragma once

#include "state/decide.h"
#include "state/keys.h"

#define COUNTER_NAME_MAX_BYTES DOCUMENT_ID_MAX_BYTES

/* 0 for one that was never used. */
int64_t counter_get(struct state *state, struct bytes name);

void effect_counter(struct effects *effects, struct bytes name, int64_t number);

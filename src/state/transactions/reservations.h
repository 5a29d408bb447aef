/* reservations: what a prepared transaction holds that has no rows to lock: a counter, or the name
 * of a document that it will create. */
#pragma once

#include "state/decide.h"

/* These numbers are stored. */
enum reserved {
    RESERVED_COUNTER,
    RESERVED_DOCUMENT
};

/* Refuses with ERR_LOCKED if it is reserved. */
bool decision_check_unreserved(struct decision *decision, enum reserved kind, struct bytes name);

void effect_reserve(struct effects *effects, enum reserved kind, struct bytes name, bool holds);

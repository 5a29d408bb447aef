/* submission: a saga or a two-phase transaction, as a client writes it. */
#pragma once

#include "front/access.h"
#include "state/coordination/coordination.h"

#define SUBMISSION_MAX_BYTES MIB

const char *pattern_name(enum pattern pattern);

/* NULL for a call that the pattern lacks. */
const char *phase_name(enum pattern pattern, enum call_kind call);

/* Fills in all but the verb and the id. Steps on documents take the rights of `identity`. */
bool submission_read(const struct identity *identity, struct arena *arena, const value *body,
                     struct coordination_request *out, struct error *error);

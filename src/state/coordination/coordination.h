/* coordination: the records of sagas and two-phase transactions. */
#pragma once

#include "state/decide.h"

/* Whether the record of that transaction must be kept longer, since it is a step of an unfinished
 * one. */
bool coordination_needs(struct state *state, struct bytes transaction_id);

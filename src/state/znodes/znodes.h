/* znodes: the tree of the ZooKeeper port. */
#pragma once

#include "state/decide.h"

void znodes_open(struct state *state);

void znodes_close(struct state *state);

/* Comes before the ledger is frozen. */
void znodes_freeze(struct state *state, struct batch *batch);

/* For apply, and for a restore. Any kind of session may be ending. */
void znodes_end_session(struct state *state, const struct session *session);

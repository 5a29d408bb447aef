/* znodes: the tree of the ZooKeeper port, as the rest of the state sees it. */
#pragma once

#include "state/decide.h"

/* For apply, and for a restore. Any kind of session may be ending. */
void znodes_end_session(struct state *state, const struct session *session);

/* The tree lives in the ledger, so these have nothing to do. */
void znodes_open(struct state *state);
void znodes_close(struct state *state);
void znodes_freeze(struct state *state, struct batch *batch);

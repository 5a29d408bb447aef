/* znodes: the tree of the ZooKeeper port, as the rest of the state sees it. */
#pragma once

#include "state/decide.h"

/* For apply, and for a restore. Any kind of session may be ending. */
void znodes_end_session(struct state *state, const struct session *session);

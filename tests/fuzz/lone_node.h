/* lone_node: a simulated cluster of one, for the targets that come in through a front end.
 * It has the documents notes/a and wiki/a, at version 1. */
#pragma once

#include "sim/sim.h"

/* Of an open invitation. */
#define LONE_NODE_SECRET "sixteen byte key"

struct sim_node *lone_node_open(void);

/* First checks that the node still takes writes, and that a restart finds the same documents. */
void lone_node_close(struct sim_node *node);

/* Borrowed until the node's next step. The id is "a". */
struct document *lone_node_document(struct sim_node *node, const char *collection);

/* steps: ZooKeeper's rules for each kind of write, and the bounds of the tree. */
#pragma once

#include "state/decide.h"
#include "state/znodes/draft.h"

#define TREE_MAX_ZNODES 1000000
#define TREE_MAX_DATA_BYTES (1024 * MIB)

/* These bound what one step of the loop can take: the end of sessions, and a listing. */
#define TREE_MAX_EPHEMERALS 20000
#define ZNODE_MAX_CHILDREN 50000
#define ZNODE_MAX_LISTING_BYTES (4 * MIB)

struct writing {
    const struct decision *decision;
    const struct session *session;
    struct tree_draft draft;
    struct place *place; /* of the last step */
};

/* After a failure, the draft must be abandoned. */
enum zk_code znode_step_take(struct writing *writing, const struct znode_step *step);

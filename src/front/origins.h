/* origins: the web pages that may read this node's answers: those that are listed, and the
 * members'.
 *
 * A page outlives the node that served it, and needs the others most once that has died. So a
 * member's origin is remembered, through restarts too, until the member is removed. */
#pragma once

#include "net/origin.h"
#include "node/node.h"

#define ORIGINS_FILE "origins"

struct member_origin {
    uint64_t id;
    struct web_origin origin;
};

struct origins {
    bool allows_any;
    VECTOR(struct web_origin) listed;
    VECTOR(struct member_origin) members;
    const char *directory; /* or NULL */
};

/* `list` has been checked, and may be NULL. */
void origins_open(struct origins *origins, const char *list, const char *directory);
void origins_close(struct origins *origins);

/* Takes note of what the members report. */
void origins_update(struct origins *origins, struct node *node);

bool origins_allow(const struct origins *origins, struct bytes origin);

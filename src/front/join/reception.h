/* reception: answers new nodes that ask to join, on the peer port. */
#pragma once

#include "consensus/links.h"
#include "node/node.h"

/* The caller sets the first three fields. */
struct reception {
    struct node *node;
    struct links *links;
    struct host *host;
    struct applicant *applicants;
};

void reception_take(struct reception *reception, uint64_t guest, struct bytes frame);

/* Gives up those that are still waiting. */
void reception_stop(struct reception *reception);

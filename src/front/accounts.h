/* accounts: this node's clients by user or link, so that the end of a right finds them. */
#pragma once

#include "front/client.h"

struct account {
    UT_hash_handle hh;
    struct bytes key;
    struct client *clients;
};

void accounts_open(struct front *front);
void accounts_close(struct front *front);

/* From now on, the client's protocol is asked to check its rights whenever they may have ended. */
void account_join(struct client *client, struct bytes name);
void account_leave(struct client *client);

/* waits: a connection's requests that wait for a lock, or for ids. They end when it is freed. */
#pragma once

#include "front/websocket/messages.h"

struct lock_wait {
    void (*cancel)(struct lock_wait *wait); /* which also removes and frees it */
    struct connection *connection;
    struct bytes echo;
    struct lock_wait *prev, *next;
};

/* Copies the echo, which the caller frees. */
void wait_add(struct lock_wait *wait, struct connection *connection, struct bytes echo);
void wait_remove(struct lock_wait *wait);

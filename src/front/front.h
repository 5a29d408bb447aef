/* front: the client port. Each connection starts as HTTP, and may become a WebSocket. */
#pragma once

#include "net/stream.h"
#include "node/node.h"

struct front_options {
    struct streams *streams;
    struct host *host;
    struct node *node;
    size_t message_bytes, document_bytes, client_queue_bytes;
    size_t max_clients;
    unsigned max_depth;
    uint64_t session_ttl_ms;
};

struct front *front_open(const struct front_options *options, const char *listen_address);

/* Goes on with input that had to wait. Returns true if it took any. */
bool front_turn(struct front *front);
void front_tick(struct front *front);

/* Let the loop run out between these two. */
void front_stop(struct front *front);
void front_free(struct front *front);

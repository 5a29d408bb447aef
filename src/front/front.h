/* front: the client port. Each connection starts as HTTP, and may become a WebSocket. */
#pragma once

#include "front/client_limits.h"
#include "net/stream.h"
#include "node/node.h"

struct front_options {
    struct streams *streams;
    struct host *host;
    struct node *node;
    size_t message_bytes, document_bytes, client_queue_bytes;
    struct client_limits limits;
    unsigned max_depth;
    uint64_t session_ttl_ms;
    const char *allowed_origins, *directory;       /* both may be NULL */
    const char *redis_address, *zookeeper_address; /* NULL unless that port is on */
    bool allows_anonymous_locks;
};

struct front *front_open(const struct front_options *options, const char *listen_address);

/* Goes on with tasks, and with input that had to wait. Returns true if it did anything. */
bool front_turn(struct front *front);
void front_tick(struct front *front);

/* For connections accepted from now on. Takes it over. */
void front_set_tls(struct front *front, SSL_CTX *tls);

/* Whether clients should be sent here: the node follows a leader closely, and is not stopping. */
bool front_is_ready(struct front *front);

/* Takes no more connections or requests, and closes each client once it has had its answers. */
void front_drain(struct front *front);
bool front_is_drained(const struct front *front);

/* Let the loop run out between these two. */
void front_stop(struct front *front);
void front_free(struct front *front);

/* client_limits: what clients may take of one node. Each is a setting; docs/access.md explains
 * them. */
#pragma once

#include <stdint.h>

struct client_limits {
    uint64_t connections, idle_connections;
    uint64_t transfer_bytes;
    uint64_t request_timeout_ms, idle_timeout_ms;
    uint64_t user_connections, user_subscriptions;
    uint64_t user_requests, user_messages; /* a second */
    uint64_t link_percent;                 /* of a user's */
};

/* The ways in which a client is refused, closed or slowed, with their labels in the metrics. */
#define LIMITS_HIT(X)                               \
    X(HIT_CONNECTIONS, "connections")               \
    X(HIT_IDLE_CONNECTIONS, "idle_connections")     \
    X(HIT_TRANSFER_MEMORY, "transfer_memory")       \
    X(HIT_REQUEST_TIMEOUT, "request_timeout")       \
    X(HIT_UNREAD_RESPONSE, "unread_response")       \
    X(HIT_USER_CONNECTIONS, "user_connections")     \
    X(HIT_USER_SUBSCRIPTIONS, "user_subscriptions") \
    X(HIT_USER_REQUESTS, "user_requests")           \
    X(HIT_USER_MESSAGES, "user_messages")           \
    X(HIT_SIGNATURES, "signatures")                 \
    X(HIT_BAD_TOKENS, "bad_tokens")

enum limit_hit {
#define X(name, label) name,
    LIMITS_HIT(X)
#undef X
    LIMIT_HIT_KINDS
};

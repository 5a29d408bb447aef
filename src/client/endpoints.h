/* endpoints: the addresses that a client knows, and which to try next. No I/O and no clock; the
 * caller holds the client's mutex.
 *
 * Members advertise the addresses that work next to them. If a given address is among those, the
 * client is next to them too, and spreads its load over all. Otherwise a proxy or NAT stands
 * between, and they may lead nowhere, or to a stranger. They are then a last resort, and only with
 * https, which proves who answers. */
#pragma once

#include "base/value.h"
#include "net/url.h"

#define ENDPOINTS_MAX 64

struct endpoint {
    char url[URL_MAX_BYTES];
    bool is_given;
    bool is_listed; /* in the latest list of the cluster's */
    bool has_served;
    unsigned failures; /* in a row */
    uint64_t listed_ms, tried_turn;
    uint64_t rests_until_ms;  /* others go first */
    uint64_t barred_until_ms; /* by its Retry-After */
};

struct endpoints {
    VECTOR(struct endpoint) known;
    uint64_t turn;
    uint64_t next_learning_ms;
    bool needs_https, is_direct, has_answered;
};

void endpoints_give(struct endpoints *endpoints, const char *url);

/* Takes the list that `asked` gave. `reached` is its URL by the IP address that it was found at. */
void endpoints_learn(struct endpoints *endpoints, const char *asked, const char *reached,
                     const value *urls, uint64_t now_ms);

/* A copy of the best one. It rests or is barred only if all do or are. */
struct endpoint endpoints_pick(struct endpoints *endpoints, uint64_t now_ms);

/* Changes whose turn it is. */
void endpoints_skip(struct endpoints *endpoints, unsigned count, uint64_t now_ms);

void endpoints_note_success(struct endpoints *endpoints, const char *url);
void endpoints_note_failure(struct endpoints *endpoints, const char *url, uint64_t wasted_ms,
                            uint64_t retry_after_ms, uint64_t now_ms);

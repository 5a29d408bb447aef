/* destinations: the URL prefixes that admins allow the cluster to call.
 *
 * Every URL here has been normalised by a front end, so that comparing bytes compares places. */
#pragma once

#include "state/decide.h"

#define DESTINATIONS_MAX 100
#define DESTINATION_NAME_MAX_BYTES 128
#define DESTINATION_URL_MAX_BYTES 400
#define DESTINATION_SECRET_MIN_BYTES 24
#define DESTINATION_SECRET_MAX_BYTES 64
#define DESTINATION_MAX_TIMEOUT_MS 300000
#define DESTINATION_MAX_CONCURRENCY 256

struct destination {
    struct bytes name;
    struct bytes url; /* without a final slash */
    struct bytes secret;
    struct bytes authorities; /* in PEM; empty for the system's */
    uint64_t timeout_ms, concurrency;
    bool serves_participants; /* or else webhooks; never both, or submitters could forge those */
};

struct destinations {
    struct destination *items;
    size_t count;
};

/* The longest that covers `url`. It lasts until the ledger's next get. */
bool destination_find(struct state *state, struct bytes url, bool for_participant,
                      struct destination *out, struct error *error);

/* By name. */
struct destinations destinations_list(struct state *state, struct arena *arena);

/* The text of a REQUEST_DESTINATION. Without a URL, it deletes. The result's body is the secret. */
void destination_request_pack(struct buffer *out, const struct destination *destination,
                              bool keeps_old_secret);

/* courier: the node's calls to other servers, which must be at a destination that an admin allows.
 */
#pragma once

#include "front/client.h"

#define OUTGOING_URL_MAX_BYTES 2048

struct delivery;

struct delivery_outcome {
    long status;         /* 0 if no answer came */
    const char *problem; /* for people; NULL after a 2xx */
};

enum parcel_kind {
    PARCEL_WEBHOOK,
    PARCEL_FIRST_PHASE,
    PARCEL_SECOND_PHASE /* a commit or an undo */
};

/* All parts are copied. */
struct parcel {
    enum parcel_kind kind;
    struct bytes url;
    struct bytes id;      /* its webhook-id, the same for each attempt */
    struct bytes headers; /* more of them, each with its line end */
    struct bytes body;    /* JSON */
    void (*on_done)(void *context, const struct delivery_outcome *outcome);
    void *context;
};

/* Whether a destination allows a webhook at that URL. */
bool courier_allows(struct front *front, struct bytes url, struct error *error);

/* Makes one signed POST. `on_done` comes once, in a later turn, and ends the delivery. */
struct delivery *courier_post(struct front *front, const struct parcel *parcel);

void courier_cancel(struct delivery *delivery);

/* How long to wait after that many failures in a row. */
uint64_t courier_backoff_ms(struct front *front, unsigned failures);

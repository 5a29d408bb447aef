/* transfers: POSTs through libcurl's multi interface, on the event loop, which they never block.
 *
 * A TLS handshake takes milliseconds of work, and hundreds may begin at once. So starting transfers
 * and serving their sockets each get only a share of a turn. */
#pragma once

#include <curl/curl.h>

#include "front/client.h"
#include "state/coordination/destinations.h"

#define REPLY_KEPT_BYTES 160

/* The caller owns this, zeroes it, and keeps it until it has ended or been cancelled. */
struct transfer {
    /* Optional, and the caller's. It counts this transfer until it has a connection. */
    uint64_t *connecting;

    long status;                   /* 0 if no answer came */
    char problem[CURL_ERROR_SIZE]; /* says why not */
    char reply[REPLY_KEPT_BYTES];  /* the start of the body */
    size_t reply_bytes;            /* of all that was read */

    size_t header_bytes;
    CURL *handle; /* NULL unless it is under way */
    struct curl_slist *headers;
    struct transfer *prev, *next; /* `prev` is NULL once libcurl has it */
};

struct transfers *transfers_open(struct front *front);

/* All transfers must have ended or been cancelled. Let the loop run out between these two. */
void transfers_stop(struct transfers *transfers);
void transfers_free(struct transfers *transfers);

/* Each header has its line end. `body` must last as long as the transfer. */
void transfer_start(struct transfers *transfers, struct transfer *transfer,
                    const struct destination *destination, const char *url, struct bytes headers,
                    struct bytes body);
void transfer_cancel(struct transfers *transfers, struct transfer *transfer);

void transfers_begin_turn(struct transfers *transfers);

/* Returns one that has ended, or NULL. */
struct transfer *transfers_take_ended(struct transfers *transfers);

/* links: the real network. One mutual-TLS connection for each pair of members, which the one with
 * the higher id makes. A member's id comes from its certificate.
 *
 * A guest is whoever connects without a certificate. It may send one small frame, to ask to join,
 * and gets one back. */
#pragma once

#include "consensus/network.h"
#include "net/stream.h"

struct links_options {
    struct streams *streams;
    uint64_t id;
    const char *listen_address; /* if empty, this member's own, once that is known */
    void *context;
    void (*on_up)(void *context, uint64_t peer);
    /* Return false for a malformed frame. */
    bool (*on_frame)(void *context, uint64_t peer, struct bytes frame);
    bool (*is_removed)(void *context, uint64_t peer);
    void (*on_guest)(void *context, uint64_t guest, struct bytes frame);
};

struct links *links_open(const struct links_options *options);
struct network *links_network(struct links *links);

/* For connections made from now on. Takes it over. Needed before the first tick. */
void links_set_tls(struct links *links, SSL_CTX *tls);

/* Does nothing if the guest has gone. */
void links_answer_guest(struct links *links, uint64_t guest, struct bytes frame);

/* Dials missing links, and finds dead ones. */
void links_tick(struct links *links);

/* Let the loop run out between these two. */
void links_stop(struct links *links);
void links_free(struct links *links);

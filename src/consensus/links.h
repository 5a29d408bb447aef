/* links: the real network. One mutual-TLS connection for each pair of members, which the one with
 * the higher id makes. A member's id comes from its certificate. */
#pragma once

#include "consensus/network.h"
#include "net/stream.h"

struct links_options {
    struct streams *streams;
    SSL_CTX *tls;
    uint64_t id;
    void *context;
    void (*on_up)(void *context, uint64_t peer);
    /* Return false for a malformed frame. */
    bool (*on_frame)(void *context, uint64_t peer, struct bytes frame);
};

struct links *links_open(const struct links_options *options);
void links_listen(struct links *links, const char *address);
struct network *links_network(struct links *links);

/* Dials missing links, and finds dead ones. */
void links_tick(struct links *links);

/* Let the loop run out between these two. */
void links_stop(struct links *links);
void links_free(struct links *links);

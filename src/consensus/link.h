/* link: the insides of links, shared by its files. */
#pragma once

#include "consensus/links.h"

enum link_state {
    LINK_OPENING, /* until the TLS handshake ends */
    LINK_UP,
    LINK_KNOCKING, /* to a higher id, only to hear whether we have been removed */
    LINK_GUEST,
    LINK_GUEST_WAITING,
    LINK_PARTING /* our last frame is on its way */
};

struct link {
    struct stream stream;
    struct links *links;
    enum link_state state;
    uint64_t peer; /* 0 until an accepted link has shown a certificate */
    uint64_t serial, opened_ms;
    struct buffer partial;
    size_t frame_start;
    struct link *prev, *next;
};

struct links {
    struct network network;
    struct links_options options;
    SSL_CTX *tls;
    uv_tcp_t listener;
    struct members members;
    uint64_t next_dial_ms[MEMBERS_MAX]; /* for each of them */
    struct link *all;
    struct lookup *lookups;
    uint64_t last_serial, last_tick_ms, next_warning_ms;
    bool listening, stopping;
};

static inline uint64_t links_now_ms(const struct links *links)
{
    return uv_now(links->options.streams->loop);
}

extern const struct stream_handler link_handler;
struct link *link_add(struct links *links, uint64_t peer);

/* dialer.c */
void dialer_tick(struct links *links);

/* For a member that answers, but not as one of ours. */
void dialer_back_off(struct links *links, uint64_t peer);

/* address: HOST:PORT, with an IPv6 host in brackets. */
#pragma once

#include <netdb.h>
#include <stdbool.h>
#include <sys/socket.h>

struct address {
    char host[NI_MAXHOST];
    char port[8];
};

bool address_split(const char *text, struct address *out);

/* Blocks while it looks a name up. Returns NULL, or else what went wrong. */
const char *address_resolve(const char *text, struct sockaddr_storage *out);

bool address_is_loopback(const struct sockaddr_storage *address);

/* True for 0.0.0.0 and [::], at which nobody can be reached. */
bool address_is_wildcard(const struct sockaddr_storage *address);

/* Whether listening on one would keep us from listening on the other. */
bool addresses_collide(const struct sockaddr_storage *a, const struct sockaddr_storage *b);

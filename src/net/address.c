#include "net/address.h"

#include <netinet/in.h>
#include <stdio.h>

#include "base/bytes.h"

bool address_split(const char *text, struct address *out)
{
    const char *colon = strrchr(text, ':');
    uint64_t port;
    for (const char *c = text; *c; c++)
        if (!isgraph((uint8_t)*c) || *c == ',')
            return false;
    if (!colon || !bytes_to_number(bytes_of(colon + 1), &port) || !port || port > UINT16_MAX)
        return false;
    struct bytes host = {text, (size_t)(colon - text)};
    if (host.size > 2 && host.data[0] == '[' && colon[-1] == ']')
        host = (struct bytes){text + 1, host.size - 2};
    else if (strcspn(text, ":/") != host.size)
        return false;
    snprintf(out->host, sizeof out->host, "%.*s", BYTES_ARGS(host));
    snprintf(out->port, sizeof out->port, "%hu", (uint16_t)port);
    return host.size > 0;
}

const char *address_resolve(const char *text, struct sockaddr_storage *out)
{
    struct address address;
    struct addrinfo *found;
    if (!address_split(text, &address))
        return "expected HOST:PORT";
    int status = getaddrinfo(address.host, address.port,
                             &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (status)
        return gai_strerror(status);
    *out = (struct sockaddr_storage){0};
    memcpy(out, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return NULL;
}

bool address_is_loopback(const struct sockaddr_storage *address)
{
    if (address->ss_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

bool address_is_wildcard(const struct sockaddr_storage *address)
{
    if (address->ss_family == AF_INET6)
        return IN6_IS_ADDR_UNSPECIFIED(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ((const struct sockaddr_in *)address)->sin_addr.s_addr == htonl(INADDR_ANY);
}

static in_port_t port_of(const struct sockaddr_storage *address)
{
    return address->ss_family == AF_INET6 ? ((const struct sockaddr_in6 *)address)->sin6_port
                                          : ((const struct sockaddr_in *)address)->sin_port;
}

bool addresses_collide(const struct sockaddr_storage *a, const struct sockaddr_storage *b)
{
    return port_of(a) == port_of(b) && (address_is_wildcard(a) || address_is_wildcard(b) ||
                                        bytes_equal((struct bytes){(const char *)a, sizeof *a},
                                                    (struct bytes){(const char *)b, sizeof *b}));
}

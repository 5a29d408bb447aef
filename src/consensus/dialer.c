/* Makes the connections that this member owes the others. */
#include "consensus/link.h"

#include <utlist.h>

#include "net/address.h"

#define REDIAL_MS 50
#define BACK_OFF_MS 1000

/* Nobody dials a member once it is removed, so one that was away meanwhile has to ask. */
#define KNOCK_MS 1000

struct lookup {
    uv_getaddrinfo_t request;
    struct links *links;
    uint64_t peer;
    struct lookup *prev, *next;
};

static void on_resolved(uv_getaddrinfo_t *request, int status, struct addrinfo *found)
{
    struct lookup *lookup = CONTAINER_OF(request, struct lookup, request);
    struct links *links = lookup->links;
    if (status)
        dialer_back_off(links, lookup->peer);
    else if (!links->stopping)
        stream_connect(&link_add(links, lookup->peer)->stream, links->options.streams,
                       found->ai_addr, &link_handler, links->tls);
    uv_freeaddrinfo(found);
    DL_DELETE(links->lookups, lookup);
    free(lookup);
}

static void dial(struct links *links, const struct member *member)
{
    struct address address;
    if (!address_split(member->address, &address))
        return;
    struct lookup *lookup = NEW(struct lookup);
    *lookup = (struct lookup){.links = links, .peer = member->id};
    if (uv_getaddrinfo(links->options.streams->loop, &lookup->request, on_resolved, address.host,
                       address.port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}))
        free(lookup);
    else
        DL_APPEND(links->lookups, lookup);
}

static bool is_in_touch(const struct links *links, uint64_t peer)
{
    struct link *link;
    struct lookup *lookup;
    DL_SEARCH_SCALAR(links->all, link, peer, peer);
    DL_SEARCH_SCALAR(links->lookups, lookup, peer, peer);
    return link || lookup;
}

void dialer_tick(struct links *links)
{
    uint64_t now_ms = links_now_ms(links), self = links->options.id;
    for (size_t i = 0; i < links->members.count; i++) {
        const struct member *member = &links->members.items[i];
        if (member->id == self || now_ms < links->next_dial_ms[i])
            continue;
        links->next_dial_ms[i] = now_ms + (member->id < self ? REDIAL_MS : KNOCK_MS);
        if (!is_in_touch(links, member->id))
            dial(links, member);
    }
}

void dialer_back_off(struct links *links, uint64_t peer)
{
    const struct member *member = members_find(&links->members, peer);
    if (member)
        links->next_dial_ms[member - links->members.items] = links_now_ms(links) + BACK_OFF_MS;
}

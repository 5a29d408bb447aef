/* How much each user has with the node at once.
 *
 * The leader's queue and a node's reads are first come, first served, and a command of a few bytes
 * can take milliseconds. So the rate of messages does not bound how long others wait. This does. */
#include "front/redis/peer.h"

/* The rest is for first commands, so that pipelines cannot keep out the user's other clients. */
#define PIPELINED_MAX_WEIGHT 256
#define MAX_WEIGHT 384

/* The leader still runs a write whose client has gone. This is more than its first try takes. */
#define ABANDONED_WRITE_MS 8

struct user_load {
    UT_hash_handle hh;
    struct bytes key; /* the account's */
    size_t weight;
    uint64_t abandoned_until_ms;
};

static struct user_load *find(const struct peer *peer)
{
    struct user_load *load;
    TABLE_FIND(peer->port->loads, peer->client->account->key, load);
    return load;
}

bool load_has_room(const struct peer *peer)
{
    const struct user_load *load = peer->client->account ? find(peer) : NULL;
    if (!load)
        return true;
    struct front *front = peer_front(peer);
    uint64_t left_ms =
        load->abandoned_until_ms - MIN(load->abandoned_until_ms, front_now_ms(front));
    /* Without a quorum nothing runs, and each client should hear that in time. */
    return load->weight + left_ms / ABANDONED_WRITE_MS <
               (peer->flights ? PIPELINED_MAX_WEIGHT : MAX_WEIGHT) ||
           (!peer->flights && node_status(front->options.node).cut_off);
}

struct user_load *load_add(struct peer *peer, size_t weight)
{
    struct user_load *load = find(peer);
    if (!load) {
        load = NEW(struct user_load);
        load->key = bytes_clone(peer->client->account->key);
        TABLE_ADD(peer->port->loads, load);
    }
    load->weight += weight;
    return load;
}

void load_remove(struct user_load *load, size_t weight)
{
    load->weight -= weight;
}

void load_note_abandoned_write(struct user_load *load, uint64_t now_ms)
{
    load->abandoned_until_ms = MAX(load->abandoned_until_ms, now_ms) + ABANDONED_WRITE_MS;
}

void loads_sweep(struct redis_port *port, uint64_t now_ms)
{
    struct user_load *load, *next;
    HASH_ITER (hh, port->loads, load, next) {
        if (load->weight || load->abandoned_until_ms > now_ms)
            continue;
        TABLE_DELETE(hh, port->loads, load);
        bytes_free(load->key);
        free(load);
    }
}

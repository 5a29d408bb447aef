/* The commands of one client that are with the node: reads, or writes for the leader.
 *
 * Each kind keeps its order, but the two would not among each other. So a read behind a write goes
 * to the leader too, and a write behind a read waits for it. */
#include "front/access.h"
#include "front/redis/peer.h"
#include "state/redis/redis.h"

#define MAX_WEIGHT 128
#define BULKY_WEIGHT 32
#define BULKY_REQUEST_BYTES (16 * KIB)
#define MAX_FOLLOWING_BYTES (16 * KIB)

/* Clients retry the first by themselves, and know nothing of the second. */
#define NOT_RUN "TRYAGAIN the command did not run: %s"
#define MAY_HAVE_RUN "UNKNOWN the command may or may not have run: %s"

struct flight {
    struct peer *peer;
    bool is_read, is_publish;
    size_t weight;
    struct user_load *load;
    struct node_write write;
    struct node_read read;
    struct buffer request, reply; /* of a read */
    struct bytes channel;
    struct buffer following; /* the front end's own replies to the next commands */
    struct flight *prev, *next;
};

static struct reply straight_to(struct peer *peer)
{
    return (struct reply){outbox_tail(&peer->client->outbox), peer->is_resp3};
}

struct reply peer_reply(struct peer *peer)
{
    return peer->flights ? (struct reply){&peer->flights->prev->following, peer->is_resp3}
                         : straight_to(peer);
}

static bool needs_leader(unsigned traits)
{
    return traits & (COMMAND_WRITES | COMMAND_SCRIPTS);
}

bool flights_have_room(const struct peer *peer, unsigned traits)
{
    const struct flight *last = peer->flights ? peer->flights->prev : NULL;
    if (!(traits & COMMAND_LOCAL) &&
        (node_is_congested(peer_front(peer)->options.node) || !load_has_room(peer)))
        return false;
    return !last ||
           (!(traits & COMMAND_ALONE) && !(last->is_read && needs_leader(traits)) &&
            peer->flight_weight < MAX_WEIGHT && last->following.size < MAX_FOLLOWING_BYTES);
}

/* For the oldest, once its own reply has been written. */
static void land(struct flight *flight)
{
    struct peer *peer = flight->peer;
    ASSERT(flight == peer->flights);
    if (!peer->client->stream.closing)
        buffer_add(straight_to(peer).out, buffer_bytes(&flight->following));
    DL_DELETE(peer->flights, flight);
    peer->flight_weight -= flight->weight;
    load_remove(flight->load, flight->weight);
    buffer_free(&flight->request);
    buffer_free(&flight->reply);
    buffer_free(&flight->following);
    bytes_free(flight->channel);
    free(flight);
}

static void land_unanswered(struct flight *flight, const char *why)
{
    if (flight->write.maybe_decided)
        load_note_abandoned_write(flight->load, front_now_ms(peer_front(flight->peer)));
    if (!flight->peer->client->stream.closing)
        reply_error(straight_to(flight->peer), flight->write.maybe_decided ? MAY_HAVE_RUN : NOT_RUN,
                    why);
    land(flight);
}

void flights_abandon(struct peer *peer)
{
    struct node *node = peer_front(peer)->options.node;
    struct flight *flight, *next;
    DL_FOREACH_SAFE (peer->flights, flight, next) {
        if (flight->is_read)
            node_read_cancel(node, &flight->read);
        else
            node_write_cancel(node, &flight->write);
        land_unanswered(flight, "the connection is closing");
    }
}

/* The later ones must not overtake it, and another node may do better. */
static void give_up(struct flight *flight)
{
    struct peer *peer = flight->peer;
    land_unanswered(flight, node_no_quorum.message);
    peer_end(peer);
}

static void on_result(struct node_write *write, const struct result *result)
{
    struct flight *flight = CONTAINER_OF(write, struct flight, write);
    struct peer *peer = flight->peer;
    if (result->code == ERR_NO_QUORUM || result->code == ERR_OUTCOME_UNKNOWN) {
        give_up(flight);
        return;
    }
    struct reply reply = straight_to(peer);
    if (result->code)
        reply_error(reply, "%s %.*s",
                    result->code == ERR_UNAUTHORIZED ? "NOAUTH"
                    : result->code == ERR_DISK_FULL  ? "OOM"
                                                     : "ERR",
                    BYTES_ARGS(result->message));
    else if (flight->is_publish && bytes_start_with(result->body, BYTES(":")))
        reply_integer(reply, (int64_t)subscriptions_count_hearers(peer->port, flight->channel));
    else
        buffer_add(reply.out, result->body);
    land(flight);
    peer_check_backlog(peer);
}

static void look(struct node_read *read, struct state *state)
{
    struct flight *flight = CONTAINER_OF(read, struct flight, read);
    struct front *front = peer_front(flight->peer);
    arena_clear(&front->scratch);
    redis_read(state, &front->scratch, front_wall_clock_ms(front), buffer_bytes(&flight->request),
               &flight->reply);
}

static void on_read(struct node_read *read, const struct error *error)
{
    struct flight *flight = CONTAINER_OF(read, struct flight, read);
    if (error) {
        give_up(flight);
        return;
    }
    buffer_add(straight_to(flight->peer).out, buffer_bytes(&flight->reply));
    land(flight);
}

static void start_write(struct flight *flight, struct bytes text)
{
    struct peer *peer = flight->peer;
    struct front *front = peer_front(peer);
    struct request request = {.kind = REQUEST_REDIS, .text = text};
    access_grant_service(&peer->identity, SERVICE_LOCKS, NO_BYTES, &request);
    /* Had its token been revoked up to here, the connection would have been closed. */
    access_stamp(front, &peer->identity, node_applied_index(front->options.node), &request);
    flight->write = (struct node_write){.on_result = on_result, .stream = peer->id};
    node_write_start(front->options.node, &flight->write, &request);
}

void flight_start(struct peer *peer, struct buffer *request, unsigned traits,
                  const struct bytes *channel)
{
    struct flight *flight = NEW(struct flight);
    flight->peer = peer;
    flight->is_read = peer->flights ? peer->flights->is_read : !needs_leader(traits);
    flight->weight =
        traits & COMMAND_BULKY || request->size > BULKY_REQUEST_BYTES ? BULKY_WEIGHT : 1;
    flight->is_publish = channel;
    flight->channel = channel ? bytes_clone(*channel) : NO_BYTES;
    peer->flight_weight += flight->weight;
    flight->load = load_add(peer, flight->weight);
    DL_APPEND(peer->flights, flight);
    if (flight->is_read) {
        flight->request = *request;
        flight->read = (struct node_read){.look = look, .on_done = on_read};
        node_read_start(peer_front(peer)->options.node, &flight->read);
    } else {
        start_write(flight, buffer_bytes(request));
        buffer_free(request);
    }
}

#include "front/redis/peer.h"

#include "front/access.h"
#include "front/crowding.h"
#include "net/http.h"
#include "state/redis/bounds.h"

/* Enough for HELLO with the longest token that HTTP takes. */
static const struct resp_limits before_auth = {HTTP_HEAD_MAX_BYTES + KIB, 10};
static const struct resp_limits after_auth = {REDIS_REQUEST_MAX_BYTES, REDIS_REQUEST_MAX_WORDS};

/* Clients keep idle connections for ever, and need not ping. */
#define KEEPALIVE_SECONDS 60

static struct peer *peer_of(struct protocol *protocol)
{
    return CONTAINER_OF(protocol, struct peer, protocol);
}

void peer_end(struct peer *peer)
{
    admission_cancel(peer);
    flights_abandon(peer);
    peer->is_leaving = true;
    if (!client_is_ending(peer->client))
        client_finish(peer->client);
}

void peer_check_backlog(struct peer *peer)
{
    if (outbox_backlog(&peer->client->outbox) > peer_front(peer)->options.client_queue_bytes)
        stream_close(&peer->client->stream);
}

static bool is_ending(const struct peer *peer)
{
    return peer->is_leaving || client_is_ending(peer->client);
}

/* False if there is no whole command, or it has to wait. */
static bool take_command(struct peer *peer)
{
    struct arena *scratch = &peer_front(peer)->scratch;
    struct bytes input = bytes_from(buffer_bytes(&peer->input), peer->taken_bytes);
    if (peer->reader.is_whole && !dispatch_may_start(peer, peer->held_traits))
        return false;
    const char *problem =
        resp_scan(&peer->reader, input, peer->client->account ? after_auth : before_auth);
    if (problem) {
        reply_error(peer_reply(peer), "ERR Protocol error: %s", problem);
        peer->is_leaving = true;
    }
    if (!peer->reader.is_whole)
        return false;
    arena_clear(scratch);
    if (peer->reader.word_count && !dispatch(peer, resp_words(&peer->reader, input, scratch)))
        return false;
    peer->taken_bytes += peer->reader.size_bytes;
    peer->reader = (struct resp_reader){0};
    return true;
}

static void hold_input(struct peer *peer)
{
    struct error error;
    if (peer->client->account && !is_ending(peer) &&
        !client_hold_input(peer->client, peer->input.size + peer->multi.packed.size, &error)) {
        reply_error(peer_reply(peer), "ERR %s", error.message);
        peer->is_leaving = true;
    }
    if (is_ending(peer))
        multi_discard(peer);
    if (is_ending(peer) || peer->taken_bytes == peer->input.size) {
        buffer_free(&peer->input);
        peer->taken_bytes = 0;
    }
}

static bool resume(struct protocol *protocol)
{
    struct peer *peer = peer_of(protocol);
    bool took_any = false;
    while (peer->taken_bytes < peer->input.size && !is_ending(peer) && take_command(peer))
        took_any = true;
    hold_input(peer);
    if (took_any) /* to the back of the line, or it would take all the room that its user gets */
        client_set_waiting(peer->client, false);
    client_set_waiting(peer->client,
                       peer->is_leaving ? peer->flights != NULL : peer->reader.is_whole);
    if (peer->is_leaving && !peer->flights)
        peer_end(peer);
    return took_any;
}

static void receive(struct protocol *protocol, struct bytes data)
{
    struct peer *peer = peer_of(protocol);
    if (is_ending(peer))
        return;
    if (!peer->client->account && peer_front(peer)->options.allows_anonymous_locks)
        peer->is_leaving = !admit_anonymously(peer);
    buffer_drop_front(&peer->input, peer->taken_bytes);
    peer->taken_bytes = 0;
    buffer_add(&peer->input, data);
    resume(protocol);
}

static void check(struct protocol *protocol, const struct node_status *status, uint64_t now_ms)
{
    struct peer *peer = peer_of(protocol);
    struct client *client = peer->client;
    struct front *front = client->front;
    struct error error;
    if (client->account && !peer->keeps_alive) {
        peer->keeps_alive = true;
        uv_tcp_keepalive(&client->stream.tcp, true, KEEPALIVE_SECONDS);
    }
    bool is_unwelcome = client->account
                            ? !access_is_current(front, &peer->identity, &error)
                            : now_ms - peer->connected_ms > front->options.limits.idle_timeout_ms;
    /* A subscriber would wait here in silence, and another node may have its messages. */
    if (is_unwelcome || (status->cut_off && subscriptions_count(peer)) ||
        (front->is_draining && (!peer->flights || status->is_removed)))
        peer_end(peer);
}

static void check_rights(struct protocol *protocol)
{
    struct peer *peer = peer_of(protocol);
    struct error error;
    if (!access_still_holds(peer_front(peer), &peer->identity, &error))
        peer_end(peer);
}

static void free_peer(struct protocol *protocol)
{
    struct peer *peer = peer_of(protocol);
    admission_cancel(peer);
    flights_abandon(peer);
    subscriptions_end(peer);
    multi_discard(peer);
    identity_free(&peer->identity);
    buffer_free(&peer->input);
    bytes_free(peer->name);
    peer->port->peer_count--;
    free(peer);
}

void peer_start(struct client *client)
{
    struct peer *peer = NEW(struct peer);
    peer->protocol = (struct protocol){receive, resume, check, free_peer, check_rights, NULL};
    peer->client = client;
    peer->port = client->front->parts[PART_REDIS];
    peer->port->peer_count++;
    peer->id = ++client->front->last_stream;
    peer->connected_ms = front_now_ms(client->front);
    client->protocol = &peer->protocol;
}

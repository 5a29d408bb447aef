/* peer: one client of the Redis port. Loop thread only.
 *
 * Its commands start in the order that they came, and its replies leave in that order. One that
 * cannot start yet stays in the input, and the socket is not read meanwhile. */
#pragma once

#include "front/accounts.h"
#include "front/redis/reader.h"
#include "state/redis/commands.h"

/* The Redis whose replies these are. Clients choose their commands by it. */
#define REDIS_VERSION "7.0.15"

enum front_trait {
    COMMAND_LOCAL = COMMAND_FRONT_TRAITS, /* the front end answers it, and is given a peer_call */
    COMMAND_ALONE = COMMAND_FRONT_TRAITS << 1,       /* it waits for all earlier replies */
    COMMAND_BEFORE_AUTH = COMMAND_FRONT_TRAITS << 2, /* these three say when else it is allowed */
    COMMAND_IN_MULTI = COMMAND_FRONT_TRAITS << 3,
    COMMAND_IF_SUBSCRIBED = COMMAND_FRONT_TRAITS << 4
};

enum subscription_kind {
    TO_CHANNEL,
    TO_PATTERN,
    SUBSCRIPTION_KINDS
};

struct redis_port {
    struct front *front;
    struct topic *topic;
    struct subscriber subscriber;
    struct channel *channels[SUBSCRIPTION_KINDS];
    struct user_load *loads;
    size_t peer_count;
};

/* The commands since MULTI. */
struct multi {
    bool is_open, has_failed;
    struct buffer packed;
    size_t count, word_count;
    unsigned traits;
};

struct peer {
    struct protocol protocol;
    struct client *client;
    struct redis_port *port;
    uint64_t id; /* also its stream of writes */
    struct bytes name;
    bool is_resp3, keeps_alive;
    bool is_leaving; /* it takes no more commands, and closes after its last reply */

    struct buffer input;
    size_t taken_bytes;
    struct resp_reader reader;
    unsigned held_traits; /* of the command that waits */
    uint64_t connected_ms;

    struct identity identity; /* while the client is in an account */
    struct node_read catch_up;
    bool is_catching_up, has_caught_up, awaits_signature, awaits_catch_up;

    struct flight *flights; /* all reads, or all writes */
    size_t flight_weight;
    struct multi multi;
    struct channel_subscription *subscriptions[SUBSCRIPTION_KINDS];
};

struct peer_call {
    struct call call;
    struct peer *peer;
    bool must_wait; /* set in place of a reply: the same command comes again later */
};

static inline struct peer_call *peer_call_of(struct call *call)
{
    return CONTAINER_OF(call, struct peer_call, call);
}

static inline struct front *peer_front(const struct peer *peer)
{
    return peer->client->front;
}

/* peer.c */
void peer_start(struct client *client);

/* Answers what is in flight as far as that is known, and closes. */
void peer_end(struct peer *peer);

/* Disconnects a client that has let too much pile up. */
void peer_check_backlog(struct peer *peer);

/* dispatch.c */
extern const struct command_group connection_commands, transaction_commands, subscription_commands,
    information_commands;

/* Ends with NULL. */
extern const struct command_group *const front_command_groups[];

/* False if the command has to wait. */
bool dispatch(struct peer *peer, struct words words);
bool dispatch_may_start(const struct peer *peer, unsigned traits);

/* flights.c */

/* Where the next reply goes, behind those that are still to come. Borrowed until the next call. */
struct reply peer_reply(struct peer *peer);

bool flights_have_room(const struct peer *peer, unsigned traits);

/* Takes over `request`. `channel` is that of a PUBLISH, or NULL. */
void flight_start(struct peer *peer, struct buffer *request, unsigned traits,
                  const struct bytes *channel);
void flights_abandon(struct peer *peer);

/* load.c. A load lasts while it has weight. */
bool load_has_room(const struct peer *peer);
struct user_load *load_add(struct peer *peer, size_t weight);
void load_remove(struct user_load *load, size_t weight);
void load_note_abandoned_write(struct user_load *load, uint64_t now_ms);
void loads_sweep(struct redis_port *port, uint64_t now_ms);

/* admission.c. These reply with an error, or set `must_wait`, if they return false. */
bool admit_with_token(struct peer_call *call, struct bytes token);
bool admit_anonymously(struct peer *peer);
bool admission_is_waiting(const struct peer *peer);
void admission_cancel(struct peer *peer);

/* multi.c */
void multi_add(struct peer_call *own);
void multi_discard(struct peer *peer);

/* subscriptions.c */
void subscriptions_hear(struct subscriber *subscriber, struct news *news);
size_t subscriptions_count(const struct peer *peer);
size_t subscriptions_count_hearers(struct redis_port *port, struct bytes name);
void subscriptions_end(struct peer *peer);

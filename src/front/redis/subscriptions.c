/* SUBSCRIBE and PSUBSCRIBE. Each node hears every message once it has committed, and passes it to
 * its own subscribers. */
#include "front/redis/peer.h"
#include "state/redis/bounds.h"
#include "state/redis/glob.h"
#include "state/redis/redis.h"

/* Each message is matched against all of them. */
#define PATTERNS_MAX 1000

/* A channel or a pattern that somebody on this node listens to. */
struct channel {
    UT_hash_handle hh;
    struct bytes key;
    struct glob *glob; /* of a pattern */
    struct channel_subscription *subscriptions;
    size_t count;
};

struct channel_subscription {
    UT_hash_handle hh;
    struct bytes key; /* the channel's */
    struct channel *channel;
    struct peer *peer;
    struct channel_subscription *prev, *next;
};

size_t subscriptions_count(const struct peer *peer)
{
    return HASH_COUNT(peer->subscriptions[TO_CHANNEL]) +
           HASH_COUNT(peer->subscriptions[TO_PATTERN]);
}

static struct shared *encode(const struct channel *channel, struct bytes name, struct bytes text,
                             bool is_resp3)
{
    struct shared *message = shared_new();
    struct reply reply = {&message->buffer, is_resp3};
    reply_push(reply, channel->glob ? 4 : 3);
    reply_bulk(reply, channel->glob ? BYTES("pmessage") : BYTES("message"));
    if (channel->glob)
        reply_bulk(reply, channel->key);
    reply_bulk(reply, name);
    reply_bulk(reply, text);
    return message;
}

static void deliver(const struct channel *channel, struct bytes name, struct bytes text)
{
    struct shared *encoded[2] = {0};
    for (struct channel_subscription *each = channel->subscriptions; each; each = each->next) {
        struct peer *peer = each->peer;
        if (client_is_ending(peer->client))
            continue;
        if (!encoded[peer->is_resp3])
            encoded[peer->is_resp3] = encode(channel, name, text, peer->is_resp3);
        outbox_add_shared(&peer->client->outbox, encoded[peer->is_resp3]);
        peer_check_backlog(peer);
    }
    for (size_t i = 0; i < COUNT_OF(encoded); i++)
        if (encoded[i])
            shared_release(encoded[i]);
}

/* The channel of that name, and then each pattern that matches it. Start with NULL. */
static struct channel *next_match(struct redis_port *port, struct bytes name, struct channel *last)
{
    struct channel *next = NULL;
    if (!last)
        TABLE_FIND(port->channels[TO_CHANNEL], name, next);
    if (next)
        return next;
    next = last && last->glob ? last->hh.next : port->channels[TO_PATTERN];
    while (next && !glob_matches(next->glob, name))
        next = next->hh.next;
    return next;
}

size_t subscriptions_count_hearers(struct redis_port *port, struct bytes name)
{
    size_t count = 0;
    for (struct channel *channel = NULL; (channel = next_match(port, name, channel));)
        count += channel->count;
    return count;
}

/* Redis has no other way to say that messages were lost. */
static void disconnect_all(struct redis_port *port)
{
    for (size_t kind = 0; kind < SUBSCRIPTION_KINDS; kind++)
        for (struct channel *channel = port->channels[kind]; channel; channel = channel->hh.next)
            for (struct channel_subscription *each = channel->subscriptions; each;
                 each = each->next)
                peer_end(each->peer);
}

void subscriptions_hear(struct subscriber *subscriber, struct news *news)
{
    struct redis_port *port = CONTAINER_OF(subscriber, struct redis_port, subscriber);
    struct bytes name, text;
    if (news->kind == NEWS_GAP)
        disconnect_all(port);
    else if (redis_message_read(news->text, &name, &text))
        for (struct channel *channel = NULL; (channel = next_match(port, name, channel));)
            deliver(channel, name, text);
}

static struct channel *find_or_add(struct redis_port *port, enum subscription_kind kind,
                                   struct bytes name)
{
    struct channel *channel;
    TABLE_FIND(port->channels[kind], name, channel);
    if (channel)
        return channel;
    channel = NEW(struct channel);
    channel->key = bytes_clone(name);
    if (kind == TO_PATTERN)
        glob_compile(name, channel->glob = NEW(struct glob));
    TABLE_ADD(port->channels[kind], channel);
    return channel;
}

static void add(struct peer *peer, enum subscription_kind kind, struct bytes name)
{
    struct channel_subscription *subscription;
    TABLE_FIND(peer->subscriptions[kind], name, subscription);
    if (subscription)
        return;
    struct channel *channel = find_or_add(peer->port, kind, name);
    subscription = NEW(struct channel_subscription);
    *subscription =
        (struct channel_subscription){.key = channel->key, .channel = channel, .peer = peer};
    TABLE_ADD(peer->subscriptions[kind], subscription);
    DL_APPEND(channel->subscriptions, subscription);
    channel->count++;
    peer->client->account->subscription_count++;
}

static void drop(struct peer *peer, enum subscription_kind kind,
                 struct channel_subscription *subscription)
{
    struct channel *channel = subscription->channel;
    TABLE_DELETE(hh, peer->subscriptions[kind], subscription);
    DL_DELETE(channel->subscriptions, subscription);
    free(subscription);
    peer->client->account->subscription_count--;
    if (--channel->count)
        return;
    TABLE_DELETE(hh, peer->port->channels[kind], channel);
    bytes_free(channel->key);
    free(channel->glob);
    free(channel);
}

void subscriptions_end(struct peer *peer)
{
    for (enum subscription_kind kind = 0; kind < SUBSCRIPTION_KINDS; kind++)
        while (peer->subscriptions[kind])
            drop(peer, kind, peer->subscriptions[kind]);
}

/* `name` may be NULL. */
static void confirm(const struct call *call, const struct bytes *name, size_t count)
{
    reply_push(call->reply, 3);
    reply_bulk(call->reply, bytes_of(call->command->name));
    if (name)
        reply_bulk(call->reply, *name);
    else
        reply_null(call->reply);
    reply_integer(call->reply, (int64_t)count);
}

static bool check_patterns(const struct call *call, struct redis_port *port)
{
    size_t count = HASH_COUNT(port->channels[TO_PATTERN]);
    for (size_t i = 1; i < call->count; i++) {
        struct channel *known;
        struct glob glob;
        TABLE_FIND(port->channels[TO_PATTERN], call->words[i], known);
        if (!known && ++count > PATTERNS_MAX)
            return REJECT(call->reply, "ERR a node can have %d patterns", PATTERNS_MAX);
        if (!known && !glob_compile(call->words[i], &glob))
            return REJECT(call->reply, GLOB_REFUSAL);
    }
    return true;
}

static bool check_channels(const struct call *call, struct peer *peer)
{
    struct error error;
    for (size_t i = 1; i < call->count; i++)
        if (call->words[i].size > REDIS_NAME_MAX_BYTES)
            return REJECT(call->reply, "ERR a channel can have %d bytes", REDIS_NAME_MAX_BYTES);
    return account_check_subscriptions(peer->client, call->count - 1, &error) ||
           REJECT(call->reply, "ERR %s", error.message);
}

static void subscribe(struct call *call)
{
    struct peer *peer = peer_call_of(call)->peer;
    enum subscription_kind kind = call->command->variant;
    if (!check_channels(call, peer) || (kind == TO_PATTERN && !check_patterns(call, peer->port)))
        return;
    for (size_t i = 1; i < call->count; i++) {
        add(peer, kind, call->words[i]);
        confirm(call, &call->words[i], subscriptions_count(peer));
    }
}

static void unsubscribe(struct call *call)
{
    struct peer *peer = peer_call_of(call)->peer;
    enum subscription_kind kind = call->command->variant;
    struct channel_subscription *subscription;
    if (call->count == 1 && !peer->subscriptions[kind])
        confirm(call, NULL, subscriptions_count(peer));
    while (call->count == 1 && (subscription = peer->subscriptions[kind])) {
        confirm(call, &subscription->key, subscriptions_count(peer) - 1);
        drop(peer, kind, subscription);
    }
    for (size_t i = 1; i < call->count; i++) {
        TABLE_FIND(peer->subscriptions[kind], call->words[i], subscription);
        if (subscription)
            drop(peer, kind, subscription);
        confirm(call, &call->words[i], subscriptions_count(peer));
    }
}

#define LISTENING (COMMAND_LOCAL | COMMAND_ALONE | COMMAND_IF_SUBSCRIBED)

static const struct redis_command commands[] = {
    {"subscribe", -2, LISTENING, subscribe, TO_CHANNEL, "channel [channel ...]"},
    {"psubscribe", -2, LISTENING, subscribe, TO_PATTERN, "pattern [pattern ...]"},
    {"unsubscribe", -1, LISTENING, unsubscribe, TO_CHANNEL, "[channel ...]"},
    {"punsubscribe", -1, LISTENING, unsubscribe, TO_PATTERN, "[pattern ...]"},
};

const struct command_group subscription_commands = COMMAND_GROUP("pubsub", commands);

/* Decides whether a command is allowed, whether it can start yet, and who answers it. */
#include "front/access.h"
#include "front/redis/peer.h"
#include "state/redis/redis.h"

/* A client that does not read its replies gets no more until it has. */
#define MAX_BACKLOG_BYTES MIB
#define MAX_BACKLOG_BEFORE_AUTH_BYTES (16 * KIB)

const struct command_group *const front_command_groups[] = {
    &connection_commands, &transaction_commands, &subscription_commands, &information_commands,
    NULL};

static const struct redis_command *find(struct bytes name)
{
    const struct redis_command *command = command_find(name);
    for (size_t i = 0; front_command_groups[i] && !command; i++)
        command = command_find_in(front_command_groups[i], name);
    return command;
}

bool dispatch_may_start(const struct peer *peer, unsigned traits)
{
    const struct client *client = peer->client;
    if (client->front->is_draining || admission_is_waiting(peer) ||
        !flights_have_room(peer, traits))
        return false;
    return client->account
               ? outbox_backlog(&client->outbox) < MAX_BACKLOG_BYTES && account_may_send(client)
               : outbox_backlog(&client->outbox) < MAX_BACKLOG_BEFORE_AUTH_BYTES;
}

/* What starting it now would come to. */
static unsigned traits_now(const struct peer *peer, const struct redis_command *command)
{
    if (!command || command->traits & COMMAND_STATELESS)
        return COMMAND_LOCAL;
    if (!peer->multi.is_open)
        return command->traits;
    return strcmp(command->name, "exec") ? COMMAND_LOCAL : peer->multi.traits;
}

static bool is_only_listening(const struct peer *peer)
{
    return !peer->is_resp3 && subscriptions_count(peer);
}

static bool is_allowed(const struct peer *peer, const struct call *call)
{
    /* Clients look for these words, to fall back on older commands. */
    if (!call->command)
        return REJECT(call->reply, "ERR unknown command '%.*s'", EXCERPT(call->words[0]));
    if (!call_check(call))
        return false;
    const char *name = call->command->name;
    unsigned traits = call->command->traits;
    struct error error;
    if (!peer->client->account && !(traits & COMMAND_BEFORE_AUTH))
        return REJECT(call->reply, "NOAUTH Authentication required.");
    if (is_only_listening(peer) && !(traits & COMMAND_IF_SUBSCRIBED) && strcmp(name, "ping") != 0)
        return REJECT(call->reply,
                      "ERR Can't execute '%s': only (P)SUBSCRIBE / (P)UNSUBSCRIBE / PING / QUIT "
                      "are allowed in this context",
                      name);
    if (peer->multi.is_open && traits & COMMAND_LOCAL && !(traits & COMMAND_IN_MULTI))
        return REJECT(call->reply, "ERR Command not allowed inside a transaction");
    return !(traits & (COMMAND_WRITES | COMMAND_SCRIPTS)) ||
           access_check_service(&peer->identity, RIGHT_EDIT, SERVICE_LOCKS, NO_BYTES, &error) ||
           REJECT(call->reply, "NOPERM %s", error.message);
}

/* In RESP2, all that a subscriber gets has the form of a message. */
static void answer_listener_ping(const struct call *call)
{
    reply_array(call->reply, 2);
    reply_bulk(call->reply, BYTES("pong"));
    reply_bulk(call->reply, call->count > 1 ? call->words[1] : NO_BYTES);
}

static void send_on(struct peer *peer, const struct call *call)
{
    struct buffer request = {0};
    redis_request_begin(&request, peer->is_resp3, false, 1);
    redis_request_add(&request, (struct words){call->words, call->count});
    flight_start(peer, &request, call->command->traits,
                 strcmp(call->command->name, "publish") ? NULL : &call->words[1]);
}

static void carry_out(struct peer_call *own)
{
    struct peer *peer = own->peer;
    struct call *call = &own->call;
    if (!is_allowed(peer, call))
        peer->multi.has_failed = peer->multi.is_open;
    else if (peer->multi.is_open && !(call->command->traits & COMMAND_IN_MULTI))
        multi_add(own);
    else if (call->command->traits & COMMAND_STATELESS && is_only_listening(peer))
        answer_listener_ping(call);
    else if (call->command->traits & (COMMAND_LOCAL | COMMAND_STATELESS))
        call->command->carry_out(call);
    else
        send_on(peer, call);
}

bool dispatch(struct peer *peer, struct words words)
{
    struct client *client = peer->client;
    const struct redis_command *command = find(words.items[0]);
    peer->held_traits = traits_now(peer, command);
    if (!dispatch_may_start(peer, peer->held_traits)) {
        client->front->hits[HIT_USER_MESSAGES] += client->account && !account_may_send(client);
        return false;
    }
    struct peer_call call = {
        {command, words.items, words.count, peer_reply(peer), NULL}, peer, false};
    carry_out(&call);
    if (client->account)
        account_note_message(client, 0);
    return !call.must_wait;
}

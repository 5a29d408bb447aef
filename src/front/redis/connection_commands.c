/* The commands that set up a connection, and end it. */
#include "front/redis/peer.h"

#define NAME_MAX_BYTES 256

/* A user's name before the password is ignored: the token says who it is. */
static void authenticate(struct call *call)
{
    if (call->count > 3)
        reply_error(call->reply, SYNTAX_ERROR);
    else if (admit_with_token(peer_call_of(call), call->words[call->count - 1]))
        reply_ok(call->reply);
}

static bool check_name(const struct call *call, struct bytes name)
{
    for (size_t i = 0; i < name.size; i++)
        if (name.data[i] <= ' ' || name.data[i] > '~')
            return REJECT(
                call->reply,
                "ERR Client names cannot contain spaces, newlines or special characters.");
    return name.size <= NAME_MAX_BYTES ||
           REJECT(call->reply, "ERR a client's name can have %d bytes", NAME_MAX_BYTES);
}

static void set_name(struct peer *peer, struct bytes name)
{
    bytes_free(peer->name);
    peer->name = bytes_clone(name);
}

struct greeting {
    int64_t version;
    const struct bytes *token, *name;
};

static bool read_greeting(const struct call *call, struct greeting *greeting)
{
    if (call->count > 1 && !word_to_integer(call->words[1], &greeting->version))
        return REJECT(call->reply, "ERR Protocol version is not an integer or out of range");
    if (greeting->version != 2 && greeting->version != 3)
        return REJECT(call->reply, "NOPROTO unsupported protocol version");
    for (size_t i = 2; i < call->count; i++) {
        if (word_is(call->words[i], "auth") && i + 2 < call->count)
            greeting->token = &call->words[i += 2];
        else if (word_is(call->words[i], "setname") && i + 1 < call->count)
            greeting->name = &call->words[++i];
        else
            return REJECT(call->reply, "ERR Syntax error in HELLO option '%.*s'",
                          EXCERPT(call->words[i]));
    }
    return !greeting->name || check_name(call, *greeting->name);
}

static void add_fact(struct reply reply, const char *name, const char *text)
{
    reply_bulk(reply, bytes_of(name));
    reply_bulk(reply, bytes_of(text));
}

static void introduce(struct peer *peer)
{
    struct reply reply = peer_reply(peer);
    reply_map(reply, 7);
    add_fact(reply, "server", "redis");
    add_fact(reply, "version", REDIS_VERSION);
    reply_bulk(reply, BYTES("proto"));
    reply_integer(reply, peer->is_resp3 ? 3 : 2);
    reply_bulk(reply, BYTES("id"));
    reply_integer(reply, (int64_t)peer->id);
    add_fact(reply, "mode", "standalone");
    add_fact(reply, "role", "master");
    reply_bulk(reply, BYTES("modules"));
    reply_array(reply, 0);
}

static void greet(struct call *call)
{
    struct peer *peer = peer_call_of(call)->peer;
    struct greeting greeting = {.version = peer->is_resp3 ? 3 : 2};
    if (!read_greeting(call, &greeting) ||
        (greeting.token && !admit_with_token(peer_call_of(call), *greeting.token)))
        return;
    if (!peer->client->account) {
        reply_error(call->reply, "NOAUTH HELLO needs AUTH before it, or its own option AUTH");
        return;
    }
    if (greeting.name)
        set_name(peer, *greeting.name);
    peer->is_resp3 = greeting.version == 3;
    introduce(peer);
}

static void manage_client(struct call *call)
{
    struct peer *peer = peer_call_of(call)->peer;
    struct bytes verb = call->words[1];
    if (word_is(verb, "id") && call->count == 2) {
        reply_integer(call->reply, (int64_t)peer->id);
    } else if (word_is(verb, "getname") && call->count == 2) {
        if (peer->name.size)
            reply_bulk(call->reply, peer->name);
        else
            reply_null(call->reply);
    } else if (word_is(verb, "setinfo") && call->count == 4) {
        reply_ok(call->reply);
    } else if (!word_is(verb, "setname") || call->count != 3) {
        call_reject_subcommand(call);
    } else if (check_name(call, call->words[2])) {
        set_name(peer, call->words[2]);
        reply_ok(call->reply);
    }
}

static void select_database(struct call *call)
{
    int64_t number;
    if (!call_integer(call, 1, &number))
        return;
    if (number)
        reply_error(call->reply, "ERR DB index is out of range");
    else
        reply_ok(call->reply);
}

static void quit(struct call *call)
{
    reply_ok(call->reply);
    peer_call_of(call)->peer->is_leaving = true;
}

#define OPENING (COMMAND_LOCAL | COMMAND_ALONE | COMMAND_BEFORE_AUTH)
#define ALWAYS (COMMAND_LOCAL | COMMAND_BEFORE_AUTH | COMMAND_IN_MULTI | COMMAND_IF_SUBSCRIBED)

static const struct redis_command commands[] = {
    {"auth", -2, OPENING, authenticate, 0, "[user] token"},
    {"hello", -1, OPENING, greet, 0, "[2|3 [AUTH user token] [SETNAME name]]"},
    {"client", -2, COMMAND_LOCAL, manage_client, 0, "ID|GETNAME|SETNAME name|SETINFO what text"},
    {"select", 2, COMMAND_LOCAL, select_database, 0, "0"},
    {"quit", -1, ALWAYS, quit, 0, ""},
};

const struct command_group connection_commands = COMMAND_GROUP("connection", commands);

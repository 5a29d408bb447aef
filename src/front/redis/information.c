/* The commands that describe the server. To a client, each node is a master without replicas:
 * any of them takes writes, and an answer needs no WAIT. */
#include "base/version.h"
#include "front/redis/peer.h"

static bool is_wanted(const struct call *call, const char *section)
{
    static const char *const all[] = {"all", "default", "everything"};
    for (size_t i = 1; i < call->count; i++)
        if (word_is(call->words[i], section) || word_to_flag(call->words[i], all, COUNT_OF(all)))
            return true;
    return call->count == 1;
}

static void inform(struct call *call)
{
    struct buffer clients = {0}, text = {0};
    buffer_printf(&clients, "connected_clients:%zu", peer_call_of(call)->peer->port->peer_count);
    const char *const sections[][2] = {{"Server", "redis_version:" REDIS_VERSION
                                                  "\r\nredis_mode:standalone\r\n"
                                                  "rowlock_version:" ROWLOCK_VERSION},
                                       {"Clients", buffer_string(&clients)},
                                       {"Persistence", "loading:0\r\naof_enabled:0"},
                                       {"Replication", "role:master\r\nconnected_slaves:0"},
                                       {"Cluster", "cluster_enabled:0"}};
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        if (is_wanted(call, sections[i][0]))
            buffer_printf(&text, "%s# %s\r\n%s\r\n", text.size ? "\r\n" : "", sections[i][0],
                          sections[i][1]);
    reply_prose(call->reply, buffer_bytes(&text));
    buffer_free(&clients);
    buffer_free(&text);
}

static void tell_role(struct call *call)
{
    reply_array(call->reply, 3);
    reply_bulk(call->reply, BYTES("master"));
    reply_integer(call->reply, 0);
    reply_array(call->reply, 0);
}

static void count_replicas(struct call *call)
{
    int64_t number;
    if (call_integer(call, 1, &number) && call_integer(call, 2, &number))
        reply_integer(call->reply, 0);
}

static void add_texts(struct reply reply, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        reply_bulk(reply, bytes_of(texts[i]));
}

/* redis-cli shows the name of the one argument as a hint. */
static void document(struct reply reply, const struct command_group *group,
                     const struct redis_command *command)
{
    const char *const facts[] = {"summary", "As in Redis, within Rowlock's limits", "group",
                                 group->name, "arguments"};
    const char *const argument[] = {"name", command->usage, "type", "string"};
    reply_map(reply, 3);
    add_texts(reply, facts, COUNT_OF(facts));
    reply_array(reply, 1);
    reply_map(reply, 2);
    add_texts(reply, argument, COUNT_OF(argument));
}

static bool is_named(const struct call *call, const struct redis_command *command)
{
    for (size_t i = 2; i < call->count; i++)
        if (word_is(call->words[i], command->name))
            return true;
    return call->count == 2;
}

/* Returns how many it has added. */
static size_t describe(const struct call *call, const struct command_group *const *groups,
                       struct reply reply, bool with_docs)
{
    size_t count = 0;
    for (; *groups; groups++) {
        for (size_t i = 0; i < (*groups)->count; i++) {
            const struct redis_command *command = &(*groups)->commands[i];
            if (!is_named(call, command))
                continue;
            count++;
            reply_bulk(reply, bytes_of(command->name));
            if (with_docs)
                document(reply, *groups, command);
        }
    }
    return count;
}

static void list_commands_served(struct call *call)
{
    bool with_docs = word_is(call->words[1], "docs"), counts = word_is(call->words[1], "count");
    if (!with_docs && (call->count > 2 || !(counts || word_is(call->words[1], "list")))) {
        call_reject_subcommand(call);
        return;
    }
    struct buffer items = {0};
    struct reply draft = {&items, call->reply.is_resp3};
    size_t count = describe(call, command_groups, draft, with_docs) +
                   describe(call, front_command_groups, draft, with_docs);
    if (counts) {
        reply_integer(call->reply, (int64_t)count);
    } else {
        (with_docs ? reply_map : reply_array)(call->reply, count);
        buffer_add(call->reply.out, buffer_bytes(&items));
    }
    buffer_free(&items);
}

static const struct redis_command commands[] = {
    {"info", -1, COMMAND_LOCAL, inform, 0, "[section ...]"},
    {"role", 1, COMMAND_LOCAL, tell_role, 0, ""},
    {"wait", 3, COMMAND_LOCAL, count_replicas, 0, "replicas milliseconds"},
    {"command", -2, COMMAND_LOCAL, list_commands_served, 0, "COUNT|LIST|DOCS [name ...]"},
};

const struct command_group information_commands = COMMAND_GROUP("server", commands);

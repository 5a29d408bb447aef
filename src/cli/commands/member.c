#include <inttypes.h>
#include <stdio.h>

#include "cli/roster.h"
#include "cli/table.h"

#define DEFAULT_INVITATION "1h"

static enum exit_status list(const struct invocation *invocation)
{
    struct remote remote;
    struct error error;
    value roster;
    remote_open(&remote, invocation);
    if (!roster_fetch(&remote, &roster, &error))
        quit_with(&error);
    if (wants_json(invocation)) {
        print_json(value_get(&roster, "members"));
    } else {
        struct table table = table_start("ID ADDRESS KIND STATE");
        ROSTER_EACH (member, &roster) {
            const char *trouble = member_trouble(member, &roster);
            table_add(&table, "%" PRIu64, number_in(member, "id"));
            table_add(&table, "%.*s", BYTES_ARGS(value_bytes(value_get(member, "address"))));
            table_add(&table, "%s", flag_in(member, "votes") ? "voter" : "standby");
            table_add(&table, "%s", trouble ? trouble : "ok");
        }
        table_print(&table);
    }
    if (!flag_in(&roster, "ready"))
        quit(EXIT_UNREACHABLE, "no node with a quorum answered, so this list may be out of date");
    remote_close(&remote);
    return EXIT_DONE;
}

static enum exit_status invite(const struct invocation *invocation)
{
    struct remote remote;
    uint64_t seconds =
        parse_seconds("--expires", option_value(invocation, "expires", DEFAULT_INVITATION));
    remote_open(&remote, invocation);
    json_open(&remote.json, '{');
    JSON_UINT(&remote.json, "expires_in", seconds);
    JSON_BOOL(&remote.json, "standby", option_value(invocation, "standby", NULL));
    json_close(&remote.json, '}');
    value answer = remote_call(&remote, "POST", "/v1/invites");
    print_token(invocation, &answer);
    remote_close(&remote);
    return EXIT_DONE;
}

struct change {
    const char *method, *path_suffix;
    roster_test *is_done;
    const char *outcome;
};

static bool is_gone(const value *roster, uint64_t id)
{
    return !roster_find(roster, id);
}

static bool votes(const value *roster, uint64_t id)
{
    return flag_in(roster_find(roster, id), "votes");
}

static bool stands_by(const value *roster, uint64_t id)
{
    return !votes(roster, id);
}

static bool asks_only(struct remote *remote, uint64_t id)
{
    struct error error;
    value roster;
    return remote->client->urls.count == 1 && roster_fetch(remote, &roster, &error) &&
           number_in(&roster, "id") == id;
}

static enum exit_status make_change(const struct invocation *invocation,
                                    const struct change *change)
{
    struct remote remote;
    value roster;
    char path[64];
    uint64_t id = parse_number("a member's id", invocation->operand, 1, MAX_SAFE_INTEGER);
    uint64_t seconds = roster_wait_seconds(invocation);
    snprintf(path, sizeof path, "/v1/members/%" PRIu64 "%s", id, change->path_suffix);
    remote_open(&remote, invocation);
    /* A node that is removed stops, and then cannot say so. */
    bool can_watch = change->is_done != is_gone || !asks_only(&remote, id);
    remote_call(&remote, change->method, path);
    if (can_watch && !roster_await(&remote, seconds, change->is_done, id, &roster))
        quit(EXIT_UNKNOWN,
             "the change is decided, but has not been carried out yet; see 'rowlock status'");
    if (wants_json(invocation))
        printf("{\"id\":%" PRIu64 "}\n", id);
    else
        printf("Node %" PRIu64 " %s.\n", id,
               can_watch ? change->outcome : "is being removed, and will stop");
    remote_close(&remote);
    return EXIT_DONE;
}

static enum exit_status remove_member(const struct invocation *invocation)
{
    return make_change(invocation, &(struct change){"DELETE", "", is_gone, "has been removed"});
}

static enum exit_status promote(const struct invocation *invocation)
{
    return make_change(invocation, &(struct change){"POST", "/promote", votes, "is a voter"});
}

static enum exit_status demote(const struct invocation *invocation)
{
    return make_change(invocation, &(struct change){"POST", "/demote", stands_by, "is a standby"});
}

const struct command member_list_command = {
    .name = "member list",
    .summary = "List the members",
    .examples = "rowlock member list\nrowlock member list --json",
    .connects = true,
    .prints_json = true,
    .run = list,
};

const struct command member_invite_command = {
    .name = "member invite",
    .summary = "Print a token with which one new node can join",
    .details =
        "The token says where the cluster is and how to recognise it. Keep it secret until it is\n"
        "used: a member holds all the data. The node votes once it has caught up.",
    .examples = "rowlock member invite\nrowlock member invite --standby --expires 10m",
    .options = {{"standby", NULL, "the node will serve clients, but not vote"},
                {"expires", "TIME", "how long the token lasts (" DEFAULT_INVITATION ")"}},
    .connects = true,
    .prints_json = true,
    .run = invite,
};

const struct command member_remove_command = {
    .name = "member remove",
    .operand = "ID",
    .summary = "Remove a member for good",
    .details = "A leader hands over first. The node stops, and is turned away from then on.\n"
               "This is refused if too few of the remaining voters can be reached.",
    .examples = "rowlock member remove 3",
    .options = {ROSTER_WAIT_OPTION},
    .connects = true,
    .prints_json = true,
    .run = remove_member,
};

const struct command member_promote_command = {
    .name = "member promote",
    .operand = "ID",
    .summary = "Make a standby a voter, once it has caught up",
    .examples = "rowlock member promote 4",
    .options = {ROSTER_WAIT_OPTION},
    .connects = true,
    .prints_json = true,
    .run = promote,
};

const struct command member_demote_command = {
    .name = "member demote",
    .operand = "ID",
    .summary = "Make a voter a standby",
    .details = "This is refused if too few of the remaining voters can be reached.",
    .examples = "rowlock member demote 4",
    .options = {ROSTER_WAIT_OPTION},
    .connects = true,
    .prints_json = true,
    .run = demote,
};

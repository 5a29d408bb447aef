#include "cli/roster.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>
#include <uv.h>

#include "cli/progress.h"

#define POLL_MICROSECONDS 50000
#define MAX_HEALTHY_LAG 10000

const value *roster_first(const value *roster)
{
    const value *members = value_get(roster, "members");
    return value_is(members, MSGPACK_OBJECT_ARRAY) ? members->via.array.ptr : NULL;
}

const value *roster_end(const value *roster)
{
    return roster_first(roster) + value_get(roster, "members")->via.array.size;
}

const value *roster_find(const value *roster, uint64_t id)
{
    ROSTER_EACH (member, roster)
        if (number_in(member, "id") == id)
            return member;
    return NULL;
}

bool roster_fetch(struct remote *remote, value *roster, struct error *error)
{
    arena_clear(&remote->arena);
    *roster = (value){.type = MSGPACK_OBJECT_NIL};
    VECTOR_EACH (url, remote->client->urls) {
        struct call call = {.method = "GET", .path = "/v1/members", .arena = &remote->arena};
        if (api_call_node(remote->client, url->data, &call, error)) {
            error_set(error, ERR_UNREACHABLE, "%s does not answer as Rowlock does", url->data);
            *roster = roster_first(&call.answer) ? call.answer : *roster;
        } else if (error->code != ERR_UNREACHABLE && error->code != ERR_NO_QUORUM) {
            quit_with(error);
        }
        if (flag_in(roster, "ready"))
            break;
    }
    return !value_is_null(roster);
}

const char *member_trouble(const value *member, const value *roster)
{
    if (word_in(member, "wanted", "removed"))
        return "being removed";
    if (!flag_in(member, "reachable"))
        return "unreachable";
    if (flag_in(member, "stopping"))
        return "stopping";
    if (flag_in(member, "disk_full"))
        return "disk full";
    if (value_get(value_get(member, "check"), "problem"))
        return "damaged";
    if (number_in(member, "copied_bytes"))
        return "copying the store";
    if (!flag_in(roster, "ready"))
        return "no quorum";
    if (!number_in(member, "applied") || number_in(member, "lag") > MAX_HEALTHY_LAG ||
        number_in(member, "term") != number_in(roster, "term"))
        return "catching up";
    bool should_vote = word_in(member, "wanted", "voter");
    if (flag_in(member, "votes") != should_vote ||
        word_in(member, "role", "standby") == should_vote)
        return should_vote ? "about to vote" : "being demoted";
    return NULL;
}

static void show_catching_up(const value *roster)
{
    const value *leader = roster_find(roster, number_in(roster, "leader"));
    ROSTER_EACH (member, roster) {
        if (!number_in(member, "copied_bytes"))
            continue;
        char label[64];
        snprintf(label, sizeof label, "Node %" PRIu64 " is catching up", number_in(member, "id"));
        progress_show(label, number_in(member, "copied_bytes"), number_in(leader, "store_bytes"));
        return;
    }
    progress_show("Waiting", 0, 0);
}

bool roster_await(struct remote *remote, uint64_t seconds, roster_test *test, uint64_t subject,
                  value *roster)
{
    struct error error;
    uint64_t started_ns = uv_hrtime();
    bool passed;
    while (!(passed = roster_fetch(remote, roster, &error) && flag_in(roster, "ready") &&
                      test(roster, subject)) &&
           (uv_hrtime() - started_ns) / 1000000000 < seconds) {
        show_catching_up(roster);
        usleep(POLL_MICROSECONDS);
    }
    progress_end();
    return passed;
}

uint64_t roster_wait_seconds(const struct invocation *invocation)
{
    return parse_seconds("--timeout", option_value(invocation, "timeout", ROSTER_DEFAULT_WAIT));
}

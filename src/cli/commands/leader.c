#include <inttypes.h>
#include <stdio.h>

#include "cli/roster.h"

/* Longer than a leader waits for its successor, at any election timeout. */
#define WAIT_SECONDS 10

static bool leads(const value *roster, uint64_t id)
{
    return number_in(roster, "leader") == id;
}

static enum exit_status transfer(const struct invocation *invocation)
{
    struct remote remote;
    value roster;
    uint64_t id = invocation->operand
                      ? parse_number("a member's id", invocation->operand, 1, MAX_SAFE_INTEGER)
                      : 0;
    remote_open(&remote, invocation);
    json_open(&remote.json, '{');
    if (id)
        JSON_UINT(&remote.json, "id", id);
    json_close(&remote.json, '}');
    value answer = remote_call(&remote, "POST", "/v1/leader");
    id = number_in(&answer, "id");
    if (!roster_await(&remote, WAIT_SECONDS, leads, id, &roster))
        quit(flag_in(&roster, "ready") ? EXIT_REFUSED : EXIT_UNKNOWN,
             "node %" PRIu64 " has not taken over; see 'rowlock status'", id);
    if (wants_json(invocation))
        printf("{\"id\":%" PRIu64 "}\n", id);
    else
        printf("Node %" PRIu64 " leads.\n", id);
    remote_close(&remote);
    return EXIT_DONE;
}

const struct command leader_transfer_command = {
    .name = "leader transfer",
    .operand = "[ID]",
    .summary = "Have another voter lead",
    .details = "Without an id, it is the one that is most up to date. Writes pause meanwhile.",
    .examples = "rowlock leader transfer\nrowlock leader transfer 2",
    .connects = true,
    .prints_json = true,
    .run = transfer,
};

#include <inttypes.h>
#include <stdio.h>

#include "cli/roster.h"
#include "cli/table.h"
#include "cli/units.h"

static void add_row(struct table *table, const value *member, const value *roster)
{
    const char *trouble = member_trouble(member, roster);
    table_add(table, "%" PRIu64, number_in(member, "id"));
    table_add(table, "%.*s", BYTES_ARGS(value_bytes(value_get(member, "address"))));
    if (flag_in(member, "reachable")) {
        table_add(table, "%.*s", BYTES_ARGS(value_bytes(value_get(member, "role"))));
        table_add(table, "%" PRIu64, number_in(member, "term"));
        table_add(table, "%" PRIu64, number_in(member, "lag"));
        table_add(
            table, "%s",
            size_format(number_in(member, "store_bytes") + number_in(member, "log_bytes")).text);
        table_add(table, "%s", size_format(number_in(member, "free_bytes")).text);
        table_add(table, "%.*s", BYTES_ARGS(value_bytes(value_get(member, "version"))));
    }
    while (table->cells.count % table->columns != table->columns - 1)
        table_add(table, "-");
    table_add(table, "%s", trouble ? trouble : "ok");
}

static void print_status(const value *roster)
{
    if (flag_in(roster, "ready"))
        printf("Node %" PRIu64 " leads in term %" PRIu64 ". The cluster version is %" PRIu64
               ".\n\n",
               number_in(roster, "leader"), number_in(roster, "term"),
               number_in(roster, "cluster_version"));
    else
        printf("Node %" PRIu64 " cannot reach a quorum. As it sees things:\n\n",
               number_in(roster, "id"));
    struct table table = table_start("ID ADDRESS ROLE TERM LAG DATA FREE VERSION STATE");
    ROSTER_EACH (member, roster)
        add_row(&table, member, roster);
    table_print(&table);
}

static bool is_all_well(const value *roster, uint64_t unused)
{
    (void)unused;
    ROSTER_EACH (member, roster)
        if (member_trouble(member, roster))
            return false;
    return true;
}

static enum exit_status run(const struct invocation *invocation)
{
    struct remote remote;
    struct error error;
    value roster;
    bool waits = option_value(invocation, "wait", NULL);
    uint64_t seconds = roster_wait_seconds(invocation);
    remote_open(&remote, invocation);
    bool is_well = waits && roster_await(&remote, seconds, is_all_well, 0, &roster);
    if (!is_well && !roster_fetch(&remote, &roster, &error))
        quit_with(&error);
    (wants_json(invocation) ? print_json : print_status)(&roster);
    bool has_quorum = flag_in(&roster, "ready");
    remote_close(&remote);
    if (has_quorum && waits && !is_well)
        quit(EXIT_REFUSED, "not every member became ok in time");
    return has_quorum ? EXIT_DONE : EXIT_UNREACHABLE;
}

const struct command status_command = {
    .name = "status",
    .summary = "Show how each member is doing",
    .details =
        "LAG counts the entries that a member knows to have committed and has not applied.\n"
        "DATA is its store and log, and FREE what is left of its disk. Needs an admin's token.",
    .examples = "rowlock status\nrowlock status --wait --timeout 2m\nrowlock status --json",
    .options = {{"wait", NULL, "first wait until every member is ok"}, ROSTER_WAIT_OPTION},
    .connects = true,
    .prints_json = true,
    .run = run,
};

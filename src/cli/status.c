#include <inttypes.h>

#include "cli/remote.h"
#include "cli/table.h"

static uint64_t number_in(const value *object, const char *name)
{
    const value *number = value_get(object, name);
    return value_is_count(number) ? number->via.u64 : 0;
}

static void add_row(struct table *table, const char *url, const value *status)
{
    table_add(table, "%s", url);
    if (value_is_null(status)) {
        for (size_t column = 1; column < table->columns; column++)
            table_add(table, "%s", column == 2 ? "unreachable" : "-");
        return;
    }
    table_add(table, "%" PRIu64, number_in(status, "id"));
    table_add(table, "%.*s", BYTES_ARGS(value_bytes(value_get(status, "role"))));
    table_add(table, "%" PRIu64, number_in(status, "term"));
    table_add(table, "%" PRIu64, number_in(status, "applied"));
    table_add(table, "%s", value_is_true(value_get(status, "ready")) ? "yes" : "no");
}

static enum exit_status run(const struct invocation *invocation)
{
    struct remote remote;
    struct table table = table_start("URL ID ROLE TERM APPLIED READY");
    bool any_ready = false;
    remote_open(&remote, invocation);
    VECTOR_EACH (url, remote.api.urls) {
        struct call call = {.method = "GET", .path = "/v1/status", .arena = &remote.arena};
        struct error error;
        if (!api_call_node(&remote.api, url->data, &call, &error) && error.code != ERR_UNREACHABLE)
            quit_with(&error);
        any_ready |= value_is_true(value_get(&call.answer, "ready"));
        add_row(&table, url->data, &call.answer);
    }
    table_print(&table);
    remote_close(&remote);
    return any_ready ? EXIT_DONE : EXIT_UNREACHABLE;
}

const struct command status_command = {
    .name = "status",
    .summary = "Show how each node is doing",
    .examples = "rowlock status --url http://127.0.0.1:7700,http://127.0.0.1:7701",
    .connects = true,
    .run = run,
};

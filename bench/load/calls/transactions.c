/* transactions: client K moves 1 from the json0 document NAME-K-0 to NAME-K-1, in one transaction
 * or in two edits. Both must exist, at version 1. Each answer must give the next version. */
#include <stdio.h>

#include "calls.h"

#define TAKE "\"op\":[{\"p\":[\"n\"],\"na\":-1}]"
#define GIVE "\"op\":[{\"p\":[\"n\"],\"na\":1}]"

static void expect_version(struct caller *caller, const value *result, uint64_t earlier_edits)
{
    if (caller_read_count(caller, value_get(result, "v")) != earlier_edits + 2)
        caller_reject(caller, "not the next version");
}

static void send_edit(struct caller *caller)
{
    unsigned side = caller->calls % 2;
    char path[256];
    snprintf(path, sizeof path, "/v1/docs/bench/%s-%u-%u/ops", caller->run->options->name,
             caller->number, side);
    buffer_add(caller_draft(caller), side ? BYTES("{" GIVE "}") : BYTES("{" TAKE "}"));
    caller_send_http(caller, "POST", path);
}

static bool on_edited(struct caller *caller)
{
    value result = caller_parse(caller);
    expect_version(caller, &result, caller->calls / 2);
    return true;
}

static void send_transaction(struct caller *caller)
{
    const char *name = caller->run->options->name;
    buffer_printf(caller_draft(caller),
                  "{\"do\":[{\"c\":\"bench\",\"d\":\"%s-%u-0\"," TAKE "},"
                  "{\"c\":\"bench\",\"d\":\"%s-%u-1\"," GIVE "}]}",
                  name, caller->number, name, caller->number);
    caller_send_http(caller, "POST", "/v1/transactions");
}

static bool on_committed(struct caller *caller)
{
    value answer = caller_parse(caller);
    const value *results = value_get(&answer, "results");
    if (!value_is(results, MSGPACK_OBJECT_ARRAY) || results->via.array.size != 2)
        caller_reject(caller, "not two results");
    for (size_t side = 0; side < 2; side++)
        expect_version(caller, &results->via.array.ptr[side], caller->calls);
    return true;
}

const struct kind_of_call EDITS = {"edits", OVER_HTTP, NULL, send_edit, on_edited, NULL};
const struct kind_of_call TRANSACTIONS = {"transactions",   OVER_HTTP,    NULL,
                                          send_transaction, on_committed, NULL};

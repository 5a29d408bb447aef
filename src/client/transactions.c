/* Transactions within the cluster, and those that it coordinates. */
#include "client/ask.h"

#define TRANSACTION_PATH "/v1/transactions/*"
#define COORDINATED_PATH "/v1/coordinated/*"

/* A node that has frozen is as silent as one that waits, so each wait is short. */
#define WAIT_STEP_MS 5000

static rowlock_status send_bare(rowlock *client, const char *method, const char *pattern,
                                const char *id, rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, method, pattern, id);
    ask.goes_without_key = true;
    return ask_send(&ask, NULL, answer);
}

/* The fence becomes the last of its conditions. Returns the rest of `conditions`. */
static rowlock_conditions add_transaction(struct ask *ask, const char *transaction,
                                          const rowlock_conditions *conditions)
{
    rowlock_conditions rest = conditions ? *conditions : (rowlock_conditions){0};
    value object = ask_members(ask, "transaction", transaction, rest.fence ? "if" : NULL);
    if (!rest.fence)
        return rest;
    const value *own = value_get(&object, "if");
    ask_require(ask, value_is_null(own) || value_is(own, MSGPACK_OBJECT_ARRAY), "the member if",
                "must be an array");
    JSON_OPEN(&ask->json, "if", '[');
    for (struct fields others = fields_of(own); others.left;)
        values_write(&ask->json, fields_value(&others));
    json_open(&ask->json, '{');
    JSON_UINT(&ask->json, "fence", rest.fence);
    json_close(&ask->json, '}');
    json_close(&ask->json, ']');
    rest.fence = 0;
    return rest;
}

rowlock_status rowlock_transact(rowlock *client, const char *id, const char *transaction,
                                const rowlock_conditions *conditions, rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "POST", id ? TRANSACTION_PATH "/commit" : "/v1/transactions", id);
    rowlock_conditions rest = add_transaction(&ask, transaction, conditions);
    return ask_send(&ask, &rest, answer);
}

rowlock_status rowlock_read(rowlock *client, const char *wanted, rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "POST", "/v1/read");
    ask_members(&ask, "request", wanted, NULL);
    ask.call.changes_nothing = ask.call.holds_document = ask.is_never_stale = true;
    return ask_send(&ask, NULL, answer);
}

rowlock_status rowlock_prepare(rowlock *client, const char *id, const char *transaction,
                               uint64_t timeout_ms, const rowlock_conditions *conditions,
                               rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "POST", TRANSACTION_PATH "/prepare", id);
    rowlock_conditions rest = add_transaction(&ask, transaction, conditions);
    ask_number(&ask, "timeout", timeout_ms);
    return ask_send(&ask, &rest, answer);
}

rowlock_status rowlock_commit(rowlock *client, const char *id, rowlock_value **answer)
{
    return send_bare(client, "POST", TRANSACTION_PATH "/commit", id, answer);
}

rowlock_status rowlock_abort(rowlock *client, const char *id, rowlock_value **answer)
{
    return send_bare(client, "POST", TRANSACTION_PATH "/abort", id, answer);
}

rowlock_status rowlock_revert(rowlock *client, const char *id, const rowlock_conditions *conditions,
                              rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "POST", TRANSACTION_PATH "/revert", id);
    return ask_send(&ask, conditions, answer);
}

rowlock_status rowlock_get_transaction(rowlock *client, const char *id, rowlock_value **answer)
{
    return send_bare(client, "GET", TRANSACTION_PATH, id, answer);
}

rowlock_status rowlock_list_in_doubt(rowlock *client, rowlock_visitor *visit, void *context)
{
    struct listing listing = {"/v1/transactions", .member = "transactions"};
    return ask_pages(client, &listing, visit, context);
}

rowlock_status rowlock_coordinate(rowlock *client, const char *id, const char *plan,
                                  const rowlock_conditions *conditions, rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, id ? "PUT" : "POST", id ? COORDINATED_PATH : "/v1/coordinated", id);
    ask_members(&ask, "plan", plan, NULL);
    return ask_send(&ask, conditions, answer);
}

static bool has_ended(const rowlock_value *record)
{
    struct bytes state = value_bytes(value_get(&record->source, "state"));
    return bytes_equal(state, BYTES("committed")) || bytes_equal(state, BYTES("aborted"));
}

rowlock_status rowlock_get_coordinated(rowlock *client, const char *id, uint64_t wait_ms,
                                       rowlock_value **answer)
{
    uint64_t now_ms = client_now_ms(), end_ms = now_ms + MIN(wait_ms, MAX_SAFE_INTEGER);
    rowlock_value *record = NULL;
    rowlock_status status;
    do {
        struct ask ask;
        ask_begin(&ask, client, "GET", COORDINATED_PATH, id);
        ask.call.silence_ms = MIN(end_ms - now_ms, WAIT_STEP_MS);
        ask_query_number(&ask, "wait", ask.call.silence_ms);
        rowlock_free(record);
        status = ask_send(&ask, NULL, &record);
    } while (!status && !has_ended(record) && (now_ms = client_now_ms()) < end_ms);
    if (answer)
        *answer = record;
    else
        rowlock_free(record);
    return status;
}

rowlock_status rowlock_list_coordinated(rowlock *client, bool ended_too, rowlock_visitor *visit,
                                        void *context)
{
    struct listing listing = {"/v1/coordinated", .member = "transactions", .wants_all = ended_too};
    return ask_pages(client, &listing, visit, context);
}

rowlock_status rowlock_retry_coordinated(rowlock *client, const char *id, rowlock_value **answer)
{
    return send_bare(client, "POST", COORDINATED_PATH "/retry", id, answer);
}

rowlock_status rowlock_abort_coordinated(rowlock *client, const char *id, rowlock_value **answer)
{
    return send_bare(client, "POST", COORDINATED_PATH "/abort", id, answer);
}

rowlock_status rowlock_resolve_coordinated(rowlock *client, const char *id, unsigned step,
                                           rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "POST", COORDINATED_PATH "/resolve", id);
    ask_count(&ask, "step", step);
    return ask_send(&ask, NULL, answer);
}

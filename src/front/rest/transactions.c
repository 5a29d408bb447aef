/* Transactions, Rowlock as a participant in others', and reverting. */
#include "front/rest/exchange.h"

#include "front/ids/amounts.h"
#include "front/transaction/call.h"
#include "front/transaction/reversal.h"

static void write_state(struct json *json, struct bytes id, enum transaction_state state)
{
    static const char *const names[] = {[TRANSACTION_PREPARED] = "prepared",
                                        [TRANSACTION_COMMITTED] = "committed",
                                        [TRANSACTION_ABORTED] = "aborted",
                                        [TRANSACTION_REVERTED] = "reverted"};
    JSON_STRING(json, "id", id);
    JSON_STRING(json, "state", bytes_of(names[state]));
}

static void write_outcomes(struct exchange *exchange, enum transaction_state state,
                           struct bytes packed)
{
    struct json *json = &exchange->json;
    if (state != TRANSACTION_COMMITTED && state != TRANSACTION_REVERTED)
        return;
    JSON_OPEN(json, "results", '[');
    for (struct outcome outcome; outcome_take(&exchange->arena, &packed, &outcome);) {
        json_open(json, '{');
        if (outcome.kind == CLAUSE_EDIT) {
            JSON_STRING(json, "c", document_key_collection(outcome.name));
            JSON_STRING(json, "d", document_key_id(outcome.name));
            JSON_UINT(json, "v", (uint64_t)outcome.after);
        } else if (outcome.kind == CLAUSE_COUNT) {
            JSON_STRING(json, "counter", outcome.name);
            JSON_KEY(json, "value");
            json_amount(json, outcome.after);
        }
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void respond_decided(struct exchange *exchange, const struct result *result)
{
    json_open(&exchange->json, '{');
    write_state(&exchange->json, result->name, result->number);
    write_outcomes(exchange, result->number, result->body);
    json_close(&exchange->json, '}');
    respond(exchange, 200, CONTENT_JSON);
}

static struct request request_of(const struct exchange *exchange, struct arena *arena,
                                 struct transaction_order order)
{
    order.id = exchange->arguments[0];
    struct request request = {.kind = REQUEST_TRANSACTION,
                              .text = transaction_order_pack(arena, &order)};
    access_grant_service(&exchange->identity, SERVICE_TRANSACTIONS, order.id, &request);
    return request;
}

static void send_request(struct exchange *exchange, struct request request)
{
    /* With a fence or a version in a header, a commit could fail. */
    if (http_header(exchange->request, "If-Match").size ||
        http_header(exchange->request, "If-None-Match").size ||
        http_header(exchange->request, "Rowlock-Fence").size)
        respond_failure(exchange, ERR_MESSAGE_BADLY_FORMED,
                        "a transaction's conditions go in its member if, and not in headers");
    else
        exchange_write(exchange, &request, respond_decided);
}

static void send_studied(struct exchange *exchange)
{
    send_request(exchange, exchange->study->request);
}

static bool check_id(struct exchange *exchange)
{
    struct error error;
    if (!name_check(exchange->arguments[0], "the transaction's id", TRANSACTION_ID_MAX_BYTES,
                    &error))
        respond_error(exchange, &error);
    return !exchange->answered;
}

static bool read_timeout(const value *body, struct transaction_order *order, struct error *error)
{
    const value *timeout = value_get(body, "timeout");
    if (value_is_null(timeout))
        return true;
    order->timeout_ms = value_is_count(timeout) ? timeout->via.u64 : 0;
    return (order->verb == VERB_PREPARE || order->id.size ||
            FAIL(error, ERR_MESSAGE_BADLY_FORMED, "only a prepared transaction has a timeout")) &&
           ((order->timeout_ms && order->timeout_ms <= TRANSACTION_MAX_TIMEOUT_MS) ||
            FAIL(error, ERR_MESSAGE_BADLY_FORMED,
                 "timeout must be a whole number of milliseconds, from 1 up to 30 days"));
}

static bool take_order(struct study *study, struct transaction_order order)
{
    study->request = request_of(study->exchange, study->arena, order);
    return true;
}

static bool read_steps(struct study *study, const value *body, enum transaction_verb verb)
{
    struct transaction_order order = {.verb = verb, .id = study->exchange->arguments[0]};
    if (order.id.size && order.id.data[0] == DRAWN_ID_MARK)
        return FAIL(&study->error, ERR_MESSAGE_BADLY_FORMED,
                    "an id of your own cannot start with ~");
    return read_timeout(body, &order, &study->error) &&
           transaction_read(&study->exchange->identity, study->arena, body, order.id.size > 0,
                            &order.clauses, &study->error) &&
           take_order(study, order);
}

static bool read_run(struct study *study)
{
    value body;
    return study_parse_body(study, &body) && read_steps(study, &body, VERB_RUN);
}

static void post_transaction(struct exchange *exchange)
{
    exchange_study(exchange, read_run, send_studied);
}

static bool read_prepare(struct study *study)
{
    value body;
    return study_parse_body(study, &body) && read_steps(study, &body, VERB_PREPARE);
}

static void post_prepare(struct exchange *exchange)
{
    if (check_id(exchange))
        exchange_study(exchange, read_prepare, send_studied);
}

static bool read_commit(struct study *study)
{
    value body;
    return study_parse_body(study, &body) &&
           (body.via.map.size ? read_steps(study, &body, VERB_RUN)
                              : take_order(study, (struct transaction_order){.verb = VERB_COMMIT}));
}

static void post_commit(struct exchange *exchange)
{
    if (check_id(exchange))
        exchange_study(exchange, read_commit, send_studied);
}

static bool read_abort(struct study *study)
{
    return take_order(study, (struct transaction_order){.verb = VERB_ABORT});
}

static void post_abort(struct exchange *exchange)
{
    if (check_id(exchange))
        exchange_study(exchange, read_abort, send_studied);
}

struct reverting {
    struct reversal reversal;
    struct exchange *exchange;
};

static void free_reverting(struct exchange *exchange)
{
    reversal_free(&((struct reverting *)exchange->work)->reversal);
}

static void on_reversed(struct reversal *reversal, const struct error *error)
{
    struct exchange *exchange = CONTAINER_OF(reversal, struct reverting, reversal)->exchange;
    struct bytes packed = buffer_bytes(&reversal->clauses);
    if (error) {
        exchange_refuse(exchange, error);
    } else if (reversal->id.size) {
        struct transaction_order order = {.verb = VERB_REVERT, .clauses = packed};
        exchange->cargo = cargo_new(reversal->front->options.host, NULL);
        send_request(exchange, request_of(exchange, &exchange->cargo->arena, order));
    } else {
        exchange->is_plain_edit = reversal->request.kind != REQUEST_UNDELETE;
        exchange_write_delta(exchange, &reversal->request, reversal->made, respond_edited);
    }
}

static void start_reverting(struct exchange *exchange, struct reversal reversal)
{
    struct reverting *work = exchange->work = arena_allocate(&exchange->arena, sizeof *work);
    *work = (struct reverting){reversal, exchange};
    work->reversal.on_done = on_reversed;
    work->reversal.identity = &exchange->identity;
    exchange->free_work = free_reverting;
    exchange->on_written = reversal.id.size ? respond_decided : respond_edited;
    reversal_start(&work->reversal, exchange->client->front);
}

static void post_revert(struct exchange *exchange)
{
    if (check_id(exchange))
        start_reverting(exchange, (struct reversal){.id = exchange->arguments[0]});
}

static void post_edit_revert(struct exchange *exchange)
{
    value body;
    if (!exchange_parse_body(exchange, &body))
        return;
    const value *version = value_get(&body, "v");
    if (value_is_count(version))
        start_reverting(exchange, (struct reversal){.document_key = exchange->document_key,
                                                    .version = version->via.u64});
    else
        respond_failure(exchange, ERR_MESSAGE_BADLY_FORMED,
                        "v must be the version that the edit was applied to");
}

static void write_transaction(struct exchange *exchange, const struct state *state,
                              const struct transaction *transaction)
{
    struct json *json = &exchange->json;
    json_open(json, '{');
    write_state(json, transaction->id, transaction->state);
    JSON_STRING(json, "user", transaction->user);
    JSON_UINT(json, "time", transaction->time_ms);
    if (transaction->state == TRANSACTION_PREPARED && transaction->deadline_ms)
        JSON_UINT(json, "left",
                  transaction->deadline_ms - MIN(transaction->deadline_ms, state->meta.clock_ms));
    if (transaction->state == TRANSACTION_ABORTED) {
        struct result refusal;
        result_unpack(&exchange->arena, transaction->body, &refusal);
        JSON_STRING(json, "reason", refusal.message);
    }
    write_outcomes(exchange, transaction->state, transaction->body);
    json_close(json, '}');
}

/* Its results name documents and counters, which are its own user's business. */
static bool describe_one(struct exchange *exchange, struct state *state, struct error *error)
{
    struct bytes id = exchange->arguments[0];
    struct transaction transaction = transaction_find(state, &exchange->arena, id);
    if (!transaction.state ||
        !transaction_is_open_to(&transaction, exchange->identity.user,
                                identity_granted(&exchange->identity, SERVICE_TRANSACTIONS, id)))
        return FAIL(error, ERR_NOT_FOUND, NO_TRANSACTION_REFUSAL);
    write_transaction(exchange, state, &transaction);
    return true;
}

static void get_transaction(struct exchange *exchange)
{
    if (check_id(exchange))
        exchange_describe(exchange, describe_one);
}

/* Each record is read with its steps, so a page ends once it has read this much. */
#define DOUBT_PAGE_BYTES MIB

struct doubt_page {
    struct bytes from;
    size_t limit;
};

static bool describe_doubts(struct exchange *exchange, struct state *state, struct error *error)
{
    const struct doubt_page *wanted = exchange->work;
    struct json *json = &exchange->json;
    struct ledger_page page =
        transactions_in_doubt(state, &exchange->arena, wanted->from, wanted->limit + 1);
    json_open(json, '{');
    JSON_OPEN(json, "transactions", '[');
    size_t count = 0, size_bytes = 0;
    while (count < MIN(page.count, wanted->limit) && size_bytes < DOUBT_PAGE_BYTES) {
        struct bytes id = page.items[count++].key;
        arena_clear(&exchange->client->front->scratch);
        struct transaction transaction =
            transaction_find(state, &exchange->client->front->scratch, id);
        size_bytes += transaction.body.size;
        /* The steps of coordinated transactions have ids that no user can name. */
        if (name_check(id, "", TRANSACTION_ID_MAX_BYTES, error))
            write_transaction(exchange, state, &transaction);
    }
    json_close(json, ']');
    JSON_KEY(json, "next");
    if (page.count > count)
        json_string(json, page.items[count - 1].key);
    else
        json_null(json);
    json_close(json, '}');
    return true;
}

static void get_transactions(struct exchange *exchange)
{
    struct doubt_page *page = exchange->work = arena_allocate(&exchange->arena, sizeof *page);
    struct error error;
    value query;
    if (!exchange_parse_query(exchange, &query))
        return;
    struct bytes after = value_bytes(value_get(&query, "after"));
    struct buffer from = {0};
    buffer_add(&from, (struct bytes){after.data, MIN(after.size, TRANSACTION_ID_MAX_BYTES)});
    buffer_add_char(&from, '\0');
    page->from = buffer_move(&from, &exchange->arena);
    if (read_page_limit(&query, &page->limit, &error))
        exchange_describe(exchange, describe_doubts);
    else
        respond_error(exchange, &error);
}

const struct route transaction_routes[] = {
    {"POST", "/v1/read", ANY_USER, false, post_read},
    {"POST", "/v1/transactions", ANY_JWT, true, post_transaction},
    {"GET", "/v1/transactions", TRANSACTIONS_VIEWER, false, get_transactions},
    {"GET", "/v1/transactions/*", ANY_JWT, false, get_transaction},
    {"POST", "/v1/transactions/*/prepare", TRANSACTIONS_EDITOR, true, post_prepare},
    {"POST", "/v1/transactions/*/commit", TRANSACTIONS_EDITOR, true, post_commit},
    {"POST", "/v1/transactions/*/abort", TRANSACTIONS_EDITOR, true, post_abort},
    {"POST", "/v1/transactions/*/revert", ANY_JWT, false, post_revert},
    {"POST", "/v1/docs/*/*/revert", EDITOR, false, post_edit_revert},
    {0},
};

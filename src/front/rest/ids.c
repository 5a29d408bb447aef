/* Counters and ids. */
#include "front/ids/ids.h"

#include "front/accounts.h"
#include "front/ids/amounts.h"
#include "front/rest/exchange.h"

static void write_object(struct json *json, struct counted counted, bool is_segment)
{
    json_open(json, '{');
    write_counted(json, counted, is_segment);
    json_close(json, '}');
}

static void respond_value(struct exchange *exchange, const struct result *result)
{
    write_object(&exchange->json, counted_unpack(&exchange->arena, result->body), false);
    respond(exchange, 200, CONTENT_JSON);
}

static void respond_segment(struct exchange *exchange, const struct result *result)
{
    write_object(&exchange->json, counted_unpack(&exchange->arena, result->body), true);
    respond(exchange, 200, CONTENT_JSON);
}

static void change_counter(struct exchange *exchange, enum count_deed deed, int64_t amount,
                           void (*on_written)(struct exchange *, const struct result *))
{
    struct request request;
    struct error error;
    if (count_request_make(&exchange->arena, &exchange->identity, exchange->arguments[0], deed,
                           amount, &request, &error))
        exchange_write(exchange, &request, on_written);
    else
        respond_error(exchange, &error);
}

static void post_counter(struct exchange *exchange)
{
    struct error error;
    value body;
    int64_t amount;
    bool is_segment;
    if (!exchange_parse_body(exchange, &body))
        return;
    if (read_count_amount(&body, &amount, &is_segment, &error))
        change_counter(exchange, COUNT_ADD, amount, is_segment ? respond_segment : respond_value);
    else
        respond_error(exchange, &error);
}

static void put_counter(struct exchange *exchange)
{
    struct error error;
    value body;
    int64_t amount;
    if (!exchange_parse_body(exchange, &body))
        return;
    if (read_amount(value_get(&body, "value"), "value", &amount, &error))
        change_counter(exchange, COUNT_SET, amount, respond_value);
    else
        respond_error(exchange, &error);
}

static void delete_counter(struct exchange *exchange)
{
    change_counter(exchange, COUNT_DELETE, 0, respond_done);
}

static bool describe_counter(struct exchange *exchange, struct state *state, struct error *error)
{
    struct bytes name = exchange->arguments[0];
    if (!name_check(name, "the name", COUNTER_NAME_MAX_BYTES, error))
        return false;
    write_object(&exchange->json, (struct counted){.after = counter_get(state, name)}, false);
    return true;
}

static void get_counter(struct exchange *exchange)
{
    exchange_describe(exchange, describe_counter);
}

struct counter_page {
    struct bytes after;
    size_t limit;
};

static bool list_counters(struct exchange *exchange, struct state *state, struct error *error)
{
    (void)error;
    const struct counter_page *wanted = exchange->work;
    struct json *json = &exchange->json;
    struct ledger_page page =
        counters_list(state, &exchange->arena, wanted->after, wanted->limit + 1);
    bool has_more = page.count > wanted->limit;
    page.count -= has_more;
    json_open(json, '{');
    JSON_OPEN(json, "counters", '[');
    VECTOR_EACH (entry, page) {
        json_open(json, '{');
        JSON_STRING(json, "name", entry->key);
        write_counted(json, (struct counted){.after = fields_int(&entry->fields)}, false);
        json_close(json, '}');
    }
    json_close(json, ']');
    JSON_KEY(json, "next");
    if (has_more)
        json_string(json, VECTOR_LAST(page).key);
    else
        json_null(json);
    json_close(json, '}');
    return true;
}

static void get_counters(struct exchange *exchange)
{
    struct counter_page *page = exchange->work = arena_allocate(&exchange->arena, sizeof *page);
    struct error error;
    value query;
    if (!exchange_parse_query(exchange, &query))
        return;
    if (read_label(&query, "after", COUNTER_NAME_MAX_BYTES, &page->after, &error) &&
        read_page_limit(&query, &page->limit, &error))
        exchange_describe(exchange, list_counters);
    else
        respond_error(exchange, &error);
}

struct id_call {
    struct id_request request;
    struct exchange *exchange;
};

static void respond_ids(struct id_order *order, const struct error *error)
{
    struct id_call *call = CONTAINER_OF(order, struct id_call, request.order);
    struct exchange *exchange = call->exchange;
    if (error) {
        respond_error(exchange, error);
        return;
    }
    json_open(&exchange->json, '{');
    write_ids(&exchange->json, &call->request);
    json_close(&exchange->json, '}');
    respond(exchange, 200, CONTENT_JSON);
}

static void cancel_ids(struct exchange *exchange)
{
    id_request_cancel(exchange->client->front, &((struct id_call *)exchange->work)->request);
}

static void post_ids(struct exchange *exchange)
{
    struct id_call *call = exchange->work = arena_allocate(&exchange->arena, sizeof *call);
    struct client *client = exchange->client;
    struct error error;
    value body;
    *call = (struct id_call){.request.order.on_done = respond_ids, .exchange = exchange};
    if (!exchange_parse_body(exchange, &body))
        return;
    if (!id_request_read(&body, &call->request, &error)) {
        respond_error(exchange, &error);
        return;
    }
    allowance_spend(&client->account->requests, front_now_ns(client->front),
                    id_request_cost_ns(&call->request));
    exchange->free_work = cancel_ids;
    id_request_start(client->front, &call->request);
}

const struct route id_routes[] = {
    {"GET", "/v1/counters", IDS_VIEWER, false, get_counters},
    {"GET", "/v1/counters/*", IDS_VIEWER, false, get_counter},
    {"POST", "/v1/counters/*", IDS_EDITOR, false, post_counter},
    {"PUT", "/v1/counters/*", IDS_EDITOR, false, put_counter},
    {"DELETE", "/v1/counters/*", IDS_EDITOR, false, delete_counter},
    {"POST", "/v1/ids", IDS_EDITOR, false, post_ids},
    {0},
};

/* Reading rows: a range of them, or one by its id. */
#include "front/rest/exchange.h"

#include "front/row_range.h"

struct rows_read {
    bool is_single, is_by_id, is_found, started;
    struct bytes first_id;
    uint64_t start, limit;
    struct row_range range;
};

static void look_at_rows(struct node_read *node_read, struct state *state)
{
    struct exchange *exchange = CONTAINER_OF(node_read, struct exchange, read);
    struct rows_read *read = exchange->work;
    struct document *document = document_find(state, exchange->document_key);
    snapshot_take(&exchange->snapshot, state, exchange->document_key, false, false);
    if (!document->type || !type_of(document->type)->has_rows ||
        node_read_awaits_text(node_read, state, exchange->document_key))
        return;
    struct rope *rope = document_text(state, document);
    size_t start = read->start;
    uint64_t id;
    read->is_found = !read->is_by_id ||
                     (bytes_to_number(read->first_id, &id) && rope_find_row(rope, id, &start));
    if (read->is_found)
        read->range = row_range_take(&exchange->snapshot, document, start, read->limit);
}

static bool write_rows(struct exchange *exchange)
{
    struct rows_read *read = exchange->work;
    struct json *json = &exchange->json;
    if (!read->started) {
        read->started = true;
        json_open(json, '{');
        JSON_UINT(json, "v", exchange->snapshot.version);
        if (read->is_single) {
            JSON_UINT(json, "index", read->range.start);
        } else {
            JSON_UINT(json, "total", read->range.total);
            JSON_UINT(json, "start", read->range.start);
            JSON_OPEN(json, "rows", '[');
        }
    }
    if (row_range_write(&read->range, &exchange->snapshot, json, !read->is_single))
        return true;
    if (!read->is_single)
        json_close(json, ']');
    json_close(json, '}');
    return false;
}

static void send_rows(struct exchange *exchange)
{
    const struct rows_read *read = exchange->work;
    if (!exchange_check_exists(exchange))
        return;
    if (!type_of(exchange->snapshot.type)->has_rows) {
        respond_failure(exchange, ERR_WRONG_TYPE, NO_ROWS_REFUSAL);
    } else if (!read->is_found) {
        respond_failure(exchange, ERR_NOT_FOUND, "the document has no such row");
    } else {
        exchange_tag(exchange, exchange->snapshot.version);
        respond_streamed(exchange, CONTENT_JSON, write_rows);
    }
}

static bool check_latest(const value *query, struct error *error)
{
    struct moment moment;
    return read_moment(query, &moment, error) &&
           (moment_is_latest(moment) ||
            FAIL(error, ERR_NOT_SUPPORTED, "only the latest version has rows"));
}

static bool read_range(const value *query, struct rows_read *read, struct error *error)
{
    const value *from = value_get(query, "from"), *start = value_get(query, "start");
    if (from && start)
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "only one of from and start may be given");
    read->is_by_id = from;
    read->first_id = value_bytes(from);
    return read_optional_count(start, "start", &read->start, error) &&
           read_optional_count(value_get(query, "limit"), "limit", &read->limit, error);
}

static void read_rows(struct exchange *exchange, struct rows_read wanted)
{
    struct rows_read *read = exchange->work = arena_allocate(&exchange->arena, sizeof *read);
    *read = wanted;
    value query;
    struct error error;
    if (!exchange_parse_query(exchange, &query))
        return;
    if (check_latest(&query, &error) && (read->is_single || read_range(&query, read, &error)))
        exchange_read(exchange, look_at_rows, send_rows);
    else
        respond_error(exchange, &error);
}

void get_rows(struct exchange *exchange)
{
    read_rows(exchange, (struct rows_read){.limit = UINT64_MAX});
}

void get_row(struct exchange *exchange)
{
    read_rows(exchange, (struct rows_read){.is_single = true,
                                           .is_by_id = true,
                                           .first_id = exchange->arguments[2],
                                           .limit = 1});
}

#include "front/rest/exchange.h"

static void look_at_rows(struct node_read *read, struct state *state)
{
    struct exchange *exchange = CONTAINER_OF(read, struct exchange, read);
    snapshot_take(&exchange->snapshot, state, exchange->document_key, true, true);
}

static bool write_rows(struct exchange *exchange)
{
    return render_rows(&exchange->rendering, &exchange->snapshot, &exchange->json);
}

static void send_rows(struct exchange *exchange)
{
    if (!exchange_check_exists(exchange))
        return;
    if (type_of(exchange->snapshot.type)->has_rows)
        respond_streamed(exchange, CONTENT_JSON, write_rows);
    else
        respond_failure(exchange, ERR_WRONG_TYPE, "a JSON document has neither text nor rows");
}

void get_rows(struct exchange *exchange)
{
    value query;
    struct moment moment;
    struct error error;
    if (!exchange_parse_query(exchange, &query))
        return;
    if (!read_moment(&query, &moment, &error))
        respond_error(exchange, &error);
    else if (moment_is_latest(moment))
        exchange_read(exchange, look_at_rows, send_rows);
    else
        respond_failure(exchange, ERR_NOT_SUPPORTED, "only the latest version has rows");
}

void get_row(struct exchange *exchange)
{
    respond_failure(exchange, ERR_NOT_FOUND, "there is no such route");
}

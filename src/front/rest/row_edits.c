/* Writes to rows by id. */
#include "front/rest/exchange.h"

static void respond_row(struct exchange *exchange, const struct result *result)
{
    struct json *json = &exchange->json;
    exchange_tag(exchange, result->version);
    json_open(json, '{');
    JSON_UINT(json, "v", result->version);
    if (result->number)
        JSON_ID(json, "id", result->number);
    json_close(json, '}');
    respond(exchange, result->created ? 201 : 200, CONTENT_JSON);
}

/* `id` is NULL for the last row, and `body` for no text. */
static void edit_row(struct exchange *exchange, enum request_kind kind, const value *id,
                     const value *body)
{
    struct request request = {
        .kind = kind, .document_key = exchange->document_key, .row_id = LAST_ROW};
    struct error error;
    if ((!id || (read_row_id(id, "the row", &request.row_id, &error) &&
                 (request.row_id != LAST_ROW ||
                  FAIL(&error, ERR_NOT_FOUND, "the document has no row %d", LAST_ROW)))) &&
        (!body || read_text(body, &request, &error)))
        exchange_write(exchange, &request, respond_row);
    else
        respond_error(exchange, &error);
}

void post_rows(struct exchange *exchange)
{
    value body;
    if (!exchange_parse_body(exchange, &body))
        return;
    const value *before = value_get(&body, "before"), *after = value_get(&body, "after");
    if (value_is_null(before))
        edit_row(exchange, REQUEST_INSERT_AFTER, value_is_null(after) ? NULL : after, &body);
    else if (value_is_null(after))
        edit_row(exchange, REQUEST_INSERT_BEFORE, before, &body);
    else
        respond_failure(exchange, ERR_MESSAGE_BADLY_FORMED,
                        "only one of before and after may be given");
}

void put_row(struct exchange *exchange)
{
    value id = value_of_string(exchange->arguments[2]), body;
    if (exchange_parse_body(exchange, &body))
        edit_row(exchange, REQUEST_REPLACE_ROW, &id, &body);
}

void delete_row(struct exchange *exchange)
{
    value id = value_of_string(exchange->arguments[2]);
    edit_row(exchange, REQUEST_DELETE_ROW, &id, NULL);
}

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

/* `id` is NULL for the last row. */
static bool read_row(struct study *study, enum request_kind kind, const value *id)
{
    struct request *request = &study->request;
    request->kind = kind;
    request->row_id = LAST_ROW;
    return !id || (read_row_id(id, "the row", &request->row_id, &study->error) &&
                   (request->row_id != LAST_ROW ||
                    FAIL(&study->error, ERR_NOT_FOUND, "the document has no row %d", LAST_ROW)));
}

static bool read_place(struct study *study, const value *body)
{
    const value *before = value_get(body, "before"), *after = value_get(body, "after");
    if (value_is_null(before))
        return read_row(study, REQUEST_INSERT_AFTER, value_is_null(after) ? NULL : after);
    if (value_is_null(after))
        return read_row(study, REQUEST_INSERT_BEFORE, before);
    return FAIL(&study->error, ERR_MESSAGE_BADLY_FORMED,
                "only one of before and after may be given");
}

static bool read_insertion(struct study *study)
{
    value body;
    return study_parse_body(study, &body) && read_place(study, &body) &&
           read_text(&body, &study->request, &study->error);
}

void post_rows(struct exchange *exchange)
{
    exchange_write_body(exchange, read_insertion, respond_row);
}

static bool read_replacement(struct study *study)
{
    value id = value_of_string(study->exchange->arguments[2]), body;
    return study_parse_body(study, &body) && read_row(study, REQUEST_REPLACE_ROW, &id) &&
           read_text(&body, &study->request, &study->error);
}

void put_row(struct exchange *exchange)
{
    exchange_write_body(exchange, read_replacement, respond_row);
}

static bool read_deletion(struct study *study)
{
    value id = value_of_string(study->exchange->arguments[2]);
    return read_row(study, REQUEST_DELETE_ROW, &id);
}

void delete_row(struct exchange *exchange)
{
    exchange_write_body(exchange, read_deletion, respond_row);
}

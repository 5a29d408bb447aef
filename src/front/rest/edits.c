/* Writes to a document's content and description. */
#include "front/rest/exchange.h"

#include "base/crypto.h"
#include "base/pack.h"
#include "net/url.h"

#define NEW_ID_BYTES 16

static bool read_description(const value *holder, struct request *request, struct error *error)
{
    request->described |= (value_is_null(value_get(holder, "title")) ? 0 : DESCRIBES_TITLE) |
                          (value_is_null(value_get(holder, "folder")) ? 0 : DESCRIBES_FOLDER);
    return read_label(holder, "title", TITLE_MAX_BYTES, &request->description.title, error) &&
           read_folder(holder, &request->description.folder, error);
}

static bool read_type(const value *holder, struct request *request, struct error *error)
{
    const value *name = value_get(holder, "type");
    const struct type *type = value_is_null(name) ? NULL : type_find(value_bytes(name), error);
    request->type = type ? type->id : TYPE_NONE;
    return type || value_is_null(name);
}

static bool read_content(struct study *study, const value *body)
{
    struct request *request = &study->request;
    struct error *error = &study->error;
    const value *data = value_get(body, "data");
    bool has_text = value_get(body, "text");
    request->kind = has_text ? REQUEST_PUT_TEXT : REQUEST_PUT_DATA;
    if (data && has_text)
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "only one of data and text may be given");
    if (data) {
        struct buffer packed = {0};
        pack_value(&packed, data);
        request->sent_op = buffer_move(&packed, study->arena);
    }
    return (!has_text || read_text(body, request, error)) && read_type(body, request, error) &&
           read_description(body, request, error);
}

static bool read_plain_text(struct study *study)
{
    const value *query = study->exchange->work;
    struct request *request = &study->request;
    struct error *error = &study->error;
    struct buffer text = {0};
    size_t valid = text_from_utf8(&text, study->body);
    request->kind = REQUEST_PUT_TEXT;
    request->text = buffer_move(&text, study->arena);
    return (valid == study->body.size ||
            FAIL(error, ERR_MESSAGE_BADLY_FORMED, "the text is not UTF-8, at byte %zu", valid)) &&
           read_type(query, request, error) && read_description(query, request, error);
}

void put_text(struct exchange *exchange)
{
    value *query = exchange->work = arena_allocate(&exchange->arena, sizeof *query);
    if (exchange_parse_query(exchange, query))
        exchange_write_body(exchange, read_plain_text, respond_edited);
}

static bool read_document(struct study *study)
{
    value body;
    return study_parse_body(study, &body) && read_content(study, &body);
}

/* Without content it only creates, so that a misspelt member cannot empty a document. */
void put_document(struct exchange *exchange)
{
    exchange_write_body(exchange, read_document, respond_edited);
}

static void add_segment(struct buffer *out, struct bytes text)
{
    struct buffer utf8 = {0};
    struct utf8_writer writer = {0};
    utf8_write(&writer, &utf8, text);
    utf8_finish(&writer, &utf8);
    buffer_add_char(out, '/');
    url_add_encoded(out, buffer_bytes(&utf8), "-_");
    buffer_free(&utf8);
}

/* The id is the result's, since a retry has drawn another. */
static void respond_created(struct exchange *exchange, struct bytes collection,
                            const struct result *result)
{
    struct json *json = &exchange->json;
    buffer_add(&exchange->headers, BYTES("Location: /v1/docs"));
    add_segment(&exchange->headers, collection);
    add_segment(&exchange->headers, result->name);
    buffer_add(&exchange->headers, BYTES("\r\n"));
    exchange_tag(exchange, result->version);
    json_open(json, '{');
    JSON_STRING(json, "c", collection);
    JSON_STRING(json, "d", result->name);
    JSON_UINT(json, "v", result->version);
    json_close(json, '}');
    respond(exchange, 201, CONTENT_JSON);
}

static void respond_posted(struct exchange *exchange, const struct result *result)
{
    respond_created(exchange, exchange->arguments[0], result);
}

static void respond_copied(struct exchange *exchange, const struct result *result)
{
    const struct request *request = exchange->work;
    respond_created(exchange, document_key_collection(request->document_key), result);
}

/* One in 64 would start with a dash, and pass for an option on a command line. */
static struct bytes draw_id(struct exchange *exchange)
{
    struct buffer id = {0};
    do {
        id.size = 0;
        random_text_add(&id, NEW_ID_BYTES);
    } while (id.data[0] == '-');
    return buffer_move(&id, &exchange->arena);
}

static bool read_new_document(struct study *study)
{
    value body;
    return study_parse_body(study, &body) &&
           document_key_make(study->arena, study->exchange->arguments[0], draw_id(study->exchange),
                             &study->request.document_key, &study->error) &&
           read_content(study, &body);
}

void post_document(struct exchange *exchange)
{
    exchange_write_body(exchange, read_new_document, respond_posted);
}

/* What the request does not say is as the original has it. */
static void describe_copy(struct exchange *exchange, struct request *request)
{
    const struct document *original =
        document_find(node_documents(exchange->node), exchange->document_key);
    struct bytes collection = document_key_collection(original->key);
    if (!(request->described & DESCRIBES_TITLE))
        request->description.title = exchange->past.snapshot.title;
    if (!(request->described & DESCRIBES_FOLDER) &&
        bytes_equal(collection, document_key_collection(request->document_key)) &&
        identity_granted(&exchange->identity, collection, NO_BYTES))
        request->description.folder = original->folder;
    request->described = DESCRIBES_TITLE | DESCRIBES_FOLDER;
}

static void create_copy(struct exchange *exchange)
{
    struct request request = *(struct request *)exchange->work, content;
    struct error error;
    if (access_check(exchange->client->front, &exchange->identity, RIGHT_MANAGE,
                     request.document_key, &error) &&
        past_read_restore(&exchange->past, &content, &error) &&
        exchange_check_match(exchange, exchange->past.snapshot.version, &error)) {
        request.type = content.type;
        request.delta = content.delta;
        describe_copy(exchange, &request);
        exchange_write_delta(exchange, &request, exchange->past.made, respond_copied);
    } else {
        exchange_refuse(exchange, &error);
    }
}

void post_copy(struct exchange *exchange)
{
    struct request *request = exchange->work = arena_allocate(&exchange->arena, sizeof *request);
    *request = (struct request){.kind = REQUEST_CREATE, .version = CURRENT_VERSION};
    struct error error;
    value body;
    if (!exchange_parse_body(exchange, &body))
        return;
    const value *collection = value_get(&body, "c"), *id = value_get(&body, "d");
    exchange->is_plain_edit = true;
    exchange->on_written = respond_copied;
    exchange->past.wants_content = true;
    if (document_key_make(&exchange->arena,
                          value_is_null(collection) ? exchange->arguments[0]
                                                    : value_bytes(collection),
                          value_is_null(id) ? draw_id(exchange) : value_bytes(id),
                          &request->document_key, &error) &&
        read_description(&body, request, &error))
        exchange_read_past(exchange, LATEST_MOMENT, create_copy);
    else
        respond_error(exchange, &error);
}

static bool read_op(struct study *study)
{
    struct request *request = &study->request;
    struct error *error = &study->error;
    value body;
    request->version = CURRENT_VERSION;
    return study_parse_body(study, &body) &&
           (!value_is_null(value_get(&body, "op")) ||
            FAIL(error, ERR_OT_OP_BADLY_FORMED, "op is missing")) &&
           (value_is_null(value_get(&body, "fence")) ||
            FAIL(error, ERR_MESSAGE_BADLY_FORMED, "over HTTP, a fence goes in Rowlock-Fence")) &&
           read_optional_count(value_get(&body, "v"), "v", &request->version, error) &&
           edit_request_read(study->arena, &body, request, error);
}

void post_op(struct exchange *exchange)
{
    exchange->is_plain_edit = true;
    exchange_write_body(exchange, read_op, respond_edited);
}

void delete_document(struct exchange *exchange)
{
    exchange->is_plain_edit = true;
    exchange_write(exchange,
                   &(struct request){.kind = REQUEST_DELETE,
                                     .document_key = exchange->document_key,
                                     .version = CURRENT_VERSION},
                   respond_version);
}

void patch_metadata(struct exchange *exchange)
{
    struct request request = {.kind = REQUEST_DESCRIBE, .document_key = exchange->document_key};
    struct error error;
    value body;
    if (!exchange_parse_body(exchange, &body))
        return;
    const value *owner = value_get(&body, "owner");
    request.described = owner ? DESCRIBES_OWNER : 0;
    request.description.owner = value_bytes(owner);
    if ((!owner || name_check(value_bytes(owner), "the owner", USER_MAX_BYTES, &error)) &&
        read_description(&body, &request, &error) &&
        (request.described ||
         FAIL(&error, ERR_MESSAGE_BADLY_FORMED, "give a title, a folder or an owner")))
        exchange_write(exchange, &request, respond_version);
    else
        respond_error(exchange, &error);
}

void put_mode(struct exchange *exchange)
{
    struct request request = {.kind = REQUEST_SET_MODE, .document_key = exchange->document_key};
    struct error error;
    value body;
    if (!exchange_parse_body(exchange, &body))
        return;
    if (read_mode(&body, &request.is_strict, &error))
        exchange_write(exchange, &request, respond_version);
    else
        respond_error(exchange, &error);
}

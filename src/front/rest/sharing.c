/* A document's members and links. */
#include "front/rest/exchange.h"

#include "base/crypto.h"
#include "front/link_token.h"

static void write_link_id(struct json *json, struct bytes secret)
{
    char id[CREDENTIAL_ID_BYTES];
    struct buffer text = {0};
    base64url_add(&text, credential_id_of(secret, id));
    JSON_STRING(json, "id", buffer_bytes(&text));
    JSON_STRING(json, "token", secret);
    buffer_free(&text);
}

static void write_link(struct json *json, const struct share_link *link)
{
    json_open(json, '{');
    write_link_id(json, link->secret);
    JSON_STRING(json, "role", role_name(link->right));
    JSON_STRING(json, "creator", link->creator);
    JSON_UINT(json, "created", link->created_ms);
    JSON_KEY(json, "expires");
    render_time(json, link->expires_ms);
    json_close(json, '}');
}

static bool describe_access(struct exchange *exchange, struct state *state, struct error *error)
{
    struct json *json = &exchange->json;
    const struct document *document = document_find(state, exchange->document_key);
    if (!document->type && !document_is_in_trash(document))
        return FAIL(error, ERR_DOC_DOES_NOT_EXIST, NO_DOCUMENT_REFUSAL);
    struct sharing sharing = sharing_of(state, &exchange->arena, document);
    json_open(json, '{');
    JSON_STRING(json, "owner", document->owner);
    JSON_OPEN(json, "members", '[');
    VECTOR_EACH (member, sharing.members) {
        json_open(json, '{');
        JSON_STRING(json, "user", member->user);
        JSON_STRING(json, "role", role_name(member->right));
        json_close(json, '}');
    }
    json_close(json, ']');
    JSON_OPEN(json, "links", '[');
    VECTOR_EACH (link, sharing.links)
        if (link->expires_ms > front_wall_clock_ms(exchange->client->front))
            write_link(json, link);
    json_close(json, ']');
    json_close(json, '}');
    return true;
}

void get_access(struct exchange *exchange)
{
    exchange_describe(exchange, describe_access);
}

static void set_member(struct exchange *exchange, enum right right)
{
    struct request request = {.kind = REQUEST_SET_MEMBER,
                              .document_key = exchange->document_key,
                              .name = exchange->arguments[2],
                              .right = right};
    struct error error;
    if (name_check(request.name, "the user", USER_MAX_BYTES, &error))
        exchange_write(exchange, &request, respond_done);
    else
        respond_error(exchange, &error);
}

void put_document_member(struct exchange *exchange)
{
    value body;
    if (!exchange_parse_body(exchange, &body))
        return;
    enum right right = role_find(value_bytes(value_get(&body, "role")));
    if (right)
        set_member(exchange, right);
    else
        respond_failure(exchange, ERR_MESSAGE_BADLY_FORMED, "role must be viewer, editor or owner");
}

void delete_document_member(struct exchange *exchange)
{
    set_member(exchange, RIGHT_NONE);
}

static void respond_link(struct exchange *exchange, const struct result *result)
{
    json_open(&exchange->json, '{');
    write_link_id(&exchange->json, result->name);
    json_close(&exchange->json, '}');
    respond(exchange, 201, CONTENT_JSON);
}

void post_link(struct exchange *exchange)
{
    struct request request = {.kind = REQUEST_ADD_LINK, .document_key = exchange->document_key};
    value body;
    if (!exchange_parse_body(exchange, &body) ||
        !exchange_read_seconds(exchange, &body, "expires_in", &request.ttl_ms))
        return;
    request.right = role_find(value_bytes(value_get(&body, "role")));
    if (request.right != RIGHT_VIEW && request.right != RIGHT_EDIT) {
        respond_failure(exchange, ERR_MESSAGE_BADLY_FORMED, "role must be viewer or editor");
        return;
    }
    struct buffer secret = {0};
    link_token_draw(&secret);
    request.name = buffer_move(&secret, &exchange->arena);
    exchange_write(exchange, &request, respond_link);
}

void delete_link(struct exchange *exchange)
{
    struct buffer id = {0};
    if (exchange->arguments[2].size && base64_decode(exchange->arguments[2], &id) &&
        id.size == CREDENTIAL_ID_BYTES)
        exchange_write(exchange,
                       &(struct request){.kind = REQUEST_REMOVE_LINK,
                                         .document_key = exchange->document_key,
                                         .name = buffer_bytes(&id)},
                       respond_done);
    else
        respond_failure(exchange, ERR_NOT_FOUND, "the document has no such link");
    buffer_free(&id);
}

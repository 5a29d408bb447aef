/* The keys with which applications sign their own tokens. A secret never comes out again. */
#include "front/rest/exchange.h"

#include "base/pack.h"
#include "front/key_request.h"

static void write_claim(struct json *json, const char *text)
{
    value claim = text[0] ? value_of_string(bytes_of(text)) : (value){.type = MSGPACK_OBJECT_NIL};
    json_value(json, &claim);
}

static void write_key(struct json *json, const struct trusted_key *key)
{
    json_open(json, '{');
    JSON_STRING(json, "name", bytes_of(key->name));
    JSON_STRING(json, "algorithm", bytes_of(key->algorithm));
    JSON_KEY(json, "issuer");
    write_claim(json, key->issuer);
    JSON_KEY(json, "audience");
    write_claim(json, key->audience);
    JSON_BOOL(json, "admin", key->grants_admin);
    if (key->algorithm[0] != 'H')
        JSON_STRING(json, "public_key", trusted_key_material(key));
    json_close(json, '}');
}

static bool describe_keys(struct exchange *exchange, struct state *state, struct error *error)
{
    (void)error;
    json_open(&exchange->json, '{');
    JSON_OPEN(&exchange->json, "keys", '[');
    VECTOR_EACH (key, state->charter.keys)
        write_key(&exchange->json, key);
    json_close(&exchange->json, ']');
    json_close(&exchange->json, '}');
    return true;
}

void get_keys(struct exchange *exchange)
{
    exchange_describe(exchange, describe_keys);
}

static void respond_key(struct exchange *exchange, const struct result *result)
{
    write_key(&exchange->json, exchange->work);
    respond(exchange, result->created ? 201 : 200, CONTENT_JSON);
}

void put_key(struct exchange *exchange)
{
    struct trusted_key *key = exchange->work = arena_allocate(&exchange->arena, sizeof *key);
    struct error error;
    value body;
    if (!exchange_parse_body(exchange, &body))
        return;
    if (!key_request_read(exchange->arguments[0], &body, key, &error)) {
        respond_error(exchange, &error);
        return;
    }
    struct buffer packed = {0};
    trusted_key_pack(&packed, key);
    struct request request = {.kind = REQUEST_TRUST_KEY,
                              .cluster.secret = buffer_move(&packed, &exchange->arena)};
    exchange_write(exchange, &request, respond_key);
}

void delete_key(struct exchange *exchange)
{
    struct request request = {.kind = REQUEST_DISTRUST_KEY, .name = exchange->arguments[0]};
    if (request.name.size > KEY_NAME_MAX_BYTES)
        respond_failure(exchange, ERR_NOT_FOUND, NO_KEY_REFUSAL);
    else
        exchange_write(exchange, &request, respond_done);
}

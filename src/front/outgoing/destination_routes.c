#include "front/outgoing/destination_routes.h"

#include <inttypes.h>
#include <openssl/err.h>
#include <openssl/pem.h>

#include "base/crypto.h"
#include "front/outgoing/target.h"
#include "state/coordination/destinations.h"

#define SECRET_PREFIX BYTES("whsec_")
#define DRAWN_SECRET_BYTES 32
#define DEFAULT_TIMEOUT_MS 10000
#define DEFAULT_CONCURRENCY 64

/* They are parsed for each connection. */
#define AUTHORITIES_MAX_KIB 16

/* Leaves the object open. */
static void write_destination(struct json *json, const struct destination *destination)
{
    json_open(json, '{');
    JSON_STRING(json, "name", destination->name);
    JSON_STRING(json, "url", destination->url);
    JSON_UINT(json, "timeout", destination->timeout_ms);
    JSON_UINT(json, "concurrency", destination->concurrency);
    JSON_BOOL(json, "participants", destination->serves_participants);
    if (destination->authorities.size)
        JSON_STRING(json, "ca", destination->authorities);
}

static bool describe_destinations(struct exchange *exchange, struct state *state,
                                  struct error *error)
{
    struct json *json = &exchange->json;
    struct destinations all = destinations_list(state, &exchange->arena);
    (void)error;
    json_open(json, '{');
    JSON_OPEN(json, "destinations", '[');
    VECTOR_EACH (destination, all) {
        write_destination(json, destination);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
    return true;
}

void get_destinations(struct exchange *exchange)
{
    exchange_describe(exchange, describe_destinations);
}

bool read_positive(const value *body, const char *name, uint64_t highest, uint64_t *out,
                   struct error *error)
{
    const value *given = value_get(body, name);
    if (value_is_null(given))
        return true;
    *out = value_is_count(given) ? given->via.u64 : 0;
    return (*out && *out <= highest) ||
           FAIL(error, ERR_MESSAGE_BADLY_FORMED, "%s must be a whole number from 1 to %" PRIu64,
                name, highest);
}

static bool read_prefix(struct arena *arena, const value *given, struct bytes *out,
                        struct error *error)
{
    struct buffer url = {0};
    bool is_valid = target_normalize(value_bytes(given), "url", &url, error);
    *out = buffer_move(&url, arena);
    if (!is_valid)
        return false;
    while (out->data[out->size - 1] == '/')
        out->size--;
    if (memchr(out->data, '?', out->size))
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "url is a prefix, and cannot have a query");
    return label_check(*out, "url", DESTINATION_URL_MAX_BYTES, error);
}

static bool read_secret(struct arena *arena, const value *given, struct bytes *out,
                        struct error *error)
{
    struct buffer secret = {0};
    struct bytes text = value_bytes(given);
    if (value_is_null(given))
        random_fill(buffer_extend(&secret, DRAWN_SECRET_BYTES), DRAWN_SECRET_BYTES);
    else if (bytes_start_with(text, SECRET_PREFIX))
        base64_decode(bytes_from(text, SECRET_PREFIX.size), &secret);
    *out = buffer_move(&secret, arena);
    return (out->size >= DESTINATION_SECRET_MIN_BYTES &&
            out->size <= DESTINATION_SECRET_MAX_BYTES) ||
           FAIL(error, ERR_MESSAGE_BADLY_FORMED,
                "secret must be whsec_ and then %d to %d bytes in base64",
                DESTINATION_SECRET_MIN_BYTES, DESTINATION_SECRET_MAX_BYTES);
}

/* A private key would be stored and listed, and anything encrypted would ask for a password. */
static bool holds_certificates(struct bytes pem)
{
    if (!pem.size || memmem(pem.data, pem.size, "PRIVATE KEY", strlen("PRIVATE KEY")) ||
        memmem(pem.data, pem.size, "Proc-Type", strlen("Proc-Type")))
        return false;
    BIO *input = must_have(BIO_new_mem_buf(pem.data, (int)pem.size));
    X509 *first = PEM_read_bio_X509(input, NULL, NULL, "");
    bool has_one = first;
    X509_free(first);
    BIO_free(input);
    ERR_clear_error();
    return has_one;
}

static bool read_destination(struct arena *arena, const value *body, struct destination *out,
                             struct error *error)
{
    const value *authorities = value_get(body, "ca");
    const value *participants = value_get(body, "participants");
    if (!value_is_null(participants) && !value_is(participants, MSGPACK_OBJECT_BOOLEAN))
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "participants must be true or false");
    out->serves_participants = value_is_null(participants) || value_is_true(participants);
    out->authorities = value_bytes(authorities);
    if (out->authorities.size > AUTHORITIES_MAX_KIB * KIB)
        return FAIL(error, ERR_LIMIT_EXCEEDED, "ca is larger than %d KiB", AUTHORITIES_MAX_KIB);
    return name_check(out->name, "the name", DESTINATION_NAME_MAX_BYTES, error) &&
           read_prefix(arena, value_get(body, "url"), &out->url, error) &&
           read_secret(arena, value_get(body, "secret"), &out->secret, error) &&
           read_positive(body, "timeout", DESTINATION_MAX_TIMEOUT_MS, &out->timeout_ms, error) &&
           read_positive(body, "concurrency", DESTINATION_MAX_CONCURRENCY, &out->concurrency,
                         error) &&
           (value_is_null(authorities) || holds_certificates(out->authorities) ||
            FAIL(error, ERR_MESSAGE_BADLY_FORMED, "ca must be certificates in PEM, and no key"));
}

static void write_change(struct exchange *exchange, const struct destination *destination,
                         bool keeps_old_secret,
                         void (*on_written)(struct exchange *, const struct result *))
{
    struct buffer packed = {0};
    destination_request_pack(&packed, destination, keeps_old_secret);
    exchange_write(exchange,
                   &(struct request){.kind = REQUEST_DESTINATION, .text = buffer_bytes(&packed)},
                   on_written);
    buffer_free(&packed);
}

static void respond_destination(struct exchange *exchange, const struct result *result)
{
    struct buffer secret = {0};
    buffer_add(&secret, SECRET_PREFIX);
    base64_add(&secret, result->body);
    write_destination(&exchange->json, exchange->work);
    JSON_STRING(&exchange->json, "secret", buffer_bytes(&secret));
    json_close(&exchange->json, '}');
    buffer_free(&secret);
    respond(exchange, result->created ? 201 : 200, CONTENT_JSON);
}

void put_destination(struct exchange *exchange)
{
    struct destination *wanted = exchange->work = arena_allocate(&exchange->arena, sizeof *wanted);
    *wanted = (struct destination){.name = exchange->arguments[0],
                                   .timeout_ms = DEFAULT_TIMEOUT_MS,
                                   .concurrency = DEFAULT_CONCURRENCY};
    struct error error;
    value body;
    if (!exchange_parse_body(exchange, &body))
        return;
    if (read_destination(&exchange->arena, &body, wanted, &error))
        write_change(exchange, wanted, value_is_null(value_get(&body, "secret")),
                     respond_destination);
    else
        respond_error(exchange, &error);
}

void delete_destination(struct exchange *exchange)
{
    struct destination gone = {.name = exchange->arguments[0]};
    struct error error;
    if (name_check(gone.name, "the name", DESTINATION_NAME_MAX_BYTES, &error))
        write_change(exchange, &gone, false, respond_done);
    else
        respond_error(exchange, &error);
}

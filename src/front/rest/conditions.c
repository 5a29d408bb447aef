/* The headers that say on what terms a request is made: versions, session, fence and retries. */
#include "front/rest/exchange.h"

#include <inttypes.h>

#include "base/crypto.h"
#include "base/pack.h"

#define IDEMPOTENCY_KEY_MAX_BYTES 255
#define SESSION_SECRET_BYTES 24

/* No document ever has it. */
#define NO_VERSION UINT64_MAX

void exchange_tag(struct exchange *exchange, uint64_t version)
{
    buffer_printf(&exchange->headers, "ETag: \"%" PRIu64 "-%" PRIu64 "\"\r\n", version,
                  node_state(exchange->node)->meta.epoch);
}

/* Proxies that compress make a tag weak, and shells eat quotes. */
static uint64_t version_of_tag(const struct exchange *exchange, struct bytes tag)
{
    tag = bytes_trim(tag);
    if (bytes_start_with(tag, BYTES("W/")))
        tag = bytes_from(tag, 2);
    if (tag.size >= 2 && tag.data[0] == '"' && tag.data[tag.size - 1] == '"')
        tag = (struct bytes){tag.data + 1, tag.size - 2};
    uint64_t version, epoch;
    bool is_ours = bytes_to_number(bytes_split(&tag, '-'), &version) &&
                   (!tag.data || (bytes_to_number(tag, &epoch) &&
                                  epoch == node_state(exchange->node)->meta.epoch));
    return is_ours ? version : NO_VERSION;
}

bool exchange_is_unchanged(const struct exchange *exchange, uint64_t version)
{
    for (struct bytes tags = http_header(exchange->request, "If-None-Match"); tags.size;)
        if (version_of_tag(exchange, bytes_split(&tags, ',')) == version)
            return true;
    return false;
}

/* A header that is there but empty, as from an unset variable, must not pass for none. */
static bool has_header(const struct exchange *exchange, const char *name)
{
    for (size_t i = 0; i < exchange->request->header_count; i++)
        if (http_word_is(exchange->request->headers[i].name, name))
            return true;
    return false;
}

static bool read_condition(const struct exchange *exchange, struct request *request,
                           struct error *error)
{
    struct bytes match = http_header(exchange->request, "If-Match");
    bool has_match = has_header(exchange, "If-Match");
    if (has_header(exchange, "If-None-Match")) {
        request->condition = IF_ABSENT;
        return (!has_match &&
                bytes_equal(http_header(exchange->request, "If-None-Match"), BYTES("*"))) ||
               FAIL(error, ERR_MESSAGE_BADLY_FORMED,
                    "on a write, If-None-Match must be *, and cannot go with If-Match");
    }
    if (!has_match)
        return true;
    request->condition = bytes_equal(match, BYTES("*")) ? IF_PRESENT : IF_VERSION;
    request->expected_version = version_of_tag(exchange, match);
    return (match.size && !memchr(match.data, ',', match.size)) ||
           FAIL(error, ERR_MESSAGE_BADLY_FORMED, "If-Match must be one ETag, or *");
}

bool exchange_check_match(struct exchange *exchange, uint64_t version, struct error *error)
{
    struct request terms = {0};
    if (!read_condition(exchange, &terms, error))
        return false;
    exchange->has_matched = terms.condition != IF_ABSENT;
    return terms.condition != IF_VERSION || terms.expected_version == version ||
           FAIL(error, ERR_PRECONDITION_FAILED, UNEXPECTED_VERSION_REFUSAL, version);
}

static bool read_fence_header(const struct exchange *exchange, struct request *request,
                              struct error *error)
{
    return request->fence || !has_header(exchange, "Rowlock-Fence") ||
           read_fence_text(http_header(exchange->request, "Rowlock-Fence"), &request->fence, error);
}

bool read_fence_text(struct bytes text, uint64_t *out, struct error *error)
{
    value number = {MSGPACK_OBJECT_POSITIVE_INTEGER, .via.u64 = 0};
    return read_fence(bytes_to_number(text, &number.via.u64) ? &number : NULL, out, error);
}

/* Frees `parts`. */
static struct bytes digest_of(struct exchange *exchange, struct buffer *parts, size_t size)
{
    char *digest = arena_allocate(&exchange->arena, SHA256_BYTES);
    sha256(buffer_bytes(parts), digest);
    buffer_free(parts);
    return (struct bytes){digest, size};
}

static void pack_idempotency_key(const struct exchange *exchange, struct buffer *out)
{
    pack_string(out, exchange->identity.user);
    pack_string(out, http_header(exchange->request, "Idempotency-Key"));
}

static struct bytes fingerprint_of(struct exchange *exchange)
{
    static const char *const headers[] = {"If-Match", "If-None-Match", "Rowlock-Fence",
                                          "Rowlock-Session"};
    const struct http_request *request = exchange->request;
    struct buffer parts = {0};
    if (exchange->study)
        buffer_add(&parts, (struct bytes){exchange->study->digest, SHA256_BYTES});
    else
        sha256(buffer_bytes(&request->body), buffer_extend(&parts, SHA256_BYTES));
    pack_string(&parts, bytes_of(request->method));
    pack_string(&parts, request->path);
    pack_string(&parts, request->query);
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        pack_string(&parts, http_header(request, headers[i]));
    return digest_of(exchange, &parts, RECEIPT_BYTES);
}

bool exchange_is_repeatable(const struct exchange *exchange)
{
    return has_header(exchange, "Idempotency-Key");
}

static bool read_idempotency_key(struct exchange *exchange, struct request *request,
                                 struct error *error)
{
    /* These are safe to repeat as they are, and an old answer would be wrong. */
    if (!exchange_is_repeatable(exchange) || request_is_about_cluster(request->kind) ||
        request->kind == REQUEST_RENEW || request->lock.wait_ms)
        return true;
    size_t size = http_header(exchange->request, "Idempotency-Key").size;
    if (!size || size > IDEMPOTENCY_KEY_MAX_BYTES)
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED,
                    "an Idempotency-Key must have 1 to %d characters", IDEMPOTENCY_KEY_MAX_BYTES);
    struct buffer parts = {0};
    pack_idempotency_key(exchange, &parts);
    request->receipt = digest_of(exchange, &parts, RECEIPT_BYTES);
    request->fingerprint = fingerprint_of(exchange);
    return true;
}

/* Secrets are not logged, so a retry has to arrive at the same one by itself. */
void exchange_draw_session(struct exchange *exchange)
{
    struct buffer secret = {0}, parts = {0};
    if (exchange_is_repeatable(exchange)) {
        pack_idempotency_key(exchange, &parts);
        pack_string(&parts, bytes_of(front_charter(exchange->client->front)->authority));
        base64url_add(&secret, digest_of(exchange, &parts, SESSION_SECRET_BYTES));
    } else {
        random_text_add(&secret, SESSION_SECRET_BYTES);
    }
    exchange->secret = buffer_move(&secret, &exchange->arena);
    exchange->opens_session = true;
}

bool exchange_read_terms(struct exchange *exchange, struct request *request, struct error *error)
{
    struct bytes secret = exchange->opens_session
                              ? exchange->secret
                              : http_header(exchange->request, "Rowlock-Session");
    if (secret.size)
        request->session_key =
            session_key_of(secret, arena_allocate(&exchange->arena, SESSION_KEY_BYTES));
    return (exchange->has_matched || read_condition(exchange, request, error)) &&
           read_fence_header(exchange, request, error) &&
           read_idempotency_key(exchange, request, error);
}

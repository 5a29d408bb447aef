#include "front/rest/exchange.h"

#include "base/crypto.h"

/* Well within the patience of the command line: the answer holds the only token that may work. */
#define MERGE_PATIENCE_MS 2000

static void respond_token(struct exchange *exchange, const struct identity *identity)
{
    struct buffer token = {0};
    token_issue(exchange->secret.data, identity, &token);
    if (token.size > HTTP_HEAD_MAX_BYTES / 2) {
        respond_failure(exchange, ERR_LIMIT_EXCEEDED,
                        "a token with so many grants would not fit a header");
    } else if (!token.size) {
        respond_failure(exchange, ERR_MESSAGE_BADLY_FORMED,
                        "names in a token must be valid Unicode");
    } else {
        json_open(&exchange->json, '{');
        JSON_STRING(&exchange->json, "token", buffer_bytes(&token));
        json_close(&exchange->json, '}');
        respond(exchange, 201, CONTENT_JSON);
    }
    buffer_free(&token);
}

static void look_at_key(struct node_read *read, struct state *state)
{
    struct exchange *exchange = CONTAINER_OF(read, struct exchange, read);
    exchange->secret =
        arena_clone(&exchange->arena, (struct bytes){state->charter.token_key, TOKEN_KEY_BYTES});
}

static void issue_token(struct exchange *exchange)
{
    value claims;
    uint64_t lifetime_ms = 0;
    if (!exchange_parse_body(exchange, &claims) ||
        !exchange_read_seconds(exchange, &claims, "expires_in", &lifetime_ms))
        return;
    struct identity identity;
    struct error error;
    bool valid = identity_from_claims(&claims, &identity, &error);
    if (lifetime_ms)
        identity.expires_ms = front_wall_clock_ms(exchange->client->front) + lifetime_ms;
    if (valid)
        respond_token(exchange, &identity);
    else
        respond_error(exchange, &error);
    identity_free(&identity);
}

/* A read, so that no token is signed with a key that has been replaced, or may never commit. */
void post_token(struct exchange *exchange)
{
    exchange_read(exchange, look_at_key, issue_token);
}

static void reissue_own_token(struct exchange *exchange, struct store *store)
{
    (void)store;
    respond_token(exchange, &exchange->identity);
}

/* `rowlock token create --data` takes the key from the store. */
static void await_stored_key(struct exchange *exchange, const struct result *result)
{
    (void)result;
    exchange->awaited_index = node_state(exchange->node)->charter_index;
    exchange_await_store(exchange, MERGE_PATIENCE_MS, reissue_own_token);
}

void post_key_rotation(struct exchange *exchange)
{
    value body;
    struct request request = {.kind = REQUEST_ROTATE_KEY};
    if (!exchange_parse_body(exchange, &body) ||
        !exchange_read_seconds(exchange, &body, "grace", &request.ttl_ms))
        return;
    char *key = arena_allocate(&exchange->arena, TOKEN_KEY_BYTES);
    random_fill(key, TOKEN_KEY_BYTES);
    request.cluster.secret = exchange->secret = (struct bytes){key, TOKEN_KEY_BYTES};
    exchange_write(exchange, &request, await_stored_key);
}

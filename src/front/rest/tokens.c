#include "front/rest/exchange.h"

#include "base/crypto.h"
#include "front/token.h"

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
    uint64_t now_ms = front_wall_clock_ms(exchange->client->front);
    if (lifetime_ms)
        identity.credential.expires_ms = now_ms + lifetime_ms;
    if (valid) {
        uint64_t earliest_ms =
            credential_earliest_issue_ms(node_state(exchange->node), identity.user);
        identity.credential.issued_ms = MAX(now_ms, earliest_ms);
        respond_token(exchange, &identity);
    } else {
        respond_error(exchange, &error);
    }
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

static bool describe_identity(struct exchange *exchange, struct state *state, struct error *error)
{
    (void)error;
    const struct identity *identity = &exchange->identity;
    struct json *json = &exchange->json;
    struct share_link link;
    json_open(json, '{');
    JSON_STRING(json, "user", identity->user);
    JSON_BOOL(json, "admin", identity->is_admin);
    identity_write_grants(json, identity);
    JSON_KEY(json, "expires");
    render_time(json, identity->credential.expires_ms);
    if (identity->credential.kind == CREDENTIAL_LINK &&
        link_find(state, credential_id(&identity->credential), &link)) {
        JSON_OPEN(json, "link", '{');
        JSON_STRING(json, "c", document_key_collection(link.document_key));
        JSON_STRING(json, "d", document_key_id(link.document_key));
        JSON_STRING(json, "role", role_name(link.right));
        json_close(json, '}');
    }
    json_close(json, '}');
    return true;
}

void get_me(struct exchange *exchange)
{
    exchange_describe(exchange, describe_identity);
}

static bool name_presented_token(struct exchange *exchange, struct bytes token,
                                 struct request *request, struct error *error)
{
    const struct front *front = exchange->client->front;
    const struct identity *caller = &exchange->identity;
    struct identity revoked;
    bool is_known =
        token_read(front_charter(front), token, front_wall_clock_ms(front), &revoked, error);
    bool is_own = is_known && caller->credential.kind == CREDENTIAL_TOKEN &&
                  bytes_equal(revoked.user, caller->user);
    request->name = arena_clone(&exchange->arena, credential_id(&revoked.credential));
    identity_free(&revoked);
    if (!is_own && !caller->is_admin)
        return FAIL(error, ERR_FORBIDDEN, "only an admin can revoke another user's token");
    error->code = ERR_MESSAGE_BADLY_FORMED;
    return is_known;
}

static bool read_revocation(struct exchange *exchange, const value *body, struct request *request,
                            struct error *error)
{
    const value *token = value_get(body, "token"), *jti = value_get(body, "jti"),
                *user = value_get(body, "sub");
    if (!!token + !!jti + !!user != 1)
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "give exactly one of token, jti and sub");
    request->kind = user ? REQUEST_REVOKE_USER : REQUEST_REVOKE_TOKEN;
    if (token)
        return name_presented_token(exchange, value_bytes(token), request, error);
    if (!exchange->identity.is_admin)
        return FAIL(error, ERR_FORBIDDEN, "this needs an admin's token");
    request->version = front_wall_clock_ms(exchange->client->front);
    request->name =
        user ? value_bytes(user)
             : token_id_of(value_bytes(jti), arena_allocate(&exchange->arena, CREDENTIAL_ID_BYTES));
    return name_check(value_bytes(user ? user : jti), user ? "sub" : "jti", USER_MAX_BYTES, error);
}

void post_revocation(struct exchange *exchange)
{
    struct request request = {0};
    struct error error;
    value body;
    if (!exchange_parse_body(exchange, &body))
        return;
    if (read_revocation(exchange, &body, &request, &error))
        exchange_write(exchange, &request, respond_done);
    else
        respond_error(exchange, &error);
}

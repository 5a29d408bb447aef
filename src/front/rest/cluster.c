#include "front/rest/exchange.h"

#include "base/version.h"

#define TOKEN_MAX_SECONDS (100ULL * 365 * 24 * 3600)

void get_health(struct exchange *exchange)
{
    buffer_add(&exchange->body, BYTES("ok\n"));
    respond(exchange, 200, CONTENT_TEXT);
}

void get_readiness(struct exchange *exchange)
{
    if (node_status(exchange->node).ready)
        get_health(exchange);
    else
        respond_error(exchange, &node_no_quorum);
}

void get_status(struct exchange *exchange)
{
    static const char *const roles[] = {[ROLE_FOLLOWER] = "follower",
                                        [ROLE_CANDIDATE] = "candidate",
                                        [ROLE_LEADER] = "leader",
                                        [ROLE_STANDBY] = "standby"};
    struct node_status status = node_status(exchange->node);
    struct json *json = &exchange->json;
    json_open(json, '{');
    JSON_UINT(json, "id", status.id);
    JSON_STRING(json, "role", bytes_of(roles[status.role]));
    JSON_BOOL(json, "ready", status.ready);
    JSON_KEY(json, "leader");
    if (status.leader)
        json_uint(json, status.leader);
    else
        json_null(json);
    JSON_UINT(json, "term", status.term);
    JSON_UINT(json, "commit", status.commit_index);
    JSON_UINT(json, "applied", status.applied_index);
    JSON_UINT(json, "merged", status.merged_index);
    JSON_STRING(json, "version", BYTES(ROWLOCK_VERSION));
    json_close(json, '}');
    respond(exchange, 200, CONTENT_JSON);
}

static bool issue_token(struct exchange *exchange, const value *claims, struct identity *identity,
                        struct buffer *token, struct error *error)
{
    const value *lifetime = value_get(claims, "expires_in");
    if (!identity_from_claims(claims, identity, error))
        return false;
    if (lifetime &&
        !(value_is_count(lifetime) && lifetime->via.u64 && lifetime->via.u64 <= TOKEN_MAX_SECONDS))
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED,
                    "expires_in must be a whole number of seconds");
    if (lifetime)
        identity->expires_ms =
            front_wall_clock_ms(exchange->client->front) + lifetime->via.u64 * 1000;
    token_issue(front_charter(exchange->client->front), identity, token);
    if (token->size > HTTP_HEAD_MAX_BYTES / 2)
        return FAIL(error, ERR_LIMIT_EXCEEDED,
                    "a token with so many grants would not fit a header");
    return token->size ||
           FAIL(error, ERR_MESSAGE_BADLY_FORMED, "names in a token must be valid Unicode");
}

void post_token(struct exchange *exchange)
{
    value claims;
    if (!exchange_parse_body(exchange, &claims))
        return;
    struct identity identity;
    struct buffer token = {0};
    struct error error;
    if (issue_token(exchange, &claims, &identity, &token, &error)) {
        json_open(&exchange->json, '{');
        JSON_STRING(&exchange->json, "token", buffer_bytes(&token));
        json_close(&exchange->json, '}');
        respond(exchange, 201, CONTENT_JSON);
    } else {
        respond_error(exchange, &error);
    }
    identity_free(&identity);
    buffer_free(&token);
}

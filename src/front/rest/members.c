/* Administrators' requests about the cluster. An answer means that the change has been decided, and
 * the leader then carries it out. */
#include "front/rest/exchange.h"

#include "base/crypto.h"
#include "front/join/messages.h"

#define INVITATION_MS (3600ULL * 1000)

static void send_join_token(struct exchange *exchange, const struct result *result)
{
    struct buffer token = {0};
    (void)result;
    join_token_write(&token, exchange->secret, front_charter(exchange->client->front),
                     node_status(exchange->node).id);
    json_open(&exchange->json, '{');
    JSON_STRING(&exchange->json, "token", buffer_bytes(&token));
    json_close(&exchange->json, '}');
    respond(exchange, 201, CONTENT_JSON);
    buffer_free(&token);
}

void post_invitation(struct exchange *exchange)
{
    value body;
    char hash[SHA256_BYTES];
    struct request request = {
        .kind = REQUEST_INVITE, .ttl_ms = INVITATION_MS, .cluster.secret = {hash, sizeof hash}};
    if (!exchange_parse_body(exchange, &body) ||
        !exchange_read_seconds(exchange, &body, "expires_in", &request.ttl_ms))
        return;
    const value *standby = value_get(&body, "standby");
    if (standby && standby->type != MSGPACK_OBJECT_BOOLEAN) {
        respond_failure(exchange, ERR_MESSAGE_BADLY_FORMED, "standby must be true or false");
        return;
    }
    request.cluster.votes = !value_is_true(standby);
    char *secret = arena_allocate(&exchange->arena, JOIN_SECRET_BYTES);
    random_fill(secret, JOIN_SECRET_BYTES);
    exchange->secret = (struct bytes){secret, JOIN_SECRET_BYTES};
    sha256(exchange->secret, hash);
    exchange_write(exchange, &request, send_join_token);
}

static void accept_change(struct exchange *exchange, const struct result *result)
{
    json_open(&exchange->json, '{');
    if (result->number && exchange->route->handle == post_check)
        JSON_UINT(&exchange->json, "index", result->number);
    else if (result->number)
        JSON_UINT(&exchange->json, "id", result->number);
    json_close(&exchange->json, '}');
    respond(exchange, 202, CONTENT_JSON);
}

static void change_member(struct exchange *exchange, enum request_kind kind, bool votes)
{
    struct request request = {.kind = kind, .cluster.votes = votes};
    if (bytes_to_number(exchange->arguments[0], &request.cluster.member_id))
        exchange_write(exchange, &request, accept_change);
    else
        respond_failure(exchange, ERR_MESSAGE_BADLY_FORMED, "a member's id is a number");
}

void delete_member(struct exchange *exchange)
{
    change_member(exchange, REQUEST_REMOVE_MEMBER, false);
}

void post_promotion(struct exchange *exchange)
{
    change_member(exchange, REQUEST_SET_VOTES, true);
}

void post_demotion(struct exchange *exchange)
{
    change_member(exchange, REQUEST_SET_VOTES, false);
}

void post_leader(struct exchange *exchange)
{
    value body;
    if (!exchange_parse_body(exchange, &body))
        return;
    const value *id = value_get(&body, "id");
    if (id && !(value_is_count(id) && id->via.u64))
        respond_failure(exchange, ERR_MESSAGE_BADLY_FORMED, "a member's id is a number, from 1");
    else
        exchange_write(
            exchange,
            &(struct request){.kind = REQUEST_HAND_OVER, .cluster.member_id = id ? id->via.u64 : 0},
            accept_change);
}

void post_check(struct exchange *exchange)
{
    exchange_write(exchange, &(struct request){.kind = REQUEST_CHECK_REPLICAS}, accept_change);
}

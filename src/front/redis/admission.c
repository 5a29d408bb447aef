/* Lets a client in: with a token as its password, or anonymously where that is allowed. */
#include "front/access.h"
#include "front/redis/peer.h"
#include "front/signatures.h"
#include "net/http.h"

/* Takes over the identity, if the user's limits allow. */
static bool join(struct peer *peer, struct identity *identity)
{
    struct client *client = peer->client;
    struct error error;
    if (!client->account || !bytes_equal(client->account->key, identity_account(identity))) {
        if (subscriptions_count(peer))
            return REJECT(peer_reply(peer), "ERR a subscriber cannot become another user");
        account_leave(client);
        if (!account_join(client, identity, false, &error)) {
            peer->is_leaving = true;
            return REJECT(peer_reply(peer), "ERR max number of clients reached: %s", error.message);
        }
    }
    identity_free(&peer->identity);
    peer->identity = *identity;
    *identity = (struct identity){0};
    return true;
}

bool admit_anonymously(struct peer *peer)
{
    struct identity identity = {.user = bytes_clone(BYTES("anonymous"))};
    VECTOR_PUSH(identity.grants, (struct grant){bytes_clone(SERVICE_LOCKS), NO_BYTES, RIGHT_EDIT});
    bool is_in = join(peer, &identity);
    identity_free(&identity);
    return is_in;
}

static void on_caught_up(struct node_read *read, const struct error *error)
{
    struct peer *peer = CONTAINER_OF(read, struct peer, catch_up);
    (void)error; /* the refusal then stands */
    peer->is_catching_up = false;
    peer->has_caught_up = true;
}

/* The token may only be signed by a key that this node has not heard of. False if it is not. */
static bool catch_up(struct peer *peer)
{
    struct front *front = peer_front(peer);
    if (peer->has_caught_up || node_status(front->options.node).cut_off)
        return false;
    peer->awaits_catch_up = !front->may_catch_up_for_token;
    if (peer->awaits_catch_up) {
        front->hits[HIT_BAD_TOKENS]++;
        return true;
    }
    front->has_caught_up_for_token = peer->is_catching_up = true;
    peer->catch_up = (struct node_read){.look = look_at_nothing, .on_done = on_caught_up};
    node_read_start(front->options.node, &peer->catch_up);
    return true;
}

static bool verify(struct front *front, struct bytes token, struct identity *identity,
                   struct error *error)
{
    if (token.size > HTTP_HEAD_MAX_BYTES)
        return FAIL(error, ERR_LIMIT_EXCEEDED, "the token is too long");
    return access_authenticate(front, token, identity, error) &&
           access_check_service(identity, RIGHT_VIEW, SERVICE_LOCKS, NO_BYTES, error);
}

static void refuse_or_wait(struct peer_call *call, const struct error *error)
{
    struct peer *peer = call->peer;
    peer->awaits_signature = error->code == ERR_QUOTA_EXCEEDED;
    peer_front(peer)->hits[HIT_SIGNATURES] += peer->awaits_signature;
    call->must_wait = peer->awaits_signature || (error->code == ERR_UNAUTHORIZED && catch_up(peer));
    if (!call->must_wait)
        reply_error(call->call.reply, "%s %s",
                    error->code == ERR_NO_QUORUM   ? "LOADING"
                    : error->code == ERR_FORBIDDEN ? "NOPERM"
                                                   : "WRONGPASS",
                    error->message);
}

bool admit_with_token(struct peer_call *call, struct bytes token)
{
    struct peer *peer = call->peer;
    struct identity identity = {0};
    struct error error;
    bool is_in = false;
    peer->awaits_signature = peer->awaits_catch_up = false;
    if (verify(peer_front(peer), token, &identity, &error))
        is_in = join(peer, &identity);
    else
        refuse_or_wait(call, &error);
    identity_free(&identity);
    peer->has_caught_up &= call->must_wait;
    return is_in;
}

bool admission_is_waiting(const struct peer *peer)
{
    return peer->is_catching_up || (peer->awaits_signature && signatures_are_rationed()) ||
           (peer->awaits_catch_up && !peer_front(peer)->may_catch_up_for_token);
}

void admission_cancel(struct peer *peer)
{
    if (peer->is_catching_up)
        node_read_cancel(peer_front(peer)->options.node, &peer->catch_up);
    peer->is_catching_up = false;
}

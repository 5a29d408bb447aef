/* Digest authentication, whose password is a token. */
#include "front/accounts.h"
#include "front/token.h"
#include "front/zookeeper/connection.h"

static void on_caught_up(struct node_read *read, const struct error *error)
{
    struct zk_connection *connection = zk_connection_of_read(read);
    connection->is_reading = connection->is_held = false;
    connection->has_caught_up = true;
    if (error)
        zk_end(connection, error->message);
}

/* Whether the refusal may only be for being busy or behind. If so, the token is tried again. */
static bool postpones(struct zk_connection *connection, const struct error *error)
{
    struct front *front = connection->port->front;
    if (error->code == ERR_QUOTA_EXCEEDED) {
        front->hits[HIT_SIGNATURES]++;
        return connection->awaits_signature = true;
    }
    if (connection->has_caught_up)
        return false;
    if (!front->may_catch_up_for_token) {
        front->hits[HIT_BAD_TOKENS]++;
        return connection->awaits_catch_up = true;
    }
    front->has_caught_up_for_token = connection->is_held = true;
    zk_start_read(connection, (struct node_read){.look = look_at_nothing, .on_done = on_caught_up});
    return true;
}

/* A client that reconnects sends every token that it was ever given, and AuthFailed would be its
 * end. So one that its session has outlived is passed over. */
static bool is_former_token(struct zk_connection *connection, struct bytes token)
{
    struct front *front = connection->port->front;
    struct identity former = {0};
    struct error error;
    bool is_former =
        connection->session.id &&
        token_read(front_charter(front), token, front_wall_clock_ms(front), &former, &error) &&
        bytes_equal(former.user, connection->identity.user);
    identity_free(&former);
    return is_former;
}

static void accept_identity(struct zk_connection *connection, struct identity *identity,
                            int32_t xid)
{
    struct identity *own = &connection->identity;
    enum right right = identity_granted(identity, SERVICE_LOCKS, NO_BYTES);
    bool is_anonymous = connection->right && !own->credential.kind;
    struct error error;
    if (!right || identity->credential.kind != CREDENTIAL_TOKEN) {
        zk_end_with(connection, xid, ZK_AUTH_FAILED, "its token has no role on @locks");
    } else if (!is_anonymous && own->user.size && !bytes_equal(own->user, identity->user)) {
        zk_end_with(connection, xid, ZK_AUTH_FAILED, "its session is another user's");
    } else if (is_anonymous ||
               (connection->right && identity->credential.issued_ms < own->credential.issued_ms)) {
        zk_reply(connection, xid, ZK_OK, NO_BYTES);
    } else if (!connection->client->account &&
               !account_join(connection->client, identity, identity->is_admin, &error)) {
        zk_end(connection, error.message);
    } else {
        identity_free(own);
        *own = *identity;
        *identity = (struct identity){0};
        connection->right = right;
        zk_session_authenticate(connection, xid);
    }
}

/* No token has a colon, so the user's name before one is optional. */
static struct bytes token_of(struct bytes credentials)
{
    struct bytes password = credentials, user = bytes_split(&password, ':');
    return user.size == credentials.size ? credentials : password;
}

bool zk_authenticate(struct zk_connection *connection, const struct wire_request *request)
{
    if (!bytes_equal(request->scheme, BYTES("digest"))) {
        zk_end_with(connection, request->xid, ZK_AUTH_FAILED, "its scheme is not digest");
        return true;
    }
    struct bytes token = token_of(request->credentials);
    struct identity identity;
    struct error error;
    connection->awaits_catch_up = connection->awaits_signature = false;
    bool is_valid = access_authenticate(connection->port->front, token, &identity, &error);
    bool is_settled = is_valid || !postpones(connection, &error);
    if (is_valid)
        accept_identity(connection, &identity, request->xid);
    else if (is_settled && is_former_token(connection, token))
        zk_reply(connection, request->xid, ZK_OK, NO_BYTES);
    else if (is_settled)
        zk_end_with(connection, request->xid, ZK_AUTH_FAILED, error.message);
    connection->has_caught_up &= !is_settled;
    identity_free(&identity);
    return is_settled;
}

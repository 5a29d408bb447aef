/* ZooKeeper's sessions, as Rowlock's.
 *
 * A token can only come after the greeting, so the id and password are made here, and the session
 * is logged once it is known whose it is. The id follows from the password.
 *
 * A client believes in its session for two thirds of the timeout after anything that it hears. So
 * it hears nothing unless a renewal has committed that outlasts this. */
#include "base/crypto.h"
#include "front/accounts.h"
#include "front/zookeeper/connection.h"

/* Those of a ZooKeeper as it is shipped. */
#define MIN_TIMEOUT_MS 4000
#define MAX_TIMEOUT_MS 40000

/* A busy client does not ping, so its requests renew its session this often. */
#define RENEWAL_INTERVAL_MS 500

/* What a session lives beyond its timeout: that interval, and as much again for a safe margin. */
#define EXTRA_TTL_MS (2 * (uint64_t)RENEWAL_INTERVAL_MS)

bool zk_session_is_assured(const struct zk_connection *connection)
{
    const struct zk_session *session = &connection->session;
    return !session->id || zk_now_ms(connection) - session->renewed_ms <=
                               session->timeout_ms / 3 + RENEWAL_INTERVAL_MS;
}

void zk_session_check(struct zk_connection *connection)
{
    const struct zk_session *session = &connection->session;
    uint64_t now_ms = zk_now_ms(connection);
    uint64_t heard_ms = session->id ? session->renewed_ms : connection->client->stream.last_read_ms;
    if (now_ms - heard_ms > session->timeout_ms + RENEWAL_INTERVAL_MS)
        zk_end(connection, "its session has not been renewed in time");
    else if (connection->writes &&
             now_ms - connection->writes->started_ms > session->timeout_ms / 3)
        zk_end(connection, "the leader is silent, and there is still time to try another node");
}

static struct zk_connection *find_connection(struct zk_port *port, uint64_t id)
{
    struct zk_connection *connection;
    HASH_FIND(hh, port->by_session, &id, sizeof id, connection);
    return connection;
}

void zk_session_leave(struct zk_connection *connection)
{
    if (connection->session.id)
        TABLE_DELETE(hh, connection->port->by_session, connection);
    connection->session.id = 0;
}

void zk_session_ended(struct zk_port *port, uint64_t id)
{
    struct zk_connection *connection = find_connection(port, id);
    if (connection && !(connection->writes && connection->writes->action == ZNODES_CLOSE))
        zk_end(connection, "its session has ended");
}

static void on_renewed(const struct zk_write *write, const struct result *result)
{
    struct zk_connection *connection = write->connection;
    if (result->code) {
        zk_end(connection, "its session has ended");
        return;
    }
    connection->session.renewed_ms = write->started_ms;
    if (zk_session_is_assured(connection))
        zk_release_output(connection);
    if (!write->is_silent)
        zk_reply(connection, write->xid, ZK_OK, NO_BYTES);
}

static void renew(struct zk_connection *connection, const struct zk_write *model)
{
    connection->session.asked_ms = zk_now_ms(connection);
    zk_write_start(connection, model);
}

void zk_session_touch(struct zk_connection *connection)
{
    if (connection->session.id && connection->right && !connection->is_held &&
        zk_now_ms(connection) - connection->session.asked_ms >= RENEWAL_INTERVAL_MS)
        renew(connection,
              &(struct zk_write){.action = ZNODES_RENEW, .is_silent = true, .on_done = on_renewed});
}

void zk_session_ping(struct zk_connection *connection)
{
    renew(connection,
          &(struct zk_write){.action = ZNODES_RENEW, .xid = XID_PING, .on_done = on_renewed});
}

static void on_closed(const struct zk_write *write, const struct result *result)
{
    (void)result;
    zk_end_with(write->connection, write->xid, ZK_OK, "its session was closed");
}

void zk_session_close(struct zk_connection *connection, int32_t xid)
{
    connection->is_held = true;
    zk_write_start(connection,
                   &(struct zk_write){.action = ZNODES_CLOSE, .xid = xid, .on_done = on_closed});
}

static void send_greeting(struct zk_connection *connection)
{
    const struct zk_session *session = &connection->session;
    connection->is_greeted = true;
    wire_add_greeting(zk_output(connection),
                      &(struct greeting){(int32_t)session->timeout_ms, znode_owner_of(session->key),
                                         (struct bytes){session->password, PASSWORD_BYTES}});
}

static void greet_as_expired(struct zk_connection *connection)
{
    static const char none[PASSWORD_BYTES];
    wire_add_greeting(zk_output(connection), &(struct greeting){.password = {none, sizeof none}});
    zk_end(connection, "its session has ended");
}

static void on_attached(const struct zk_write *write, const struct result *result)
{
    struct zk_connection *connection = write->connection;
    struct zk_session *session = &connection->session;
    if (result->code) {
        greet_as_expired(connection);
        return;
    }
    struct zk_connection *older = find_connection(connection->port, result->session_id);
    if (older)
        zk_end(older, "its session has moved");
    session->id = result->session_id;
    session->renewed_ms = write->started_ms;
    HASH_ADD(hh, connection->port->by_session, session.id, sizeof session->id, connection);
    connection->is_held = false;
    if (!zk_session_is_assured(connection))
        zk_end(connection, "the leader took too long");
    else if (connection->is_greeted)
        zk_reply(connection, write->xid, ZK_OK, NO_BYTES);
    else
        send_greeting(connection);
}

static void attach(struct zk_connection *connection, enum znode_action action, int32_t xid)
{
    connection->is_held = true;
    renew(connection, &(struct zk_write){.action = action, .xid = xid, .on_done = on_attached});
}

void zk_session_authenticate(struct zk_connection *connection, int32_t xid)
{
    if (connection->session.id)
        renew(connection,
              &(struct zk_write){.action = ZNODES_ADOPT, .xid = xid, .on_done = on_renewed});
    else
        attach(connection, ZNODES_OPEN, xid);
}

uint64_t zk_session_ttl_ms(const struct zk_connection *connection)
{
    return connection->session.timeout_ms + EXTRA_TTL_MS;
}

/* For a connection whose user is known before its greeting. */
static void admit(struct zk_connection *connection, enum znode_action action)
{
    struct error error;
    if (!connection->identity.credential.kind)
        connection->right = RIGHT_EDIT;
    if (account_join(connection->client, &connection->identity, false, &error))
        attach(connection, action, 0);
    else
        zk_end(connection, error.message);
}

static void look_for_session(struct node_read *read, struct state *state)
{
    struct zk_connection *connection = zk_connection_of_read(read);
    const struct session *session =
        session_find_by_key(state, (struct bytes){connection->session.key, SESSION_KEY_BYTES});
    identity_free(&connection->identity);
    connection->identity = (struct identity){0};
    if (!session || session->ttl_ms < MIN_TIMEOUT_MS + EXTRA_TTL_MS ||
        (!session->credential.kind && !connection->port->front->options.allows_anonymous_locks))
        return;
    connection->identity.user = bytes_clone(session->user);
    connection->identity.credential = session->credential;
    connection->session.timeout_ms = session->ttl_ms - EXTRA_TTL_MS;
}

/* The greeting says that the session lives, so the password alone has to renew it. It gives no
 * right: for that the token must come again. */
static void on_session_found(struct node_read *read, const struct error *error)
{
    struct zk_connection *connection = zk_connection_of_read(read);
    connection->is_reading = false;
    if (error)
        zk_end(connection, error->message);
    else if (connection->identity.user.size)
        admit(connection, ZNODES_RESUME);
    else
        greet_as_expired(connection);
}

static void resume_session(struct zk_connection *connection, const struct greeting *greeting)
{
    struct zk_session *session = &connection->session;
    session_key_of(greeting->password, session->key);
    if (greeting->password.size != PASSWORD_BYTES ||
        greeting->session != znode_owner_of(session->key)) {
        greet_as_expired(connection);
        return;
    }
    memcpy(session->password, greeting->password.data, PASSWORD_BYTES);
    connection->is_held = true;
    zk_start_read(connection,
                  (struct node_read){.look = look_for_session, .on_done = on_session_found});
}

static void begin_session(struct zk_connection *connection, const struct greeting *greeting)
{
    struct zk_session *session = &connection->session;
    session->timeout_ms = (uint64_t)MAX(MIN_TIMEOUT_MS, MIN(greeting->timeout_ms, MAX_TIMEOUT_MS));
    random_fill(session->password, PASSWORD_BYTES);
    session_key_of((struct bytes){session->password, PASSWORD_BYTES}, session->key);
    if (!connection->port->front->options.allows_anonymous_locks) {
        send_greeting(connection);
        return;
    }
    connection->identity.user = bytes_clone(BYTES("anonymous"));
    admit(connection, ZNODES_OPEN);
}

bool zk_greet(struct zk_connection *connection, struct bytes frame)
{
    struct greeting greeting;
    if (!wire_read_greeting(frame, &greeting))
        zk_end(connection, "its first frame is malformed");
    else if (!node_status(connection->node).ready)
        return false; /* a session that is handed out and never logged would count as expired */
    else if (front_charter(connection->port->front)->cluster_version < SERVICES_VERSION)
        zk_end(connection, NOT_UPGRADED_REFUSAL);
    else if (greeting.session)
        resume_session(connection, &greeting);
    else
        begin_session(connection, &greeting);
    return true;
}

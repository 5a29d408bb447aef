/* connection: one client of the ZooKeeper port, and what the port's files share.
 *
 * Replies keep the order of requests because a connection has either reads or writes under way,
 * never both, and each kind ends in order. Both pass the commit gate, as do the announcements that
 * fire watches, so events fall in their place among the replies by themselves. */
#pragma once

#include "front/access.h"
#include "front/zookeeper/wire.h"
#include "state/sessions.h"

struct zk_port {
    struct front *front;
    struct topic *topic;
    struct subscriber subscriber;
    struct zk_connection *by_session;
    struct watched *watched;
    struct arena scratch; /* for an announcement, a result or a look */
};

struct zk_session {
    uint64_t id; /* Rowlock's, or 0 while the log does not have it */
    char password[PASSWORD_BYTES], key[SESSION_KEY_BYTES];
    uint64_t timeout_ms;
    uint64_t renewed_ms; /* when the last renewal that has committed was asked for */
    uint64_t asked_ms;   /* likewise of the last one at all */
};

struct zk_connection {
    struct protocol protocol;
    struct client *client;
    struct zk_port *port;
    struct node *node;
    UT_hash_handle hh; /* by the session's id */
    uint64_t number;   /* tells it from the other connections of its session, on any node */
    uint64_t stream, accepted_ms;
    struct zk_session session;
    struct identity identity;
    enum right right; /* none until a token has come */
    uint64_t zxid;    /* the highest that it has been shown */

    struct buffer input;
    struct buffer withheld; /* output that waits for a renewal */
    bool is_greeted;
    bool is_held;     /* nothing more is taken until the request under way has ended */
    bool awaits_idle; /* the next frame has been tried, and need not be again before that */
    bool has_caught_up, awaits_catch_up, awaits_signature; /* for a token */

    struct node_read read; /* one serves all the reads that wait */
    bool is_reading;
    struct zk_read *reads;
    size_t read_count, read_bytes;
    struct zk_write *writes;
    size_t write_count; /* of those that a reply waits for */
    struct watch *watches;
};

static inline struct zk_connection *zk_connection_of_read(struct node_read *read)
{
    return CONTAINER_OF(read, struct zk_connection, read);
}

static inline uint64_t zk_now_ms(const struct zk_connection *connection)
{
    return front_now_ms(connection->port->front);
}

/* connection.c */

void zk_connection_start(struct client *client);

/* The buffer to add the next frame to. */
struct buffer *zk_output(struct zk_connection *connection);
void zk_release_output(struct zk_connection *connection);
bool zk_is_backed_up(const struct zk_connection *connection);
void zk_reply(struct zk_connection *connection, int32_t xid, enum zk_code code, struct bytes body);

/* The caller sets `read.on_done`, which must clear `is_reading`. */
void zk_start_read(struct zk_connection *connection, struct node_read read);

/* Gives up all that is under way, which is how ZooKeeper says that an outcome is unknown. The
 * second has a last reply. */
void zk_end(struct zk_connection *connection, const char *why);
void zk_end_with(struct zk_connection *connection, int32_t xid, enum zk_code code, const char *why);

/* words.c. Answers and closes if the input starts with a command of four letters. */
bool zk_answer_word(struct zk_connection *connection, struct bytes word);

/* sessions.c */

/* False if it has to wait. */
bool zk_greet(struct zk_connection *connection, struct bytes frame);

/* Each answers its request. The first logs the session, or rests it on a new token. */
void zk_session_authenticate(struct zk_connection *connection, int32_t xid);
void zk_session_ping(struct zk_connection *connection);
void zk_session_close(struct zk_connection *connection, int32_t xid);

/* The client has spoken. */
void zk_session_touch(struct zk_connection *connection);

/* Whether a client that hears from us now will give up before its session can expire. */
bool zk_session_is_assured(const struct zk_connection *connection);
uint64_t zk_session_ttl_ms(const struct zk_connection *connection);
void zk_session_check(struct zk_connection *connection);
void zk_session_leave(struct zk_connection *connection);
void zk_session_ended(struct zk_port *port, uint64_t id);

/* auth.c. False if it has to wait. */
bool zk_authenticate(struct zk_connection *connection, const struct wire_request *request);

/* writes.c */

struct zk_write {
    struct node_write write;
    struct zk_connection *connection;
    enum znode_action action;
    int32_t xid;
    bool is_silent; /* no reply waits for it */
    /* Comes unless the connection ends first, as any error but an expired session makes it. */
    void (*on_done)(const struct zk_write *write, const struct result *result);
    uint64_t started_ms;
    struct zk_write *prev, *next;
    bool is_multi;
    size_t step_count;
    enum opcode opcodes[];
};

/* For an action without steps. `model` gives its action, xid, silence and on_done. */
void zk_write_start(struct zk_connection *connection, const struct zk_write *model);
void zk_write_steps(struct zk_connection *connection, const struct wire_request *request);
void zk_writes_cancel(struct zk_connection *connection);

/* reads.c. The request is any that this node answers by itself, a refused one too. */
void zk_read_add(struct zk_connection *connection, struct bytes frame,
                 const struct wire_request *request);
bool zk_reads_go_on(struct zk_connection *connection);
void zk_reads_cancel(struct zk_connection *connection);

/* watches.c */

#define CONNECTION_MAX_WATCHES 50000

/* False if that is one too many for the connection or its user. */
bool zk_watch_add(struct zk_connection *connection, struct bytes path, enum watch_kind kind);

/* Returns whether it has any of these kinds there. */
bool zk_watch_check(struct zk_connection *connection, struct bytes path, enum watch_kind kinds,
                    bool removes);
void zk_watches_fire(struct zk_port *port, enum zk_event event, struct bytes path);
void zk_watches_free(struct zk_connection *connection);

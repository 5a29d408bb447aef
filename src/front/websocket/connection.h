/* connection: one WebSocket that speaks ShareDB's protocol, with Rowlock's additions.
 *
 * Writes pipeline, and so do reads, but each kind waits for the other to end. That keeps a
 * connection's requests in order although the two take different ways. */
#pragma once

#include "front/access.h"
#include "front/client.h"
#include "net/websocket.h"

/* What a message has to wait for. */
enum pace {
    PACE_UNKNOWN,
    PACE_AT_ONCE,
    PACE_READ,
    PACE_WRITE,
    PACE_TOKEN, /* a write that checks a signature first */
    PACE_PAST,  /* one at a time, since each may build a whole document */
    PACE_ALONE
};

enum large_stage {
    LARGE_UNREAD,
    LARGE_READ,
    LARGE_ANSWERED
};

/* A message that is read by a chore. A second one writes its echo, if that is the answer. */
struct large_message {
    struct node *node;
    size_t reserved_bytes; /* of its room, while this is parsed */
    struct chore chore;
    enum large_stage stage; /* once no chore runs */
    struct cargo *cargo;
    enum json_format format;
    unsigned max_depth;

    bool is_parsed;
    value message;
    const struct action *action;
    struct request edit; /* of an `op`, what edit_request_read makes of it */
    bool is_valid_edit;
    struct error error;   /* of the parse, or else of the edit */
    struct error refusal; /* or none */
    struct shared *reply;
};

struct held_message {
    struct bytes text;
    struct large_message *large; /* or NULL; it owns the text */
    struct held_message *prev, *next;
};

struct subscription {
    UT_hash_handle hh;
    struct bytes key; /* the topic's */
    struct subscriber subscriber;
    struct connection *connection;
    struct topic *topic;
    size_t holds; /* one for each live query that has the document, and one if `is_asked_for` */
    bool is_asked_for;
};

struct connection_session {
    struct bytes secret; /* empty until the first lock or a resume */
    char key[SESSION_KEY_BYTES];
    uint64_t ttl_ms;
    uint64_t id; /* 0 while there is none */
    struct subscriber subscriber;
    struct topic *topic;
};

struct connection {
    struct protocol protocol;
    struct client *client;
    struct node *node;
    struct websocket_reader reader;
    enum json_format format;
    struct identity identity;
    struct bytes id;
    uint64_t stream;
    struct reliance *reliances;
    struct node_read catch_up; /* before a message is refused for lack of rights */
    bool is_catching_up, has_caught_up;
    bool wants_additions, wants_rows;
    bool is_returning;          /* its id comes from an earlier connection */
    bool is_from_another_epoch; /* so its versions mean nothing here */
    uint64_t pinged_ms;

    struct held_message *held;
    size_t held_bytes;
    enum pace held_pace;         /* of the first */
    struct large_message *large; /* the one that is being handled, or NULL */
    bool has_had_large;          /* since it last had nothing held and no write */
    bool has_said_goodbye;       /* and waits for those */
    struct pending_write *writes;
    struct pending_read *reads;
    size_t pending_count;
    bool resuming, restoring, opening_feed; /* all else waits for these */
    struct pending_past *past;
    struct lock_wait *waits;
    size_t wait_count;

    struct subscription *subscriptions;
    struct connection_session session;
    struct connection_presence *presence; /* NULL until it uses any */
    struct connection_queries *queries;   /* likewise */
    struct socket_feed *feeds;
};

#define MSGPACK_SUBPROTOCOL "rowlock.msgpack"

/* Takes over the identity. */
struct protocol *connection_start(struct client *client, struct identity *identity,
                                  enum json_format format);

/* Gives up all pending requests, and closes. */
void connection_close(struct connection *connection, uint16_t code, const char *reason);

/* Acts on a message, or says why not. Its answer may come later. */
typedef bool action_handler(struct connection *connection, const value *message,
                            struct error *error);

/* large.c. Takes over the text. */
struct large_message *large_message_new(struct connection *connection, struct buffer *text);

/* These start a chore. */
void large_message_read(struct large_message *large);
void large_message_forget(struct large_message *large); /* what has been read of it */
void large_message_drop(struct large_message *large);
void large_message_echo(struct large_message *large, const struct error *refusal);

/* connection.c. These may run on a worker. */
const struct action *find_action(const value *message);
bool message_parse(enum json_format format, struct arena *arena, struct bytes text,
                   unsigned max_depth, value *out, struct error *error);

/* rights.c */
bool connection_may(struct connection *connection, enum right needed, struct bytes document_key,
                    struct error *error);
void connection_check_rights(struct protocol *protocol);
void reliances_free(struct connection *connection);
action_handler handle_token;

/* handshake.c */
void handshake_greet(struct connection *connection);
action_handler handle_handshake, refuse_other_epoch;

/* An id that we gave out is valid only for its user, so nobody can pose as another's `src`. */
bool client_id_check(const struct connection *connection, struct bytes id, struct error *error);

/* writes.c */
struct pending_write {
    struct node_write write;
    struct connection *connection;
    void (*answer)(struct pending_write *pending, const struct result *result);
    struct bytes echo; /* the members of the request that its answer repeats, packed */
    struct bytes document_key;
    struct authorship author;
    uint64_t version;
    bool acknowledged;
    struct topic *topic; /* held until the answer, if set */
    struct pending_write *prev, *next;
};

/* Fills in the user and the session. `answer` gets every result but a lost quorum. `message` is
 * for the echo, and may be NULL. */
struct pending_write *write_start(struct connection *connection, const value *message,
                                  struct request *request,
                                  void (*answer)(struct pending_write *, const struct result *));

/* The same for a request that may be large, as node_write_start_from has it. */
struct pending_write *write_start_from(struct connection *connection, const value *message,
                                       struct request *request, struct cargo *cargo,
                                       void (*answer)(struct pending_write *,
                                                      const struct result *));

/* The answer that repeats the request and adds the document's `version`, or the error. */
void answer_with_version(struct pending_write *pending, const struct result *result);
void writes_cancel(struct connection *connection);
action_handler handle_op;

/* If the edit is what a pending op asked for, sends the ack now, in its place among the edits. */
bool writes_acknowledge(struct connection *connection, struct bytes document_key,
                        struct edit *edit);

/* locks.c */
action_handler handle_lock, handle_unlock, handle_break, handle_count, handle_ids, handle_mode;
void lock_waits_free(struct connection *connection);

/* sessions.c */
action_handler handle_renew, handle_end;
void answer_with_session(struct pending_write *pending, const struct result *result);
void session_draw_secret(struct connection *connection);

/* Writes the members that describe the result's session, if it has one, and follows that. */
void session_write(struct connection *connection, struct json *json, const struct result *result);

void session_set_secret(struct connection *connection, struct bytes secret);
void session_follow(struct connection *connection, uint64_t id);

/* reads.c */
action_handler handle_read;
void reads_cancel(struct connection *connection);

/* past.c */
action_handler handle_past;
void past_cancel(struct connection *connection);

/* presence.c and queries.c. Closing gives up all that the connection has there, and may be
 * repeated. It can come from a subscriber's `hear`, and leaves no topic; freeing comes last. */
action_handler handle_presence, handle_query;
void presence_of_connection_close(struct connection *connection);
void presence_of_connection_free(struct connection *connection);
void queries_close(struct connection *connection);
void queries_free(struct connection *connection);

/* feed/socket.c */
action_handler handle_feed, handle_unfeed;
void feeds_close(struct connection *connection);

/* subscriptions.c */
struct subscription *subscription_find(struct connection *connection, struct bytes document_key);
struct subscription *subscription_hold(struct connection *connection, struct topic *topic);
void subscription_release(struct subscription *subscription);
void subscription_end(struct subscription *subscription);
void subscription_send_locks(struct connection *connection, struct bytes document_key,
                             const struct snapshot *snapshot);

#define TRIMMED_MEANWHILE_REASON "the history of a document was cut meanwhile; connect again"
#define NEWS_GAP_REASON "this node has skipped ahead; connect again to catch up"
struct bytes lock_event_name(enum lock_event event);

/* Queues the committed edits from version `from` up to `until`. */
void send_catch_up(struct connection *connection, struct bytes document_key, uint64_t from,
                   uint64_t until);

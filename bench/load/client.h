/* client: one ShareDB connection that follows one document, and may type into it.
 *
 * It has one keystroke in flight, or with --pipeline any number. An error, a gap or an unasked
 * reply ends the process. */
#pragma once

#include "connection.h"
#include "document.h"
#include "meter.h"

enum awaited {
    AWAITS_NOTHING,
    AWAITS_UPGRADE,
    AWAITS_HANDSHAKE,
    AWAITS_CREATE,
    AWAITS_SUBSCRIBE,
    AWAITS_CUT,
    AWAITS_FETCH
};

/* What all clients share. */
struct workspace {
    const struct options *options;
    int epoll;
    struct arena arena;
    struct buffer scratch;
    struct buffer last_error; /* that a client carried on after */
    struct meter meter;
};

/* A keystroke without its ack. */
struct flight {
    struct keystroke keystroke;
    uint64_t base_version;
    uint64_t due_ns;
};

struct client {
    struct connection connection;
    struct workspace *workspace;
    struct document *document;
    struct dice dice;
    const char *token;
    size_t turn; /* picks the address */

    enum awaited awaits; /* apart from the acks of keystrokes */
    bool typing;
    bool recovering; /* from a lost connection, until it is served again */
    bool filling_gap;
    struct buffer id;
    uint64_t author; /* as in a keystroke */
    uint32_t seq;
    uint64_t version;       /* 0 until subscribed */
    uint64_t likely_next;   /* the version that the next broadcast probably carries */
    uint64_t heard_version; /* the highest that a broadcast has told of, after a gap */

    /* Oldest first. The first `landed` are done with, and the next `sent` are at the server. */
    VECTOR(struct flight) flights;
    size_t landed;
    size_t sent;
};

/* The caller has set the fields from `workspace` to `turn`, and zeroed the rest. */
void client_connect(struct client *client);
void client_free(struct client *client);

void client_create(struct client *client);
void client_subscribe(struct client *client);

/* Submits a keystroke, and another after each ack for as long as `typing` stays set. */
void client_start_typing(struct client *client);

/* Submits a keystroke as soon as it may. Its latency counts from `due_ns`. */
void client_press_key(struct client *client, uint64_t due_ns);

/* Counts the keys without an ack as overdue, and forgets those that it has not sent. */
void client_stop_typing(struct client *client);

/* Deletes as much as was typed into its document, whose history must have been verified. */
void client_cut(struct client *client);

/* Asks for a snapshot, which is verified when it comes. */
void client_fetch(struct client *client);

void client_on_readable(struct client *client);

/* What keeps the client from being idle and up to date, such as "an ack"; NULL if nothing. */
const char *client_waits_for(const struct client *client);

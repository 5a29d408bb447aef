/* client: one ShareDB connection that follows one document, and may type into it.
 *
 * It has at most one request in flight. An error, a gap or an unasked reply ends the process. */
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
    AWAITS_ACK,
    AWAITS_FETCH
};

/* What all clients share. */
struct workspace {
    struct arena arena;
    struct buffer scratch;
    struct meter meter;
};

struct client {
    struct connection connection;
    struct workspace *workspace;
    struct document *document;
    struct dice dice;
    enum awaited awaits;
    bool typing;
    uint64_t version;           /* 0 until subscribed */
    uint64_t likely_next;       /* the version that the next broadcast probably carries */
    struct keystroke keystroke; /* the latest submitted; `author` is set by the handshake */
    uint64_t base_version;
    uint64_t sent_ns;
};

/* The caller has set `workspace`, `document` and `dice`, and zeroed the rest. */
void client_connect(struct client *client, const char *address, const char *token,
                    double timeout_s);

void client_create(struct client *client);
void client_subscribe(struct client *client);

/* Submits a keystroke, and another after each ack for as long as `typing` stays set. */
void client_start_typing(struct client *client);

/* Asks for a snapshot, which is verified when it comes. */
void client_fetch(struct client *client);

void client_on_readable(struct client *client);

/* What keeps the client from being idle and up to date, such as "an ack"; NULL if nothing. */
const char *client_waits_for(const struct client *client);

/* connection: the client's side of a WebSocket, or a plain socket.
 *
 * Reads never wait. Writes do, up to a timeout, except with --pipeline: otherwise a socket fills
 * only while a big document is being created. Losing the connection ends the process, except with
 * --reconnect, where it sets `lost`. */
#pragma once

#include "base/buffer.h"
#include "dice.h"
#include "wire.h"

struct connection {
    struct wire wire;
    const struct options *options;
    bool lost;
    bool upgraded;
    bool in_fragments;
    struct buffer input;
    size_t consumed; /* of `input` */
    struct buffer fragments;
    struct buffer output;
    struct dice masks;
    const char *address;
    struct buffer expected_accept;
};

/* Connects and asks for the upgrade. `address` is HOST:PORT, and must outlive the connection. */
void connection_open(struct connection *connection, const char *address, const char *token,
                     const struct options *options);
/* The caller writes to `output`, and moves `consumed` past what it takes from `input`. */
void connection_open_plain(struct connection *connection, const char *address,
                           const struct options *options);
void connection_close(struct connection *connection);

/* Reads what the socket holds. Follow it with connection_next until that returns false. */
void connection_read(struct connection *connection);

/* Yields a whole message, valid until the next call. Answers pings on the way. */
bool connection_next(struct connection *connection, struct bytes *message);

void connection_send(struct connection *connection, struct bytes message);

/* Leaves the message for the next flush. */
void connection_queue(struct connection *connection, struct bytes message);

/* Sends `output` as it is. With --pipeline, what does not fit waits for the next call. */
void connection_flush(struct connection *connection);

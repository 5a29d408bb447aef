/* channel: a WebSocket to one node. curl connects and does TLS, and wslay does the frames. */
#pragma once

#include <wslay/wslay.h>

#include "client/api.h"
#include "client/values.h"

/* All zeros is a closed one. */
struct channel {
    CURL *curl;
    wslay_event_context_ptr frames;
    struct buffer early;           /* what came with the handshake's answer */
    VECTOR(struct bytes) messages; /* those of one read, so few */
    uint64_t heard_ms, pinged_ms;
};

/* Fills in `call` as api_call_node does. Close the channel on failure too. */
bool channel_open(struct channel *channel, rowlock *client, const char *url, struct call *call,
                  struct error *error);

/* It goes out during the next receive. */
void channel_send(struct channel *channel, struct bytes message);

/* False once the connection is broken, or the node has not answered a ping. Otherwise `*message`
 * is the caller's to free, or NULL if none had come by `until_ms`. */
bool channel_receive(struct channel *channel, uint64_t until_ms, rowlock_value **message);

void channel_close(struct channel *channel);

/* network: the links to the other members, real or simulated, and the frames that they carry.
 *
 * A link delivers frames in order until it resets, which loses whatever was under way. A frame is
 * a packed array that starts with its type. The sender's id comes from the link, never the frame.
 */
#pragma once

#include "base/pack.h"
#include "consensus/configuration.h"

/* These numbers travel between nodes. */
enum frame_type {
    FRAME_APPEND,
    FRAME_APPEND_RESULT,
    FRAME_VOTE,
    FRAME_VOTE_RESULT,
    FRAME_TIMEOUT_NOW,
    FRAME_COMMITTED,
    FRAME_READ_ASK,
    FRAME_READ_GRANT,
    FRAME_PROBE,
    FRAME_PROBE_ANSWER,
    FRAME_STATE_NEEDED,
    FRAME_STATE_ASK,
    FRAME_STATE_PART,
    FRAME_BUSY,
    FRAME_FORWARD, /* from here on, they are for the node */
    FRAME_REPORT,
    FRAME_REMOVED,
    FRAME_PRESENCE,
    FRAME_PRESENCE_ANEW,
    FRAME_PRESENCE_ASK,
    FRAME_PRESENCE_MENTION,
    FRAME_PRESENCE_CONFIRM,
    FRAME_UPLOAD, /* from here on, since BULK_VERSION */
    FRAME_READY,
    FRAME_LOAD,
    FRAME_TYPES
};

struct network {
    /* The buffer to pack a frame into, or NULL while the link is down. */
    struct buffer *(*begin)(struct network *network, uint64_t peer);
    void (*end)(struct network *network, uint64_t peer);
    /* Bytes that wait to be sent; SIZE_MAX while the link is down. */
    size_t (*backlog)(struct network *network, uint64_t peer);
    void (*set_members)(struct network *network, const struct members *members);
    /* Optional. Sends what has gathered now, and not at the end of the turn. */
    void (*flush)(struct network *network);
};

/* Starts a frame of `field_count` fields after the type. Unless this is NULL, end the frame. */
static inline struct buffer *frame_begin(struct network *network, uint64_t peer,
                                         enum frame_type type, size_t field_count)
{
    struct buffer *out = network->begin(network, peer);
    if (out) {
        pack_array(out, 1 + field_count);
        pack_uint(out, type);
    }
    return out;
}

static inline bool frame_send_numbers(struct network *network, uint64_t peer, enum frame_type type,
                                      const uint64_t *numbers, size_t count)
{
    struct buffer *out = frame_begin(network, peer, type, count);
    for (size_t i = 0; out && i < count; i++)
        pack_uint(out, numbers[i]);
    if (out)
        network->end(network, peer);
    return out;
}

/* Sends a frame whose fields are all numbers. False if the link is down. */
#define FRAME_SEND(network, peer, type, ...)                                 \
    frame_send_numbers(network, peer, type, (const uint64_t[]){__VA_ARGS__}, \
                       COUNT_OF(((const uint64_t[]){__VA_ARGS__})))

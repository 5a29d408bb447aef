/* Frames to the ZooKeeper port of a real node: each after a digit for who sends it, and a byte for
 * its size. Replies are whole, their zxids never fall, a stranger is shown nothing, and all watches
 * end with their connections. */
#include "front/zookeeper/connection.h"
#include "fuzz/client_port.h"
#include "fuzz/fuzz.h"

#define PAUSE_MS 600
#define MAX_PAUSES 3

enum move {
    ADA,
    BOB,
    STRANGER, /* who has a greeting, and no token */
    NEWCOMER, /* whose bytes go as they are */
    SETTLE,
    PAUSE,
    ADA_RECONNECTS,
    MOVES
};

static void add_greeting(struct far_end *end, struct greeting greeting)
{
    struct buffer frame = {0};
    jute_add_int(&frame, 0);
    jute_add_long(&frame, 0);
    jute_add_int(&frame, greeting.timeout_ms);
    jute_add_long(&frame, greeting.session);
    jute_add_bytes(&frame, greeting.password);
    jute_add_bytes(&end->unsent, buffer_bytes(&frame));
    buffer_free(&frame);
}

static void add_token(struct client_port *port, enum move who)
{
    struct buffer frame = {0}, token = {0};
    client_port_add_token(port, who == ADA ? "ada" : "bob", true, &token);
    jute_add_int(&frame, -4);
    jute_add_int(&frame, OP_AUTH);
    jute_add_int(&frame, 0);
    jute_add_bytes(&frame, BYTES("digest"));
    jute_add_bytes(&frame, buffer_bytes(&token));
    jute_add_bytes(&port->ends[who].unsent, buffer_bytes(&frame));
    buffer_free(&frame);
    buffer_free(&token);
}

/* Returns the last zxid. */
static int64_t check_replies(const struct far_end *end, bool is_stranger)
{
    struct jute frames = {buffer_bytes(&end->received), false};
    int64_t last_zxid = 0;
    if (frames.rest.size)
        jute_bytes(&frames);
    while (frames.rest.size) {
        struct jute reply = {jute_bytes(&frames), false};
        jute_int(&reply);
        int64_t zxid = jute_long(&reply);
        int32_t code = jute_int(&reply);
        ASSERT(!frames.failed && !reply.failed && (zxid == -1 || zxid >= last_zxid));
        ASSERT(!reply.rest.size || (!code && !is_stranger));
        last_zxid = MAX(last_zxid, zxid);
    }
    return last_zxid;
}

static void reconnect(struct client_port *port)
{
    struct far_end *end = &port->ends[ADA];
    struct jute greeting = {buffer_bytes(&end->received), false};
    check_replies(end, false);
    far_end_close(end);
    far_end_connect(end);
    jute_take(&greeting, 3 * sizeof(int32_t));
    uint64_t session = (uint64_t)jute_long(&greeting);
    add_greeting(end, (struct greeting){0, session, jute_bytes(&greeting)});
    add_token(port, ADA);
    end->received.size = 0;
}

static struct zk_port *open_port(struct client_port *port)
{
    client_port_open(port);
    port->front->options.zookeeper_address = "";
    port->front->parts[PART_ZOOKEEPER] = zookeeper_part.open(port->front);
    for (enum move who = ADA; who <= NEWCOMER; who++) {
        far_end_close(&port->ends[who]);
        far_end_connect(&port->ends[who]);
        if (who != NEWCOMER)
            add_greeting(&port->ends[who], (struct greeting){0});
        if (who < STRANGER)
            add_token(port, who);
    }
    client_port_settle(port);
    ASSERT(port->ends[ADA].stream && port->ends[ADA].received.size);
    return port->front->parts[PART_ZOOKEEPER];
}

void fuzz_one(struct arena *arena, struct bytes input)
{
    (void)arena;
    struct client_port port;
    const struct zk_port *zookeeper = open_port(&port);
    for (size_t pauses = 0; input.size;) {
        enum move move = take_number(&input, MOVES);
        if (move == SETTLE)
            client_port_settle(&port);
        else if (move == PAUSE)
            client_port_run(&port, pauses++ < MAX_PAUSES ? PAUSE_MS : 1);
        else if (move == ADA_RECONNECTS)
            reconnect(&port);
        else
            (move == NEWCOMER ? buffer_add : jute_add_bytes)(&port.ends[move].unsent,
                                                             take_counted(&input));
    }
    client_port_settle(&port);
    for (enum move who = ADA; who <= NEWCOMER; who++)
        far_end_close(&port.ends[who]);
    check_replies(&port.ends[ADA], false);
    check_replies(&port.ends[BOB], false);
    ASSERT(!check_replies(&port.ends[STRANGER], true));
    ASSERT(!zookeeper->watched && !zookeeper->by_session);
    client_port_close(&port);
}

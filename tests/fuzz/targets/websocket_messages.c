/* Two users' messages to a real node, one to a line after a digit for what to do with it. All that
 * comes back is JSON, a document that they may only view stays as it is, and a subscriber who
 * applies what it hears ends with the node's document. */
#include "fuzz/client_port.h"
#include "fuzz/fuzz.h"
#include "fuzz/values.h"
#include "net/websocket.h"
#include "ot/delta_codec.h"
#include "state/document.h"

#define FINAL_BIT 0x80
#define MASK_BIT 0x80
#define LONG_SIZE 126
#define PAUSE_MS 300
#define MAX_PAUSES 3

enum step {
    FROM_ADA,
    FROM_BOB,
    FROM_ADA_WITHOUT_WAITING,
    FROM_BOB_WITHOUT_WAITING,
    PAUSE,
    STEPS
};

enum user {
    ADA,
    BOB,
    WATCHER
};

struct watcher {
    struct rope rope;
    uint64_t version;
};

static void send_message(struct far_end *end, struct bytes text)
{
    char header[8] = {(char)(FINAL_BIT | WSLAY_TEXT_FRAME), (char)(MASK_BIT | LONG_SIZE)};
    text = take_bytes(&text, UINT16_MAX);
    bool is_short = text.size < LONG_SIZE;
    if (is_short)
        header[1] = (char)(MASK_BIT | text.size);
    else
        bytes_put_number(header + 2, 2, text.size);
    buffer_add(&end->unsent, (struct bytes){header, sizeof header - (is_short ? 2 : 0)});
    buffer_add(&end->unsent, text);
}

static void shake_hands(struct client_port *port, enum user user, const char *name)
{
    struct far_end *end = &port->ends[user];
    buffer_add(&end->unsent, BYTES("GET /ws?token="));
    client_port_add_token(port, name, false, &end->unsent);
    buffer_add(&end->unsent, BYTES(" HTTP/1.1\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                                   "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"
                                   "Sec-WebSocket-Version: 13\r\n\r\n"));
}

/* False at the end, or at a close frame. */
static bool take_message(struct arena *arena, struct bytes *frames, value *out)
{
    struct buffer text = {0};
    for (bool is_final = false; !is_final;) {
        struct bytes header = take_bytes(frames, 2);
        if (!header.size || (header.data[0] & 0xf) == WSLAY_CONNECTION_CLOSE) {
            ASSERT(!text.size);
            return false;
        }
        size_t size = (uint8_t)header.data[1], width = size == LONG_SIZE ? 2 : 8;
        if (size >= LONG_SIZE)
            size = bytes_get_number(take_bytes(frames, width).data, width);
        ASSERT(size <= frames->size);
        buffer_add(&text, take_bytes(frames, size));
        is_final = header.data[0] & FINAL_BIT;
    }
    *out = value_of_json(arena, buffer_move(&text, arena));
    return true;
}

static void follow(struct arena *arena, struct watcher *watcher, const value *message)
{
    struct delta delta;
    struct error error;
    const value *op = value_get(message, "op");
    if (member_is(message, "a", "s")) {
        const value *snapshot = value_get(message, "data");
        watcher->version = value_get(snapshot, "v")->via.u64;
        op = value_get(snapshot, "data");
    } else if (member_is(message, "a", "op")) {
        ASSERT(value_get(message, "v")->via.u64 == watcher->version++);
        op = op ? op : value_get(value_get(message, "create"), "data");
    }
    if (value_is_true(value_get(message, "del"))) {
        chunk_tree_free(&watcher->rope.tree);
        watcher->rope = (struct rope){0};
    } else if (op) {
        ASSERT(delta_parse_op(arena, op, &delta, &error) && rope_fits(&watcher->rope, delta));
        rope_apply(&watcher->rope, delta, &(uint64_t){1}, arena);
    }
}

static void check_received(struct arena *arena, struct bytes received, struct watcher *watcher)
{
    ASSERT(bytes_start_with(received, BYTES("HTTP/1.1 101 ")));
    while (bytes_trim(bytes_split(&received, '\n')).size) {
    }
    for (value message; take_message(arena, &received, &message);) {
        ASSERT(message.type == MSGPACK_OBJECT_MAP);
        ASSERT(!member_is(value_get(&message, "error"), "code", "ERR_INTERNAL"));
        if (watcher)
            follow(arena, watcher, &message);
    }
}

static void check_watcher(const struct watcher *watcher, const struct document *document)
{
    ASSERT(watcher->version == document->version);
    ASSERT(rope_length(&watcher->rope) == rope_length(&document->rope));
    struct rope_cursor ours = rope_seek(&watcher->rope, 0), theirs = rope_seek(&document->rope, 0);
    for (struct component a, b; rope_take(&ours, 1, &a);)
        ASSERT(rope_take(&theirs, 1, &b) && components_equal(&a, &b));
}

static void play(struct client_port *port, struct bytes input)
{
    for (size_t pauses = 0; input.size;) {
        struct bytes line = bytes_split(&input, '\n');
        enum step step = (enum step)take_number(&line, STEPS);
        if (step != PAUSE)
            send_message(&port->ends[step % 2 ? BOB : ADA], line);
        else if (pauses++ < MAX_PAUSES)
            client_port_run(port, PAUSE_MS);
        if (step <= FROM_BOB)
            client_port_settle(port);
    }
    client_port_settle(port);
}

void fuzz_one(struct arena *arena, struct bytes input)
{
    struct client_port port;
    struct watcher watcher = {0};
    client_port_open(&port);
    shake_hands(&port, ADA, "ada");
    shake_hands(&port, BOB, "bob");
    shake_hands(&port, WATCHER, "watcher");
    send_message(&port.ends[WATCHER], BYTES("{\"a\":\"s\",\"c\":\"notes\",\"d\":\"a\"}"));
    client_port_settle(&port);
    play(&port, input);

    for (enum user user = ADA; user <= WATCHER; user++)
        check_received(arena, buffer_bytes(&port.ends[user].received),
                       user == WATCHER ? &watcher : NULL);
    struct document *document = lone_node_document(port.node, "notes");
    document_text((struct state *)node_state(port.node->node), document);
    check_watcher(&watcher, document);
    document = lone_node_document(port.node, "wiki");
    ASSERT(document->version == 1 && !document->locks.count);
    chunk_tree_free(&watcher.rope.tree);
    client_port_close(&port);
}

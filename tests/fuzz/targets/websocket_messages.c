/* Two users' messages to a real node, one to a line after a digit for what to do with it. All that
 * comes back is well formed, a document that they may only view stays as it is, and a subscriber
 * who applies what it hears ends with the node's document. Another hears the same in msgpack. */
#include "fuzz/client_port.h"
#include "fuzz/fuzz.h"
#include "fuzz/values.h"
#include "net/websocket.h"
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
    WATCHER,
    PACKED_WATCHER,
    USERS
};

struct watcher {
    const struct type *type;
    struct rope rope;
    uint64_t version;
};

static enum json_format format_of(enum user user)
{
    return user == BOB || user == PACKED_WATCHER ? FORMAT_MSGPACK : FORMAT_JSON;
}

static enum wslay_opcode opcode_of(enum user user)
{
    return format_of(user) == FORMAT_JSON ? WSLAY_TEXT_FRAME : WSLAY_BINARY_FRAME;
}

static void send_message(struct far_end *end, enum wslay_opcode opcode, struct bytes text)
{
    char header[8] = {(char)(FINAL_BIT | opcode), (char)(MASK_BIT | LONG_SIZE)};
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
                                   "Sec-WebSocket-Version: 13\r\n"));
    if (format_of(user) == FORMAT_MSGPACK)
        buffer_add(&end->unsent, BYTES("Sec-WebSocket-Protocol: rowlock.msgpack\r\n"));
    buffer_add(&end->unsent, BYTES("\r\n"));
}

/* False at the end, or at a close frame. */
static bool take_message(struct arena *arena, struct bytes *frames, enum user user, value *out)
{
    struct buffer text = {0};
    for (bool is_final = false; !is_final;) {
        struct bytes header = take_bytes(frames, 2);
        if (!header.size || (header.data[0] & 0xf) == WSLAY_CONNECTION_CLOSE) {
            ASSERT(!text.size);
            return false;
        }
        ASSERT(text.size || (header.data[0] & 0xf) == opcode_of(user));
        size_t size = (uint8_t)header.data[1], width = size == LONG_SIZE ? 2 : 8;
        if (size >= LONG_SIZE)
            size = bytes_get_number(take_bytes(frames, width).data, width);
        ASSERT(size <= frames->size);
        buffer_add(&text, take_bytes(frames, size));
        is_final = header.data[0] & FINAL_BIT;
    }
    *out = value_of_message(arena, buffer_move(&text, arena), format_of(user));
    return true;
}

static void create(struct arena *arena, struct watcher *watcher, const value *holder)
{
    struct delta content;
    struct error error;
    watcher->type = type_find(value_bytes(value_get(holder, "type")), &error);
    ASSERT(watcher->type &&
           watcher->type->parse_content(arena, value_get(holder, "data"), &content, &error));
    rope_apply(&watcher->rope, content, &(uint64_t){1}, arena);
}

static void edit(struct arena *arena, struct watcher *watcher, const value *sent)
{
    static const struct content_limits limits = {.size_bytes = 64 * MIB, .depth = VALUE_MAX_DEPTH};
    struct delta op;
    struct error error;
    ASSERT(watcher->type && watcher->type->parse_op(arena, sent, &op, &error) &&
           watcher->type->check(arena, &watcher->rope, &op, &limits, &error) &&
           watcher->type->apply(&watcher->rope, op, &(uint64_t){1}, arena));
}

static void follow(struct arena *arena, struct watcher *watcher, const value *message)
{
    if (member_is(message, "a", "s")) {
        watcher->version = value_get(value_get(message, "data"), "v")->via.u64;
        create(arena, watcher, value_get(message, "data"));
        return;
    }
    ASSERT(member_is(message, "a", "op") && value_get(message, "v")->via.u64 == watcher->version++);
    if (value_is_true(value_get(message, "del"))) {
        chunk_tree_free(&watcher->rope.tree);
        *watcher = (struct watcher){.version = watcher->version};
    } else if (value_get(message, "create")) {
        create(arena, watcher, value_get(message, "create"));
    } else if (value_get(message, "op")) {
        edit(arena, watcher, value_get(message, "op"));
    }
}

/* All that came after the greeting, which has the connection's own id. */
static struct bytes frames_of(struct arena *arena, const struct client_port *port, enum user user)
{
    struct bytes received = buffer_bytes(&port->ends[user].received);
    value greeting;
    ASSERT(bytes_start_with(received, BYTES("HTTP/1.1 101 ")));
    while (bytes_trim(bytes_split(&received, '\n')).size) {
    }
    ASSERT(take_message(arena, &received, user, &greeting) && member_is(&greeting, "a", "init"));
    return received;
}

static void check_answers(struct arena *arena, const struct client_port *port, enum user user)
{
    struct bytes frames = frames_of(arena, port, user);
    for (value message; take_message(arena, &frames, user, &message);) {
        ASSERT(message.type == MSGPACK_OBJECT_MAP);
        ASSERT(!member_is(value_get(&message, "error"), "code", "ERR_INTERNAL"));
    }
}

static void check_watchers(struct arena *arena, const struct client_port *port)
{
    struct watcher watcher = {0};
    struct bytes frames = frames_of(arena, port, WATCHER);
    struct bytes packed_frames = frames_of(arena, port, PACKED_WATCHER);
    for (value message, packed; take_message(arena, &frames, WATCHER, &message);) {
        ASSERT(take_message(arena, &packed_frames, PACKED_WATCHER, &packed) &&
               msgpack_object_equal(message, packed));
        follow(arena, &watcher, &message);
    }
    struct document *document = lone_node_document(port->node, "notes");
    const struct rope *rope = document_text(node_documents(port->node->node), document);
    ASSERT(watcher.version == document->version &&
           (watcher.type ? watcher.type->id : TYPE_NONE) == document->type);
    if (watcher.type)
        ASSERT(
            bytes_equal(canonical_of(arena, value_of_content(arena, watcher.type, &watcher.rope)),
                        canonical_of(arena, value_of_content(arena, watcher.type, rope))));
    chunk_tree_free(&watcher.rope.tree);
}

/* Bob's lines go as msgpack if they are JSON, and otherwise as they are. */
static void say(struct arena *arena, struct client_port *port, enum user user, struct bytes line)
{
    value message;
    struct error error;
    if (format_of(user) == FORMAT_MSGPACK &&
        json_parse(arena, line, VALUE_MAX_DEPTH, &message, &error))
        line = message_of(arena, &message, FORMAT_MSGPACK);
    send_message(&port->ends[user], opcode_of(user), line);
}

static void play(struct arena *arena, struct client_port *port, struct bytes input)
{
    for (size_t pauses = 0; input.size;) {
        struct bytes line = bytes_split(&input, '\n');
        enum step step = (enum step)take_number(&line, STEPS);
        if (step != PAUSE)
            say(arena, port, step % 2 ? BOB : ADA, line);
        else if (pauses++ < MAX_PAUSES)
            client_port_run(port, PAUSE_MS);
        if (step <= FROM_BOB)
            client_port_settle(port);
    }
    client_port_settle(port);
}

void fuzz_one(struct arena *arena, struct bytes input)
{
    static const char *const names[] = {"ada", "bob", "watcher", "watcher"};
    struct client_port port;
    client_port_open(&port);
    for (enum user user = ADA; user < USERS; user++) {
        shake_hands(&port, user, names[user]);
        if (user >= WATCHER)
            say(arena, &port, user, BYTES("{\"a\":\"s\",\"c\":\"notes\",\"d\":\"a\"}"));
    }
    client_port_settle(&port);
    play(arena, &port, input);

    check_answers(arena, &port, ADA);
    check_answers(arena, &port, BOB);
    check_watchers(arena, &port);
    const struct document *viewed = lone_node_document(port.node, "wiki");
    ASSERT(viewed->version == 1 && !viewed->locks.count && !viewed->is_strict);
    client_port_close(&port);
}

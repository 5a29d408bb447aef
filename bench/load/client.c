#include "client.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/seal.h"
#include "prose.h"
#include "verify.h"

#define COLLECTION "bench"
#define MAX_DEPTH 16
#define QUOTED_BYTES 400

struct message {
    struct bytes text;
    value parsed;
};

static _Noreturn void reject(const struct client *client, const struct message *message,
                             const char *problem)
{
    fatal("%s at version %" PRIu64 " on %s: %s: %.*s", client->document->name, client->version,
          client->connection.address, problem, (int)MIN(message->text.size, QUOTED_BYTES),
          message->text.data);
}

/* Requests */

static struct json begin_request(struct client *client, const char *action)
{
    struct json json = {.out = &client->workspace->scratch};
    json.out->size = 0;
    json_open(&json, '{');
    JSON_STRING(&json, "a", bytes_of(action));
    JSON_STRING(&json, "c", BYTES(COLLECTION));
    JSON_STRING(&json, "d", bytes_of(client->document->name));
    return json;
}

static void send_request(struct client *client, struct json *json, enum awaited reply)
{
    ASSERT(client->awaits == AWAITS_NOTHING);
    json_close(json, '}');
    client->awaits = reply;
    client->sent_ns = meter_now_ns();
    connection_send(&client->connection, buffer_bytes(json->out));
}

static struct json begin_op(struct client *client)
{
    struct json json = begin_request(client, "op");
    JSON_UINT(&json, "v", client->version);
    JSON_UINT(&json, "seq", ++client->keystroke.seq);
    JSON_OPEN(&json, "x", '{');
    json_close(&json, '}');
    return json;
}

static void write_insert(struct json *json, uint32_t position, struct bytes text)
{
    json_open(json, '{');
    JSON_OPEN(json, "ops", '[');
    if (position) {
        json_open(json, '{');
        JSON_UINT(json, "retain", position);
        json_close(json, '}');
    }
    json_open(json, '{');
    JSON_STRING(json, "insert", text);
    json_close(json, '}');
    json_close(json, ']');
    json_close(json, '}');
}

static void submit_keystroke(struct client *client)
{
    struct keystroke *keystroke = &client->keystroke;
    size_t size = document_size_at(client->document, client->version);
    keystroke->position = dice_below(&client->dice, (uint32_t)size);
    keystroke->character = prose_keystroke(&client->dice);
    client->base_version = client->version;

    struct json json = begin_op(client);
    JSON_KEY(&json, "op");
    write_insert(&json, keystroke->position, (struct bytes){&keystroke->character, 1});
    send_request(client, &json, AWAITS_ACK);
}

void client_connect(struct client *client, const char *address, const char *token, double timeout_s)
{
    connection_open(&client->connection, address, token, timeout_s);
    client->awaits = AWAITS_UPGRADE;
}

void client_create(struct client *client)
{
    struct json json = begin_op(client);
    JSON_OPEN(&json, "create", '{');
    JSON_STRING(&json, "type", BYTES("http://sharejs.org/types/rich-text/v1"));
    JSON_KEY(&json, "data");
    write_insert(&json, 0, buffer_bytes(&client->document->initial_text));
    json_close(&json, '}');
    send_request(client, &json, AWAITS_CREATE);
}

void client_subscribe(struct client *client)
{
    struct json json = begin_request(client, "s");
    send_request(client, &json, AWAITS_SUBSCRIBE);
}

void client_start_typing(struct client *client)
{
    client->typing = true;
    submit_keystroke(client);
}

void client_fetch(struct client *client)
{
    struct json json = begin_request(client, "f");
    send_request(client, &json, AWAITS_FETCH);
}

/* Replies and broadcasts */

static bool field_is(const struct message *message, const char *key, const char *text)
{
    return bytes_equal(value_bytes(value_get(&message->parsed, key)), bytes_of(text));
}

static uint64_t read_count(const struct client *client, const struct message *message,
                           const value *count)
{
    if (!value_is_count(count) || count->via.u64 > UINT32_MAX)
        reject(client, message, "a number is missing or out of range");
    return count->via.u64;
}

static uint64_t read_author(const struct client *client, const struct message *message,
                            const char *key)
{
    struct bytes id = value_bytes(value_get(&message->parsed, key));
    if (id.size == 0)
        reject(client, message, "the client id is missing");
    return checksum(id, 0) | 1;
}

static msgpack_object_array read_delta(const struct client *client, const struct message *message,
                                       const value *delta)
{
    const value *ops = value_is(delta, MSGPACK_OBJECT_MAP) ? value_get(delta, "ops") : delta;
    if (!value_is(ops, MSGPACK_OBJECT_ARRAY))
        reject(client, message, "the rich-text delta is missing");
    return ops->via.array;
}

/* NULL unless `key` is all that the component holds. */
static const value *sole_field(const value *component, const char *key)
{
    const value *field = value_get(component, key);
    return field && component->via.map.size == 1 ? field : NULL;
}

static void on_snapshot(struct client *client, const struct message *message)
{
    const value *snapshot = value_get(&message->parsed, "data");
    uint64_t version = read_count(client, message, value_get(snapshot, "v"));
    msgpack_object_array runs = read_delta(client, message, value_get(snapshot, "data"));

    struct buffer *text = &client->workspace->scratch;
    text->size = 0;
    for (size_t i = 0; i < runs.size; i++) {
        const value *insert = sole_field(&runs.ptr[i], "insert");
        if (!value_is(insert, MSGPACK_OBJECT_STR))
            reject(client, message, "the snapshot holds more than plain text");
        buffer_add(text, value_bytes(insert));
    }
    verify_snapshot(client->document, version, buffer_bytes(text));
    client->version = client->likely_next = version;
    client->awaits = AWAITS_NOTHING;
}

static void read_insert(const struct client *client, const struct message *message,
                        struct keystroke *keystroke)
{
    msgpack_object_array parts = read_delta(client, message, value_get(&message->parsed, "op"));
    struct bytes text = NO_BYTES;
    if (parts.size == 1 || parts.size == 2)
        text = value_bytes(sole_field(&parts.ptr[parts.size - 1], "insert"));
    if (text.size != 1)
        reject(client, message, "the op is not one keystroke");
    keystroke->character = text.data[0];
    if (parts.size == 2)
        keystroke->position =
            (uint32_t)read_count(client, message, sole_field(&parts.ptr[0], "retain"));
}

/* The protocol allows repeats: ShareDB sends the ops that a writer missed again before its ack. */
static void pass_version(struct client *client, uint64_t version)
{
    if (version == client->version) {
        client->version++;
        client->workspace->meter.broadcasts++;
    } else {
        client->workspace->meter.repeats++;
    }
    client->likely_next = version + 1;
}

static void on_ack(struct client *client, const struct message *message, uint64_t version)
{
    if (version != client->version)
        reject(client, message, "the ack is for a version that has passed");
    if (client->awaits == AWAITS_ACK) {
        document_record_ack(client->document, version, client->keystroke, client->base_version);
        meter_count_ack(&client->workspace->meter, client->sent_ns);
        client->likely_next = ++client->version;
    }
    client->awaits = AWAITS_NOTHING;
}

static void on_op(struct client *client, const struct message *message)
{
    uint64_t version = read_count(client, message, value_get(&message->parsed, "v"));
    if (version > client->version)
        reject(client, message, "a version was skipped");

    struct keystroke keystroke = {
        .author = read_author(client, message, "src"),
        .seq = (uint32_t)read_count(client, message, value_get(&message->parsed, "seq")),
    };
    bool own = keystroke.author == client->keystroke.author;
    bool in_flight = client->awaits == AWAITS_ACK || client->awaits == AWAITS_CREATE;
    if (own && in_flight && keystroke.seq == client->keystroke.seq) {
        on_ack(client, message, version);
        return;
    }
    if (version < FIRST_VERSION || (own && version == client->version))
        reject(client, message, "unexpected op");
    read_insert(client, message, &keystroke);
    document_record_broadcast(client->document, version, keystroke, message->text);
    pass_version(client, version);
}

static void on_message(struct client *client, const struct message *message)
{
    const value *error = value_get(&message->parsed, "error");
    if (error) {
        /* The echoed request may be too long to quote as far as its error. */
        struct bytes code = value_bytes(value_get(error, "code"));
        struct bytes reason = value_bytes(value_get(error, "message"));
        fatal("%s: %s answered with an error: %.*s: %.*s", client->document->name,
              client->connection.address, BYTES_ARGS(code), BYTES_ARGS(reason));
    }

    if (field_is(message, "c", COLLECTION) && field_is(message, "d", client->document->name)) {
        if (field_is(message, "a", "op"))
            on_op(client, message);
        else if ((client->awaits == AWAITS_SUBSCRIBE && field_is(message, "a", "s")) ||
                 (client->awaits == AWAITS_FETCH && field_is(message, "a", "f")))
            on_snapshot(client, message);
        else
            reject(client, message, "unexpected reply");
    } else if (client->awaits == AWAITS_HANDSHAKE && field_is(message, "a", "hs")) {
        client->keystroke.author = read_author(client, message, "id");
        client->awaits = AWAITS_NOTHING;
    } else if (!field_is(message, "a", "init")) {
        reject(client, message, "unexpected message");
    }
}

/* True if `text` is another client's op at `version`, in bytes that were parsed before. */
static bool pass_if_known(struct client *client, uint64_t version, struct bytes text)
{
    uint64_t author = document_recognize(client->document, version, text);
    if (!author || author == client->keystroke.author)
        return false;
    pass_version(client, version);
    return true;
}

static void receive(struct client *client, struct bytes text)
{
    if (pass_if_known(client, client->version, text) ||
        (client->likely_next < client->version && pass_if_known(client, client->likely_next, text)))
        return;

    struct message message = {.text = text};
    struct error error;
    if (!json_parse(&client->workspace->arena, text, MAX_DEPTH, &message.parsed, &error))
        reject(client, &message, error.message);
    on_message(client, &message);
    arena_clear(&client->workspace->arena);
}

void client_on_readable(struct client *client)
{
    connection_read(&client->connection);
    if (client->awaits == AWAITS_UPGRADE && client->connection.upgraded) {
        connection_send(&client->connection,
                        BYTES("{\"a\":\"hs\",\"id\":null,\"protocol\":1,\"protocolMinor\":2}"));
        client->awaits = AWAITS_HANDSHAKE;
    }
    for (struct bytes text; connection_next(&client->connection, &text);)
        receive(client, text);
    if (client->typing && client->awaits == AWAITS_NOTHING)
        submit_keystroke(client);
}

const char *client_waits_for(const struct client *client)
{
    static const char *const NAMES[] = {
        [AWAITS_UPGRADE] = "the WebSocket upgrade",
        [AWAITS_HANDSHAKE] = "the handshake",
        [AWAITS_CREATE] = "the ack of its create",
        [AWAITS_SUBSCRIBE] = "its subscription",
        [AWAITS_ACK] = "an ack",
        [AWAITS_FETCH] = "a snapshot",
    };
    if (client->awaits != AWAITS_NOTHING)
        return NAMES[client->awaits];
    bool behind = client->version && client->version < document_version(client->document);
    return behind ? "a broadcast" : NULL;
}

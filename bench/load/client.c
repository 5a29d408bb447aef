#include "client.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/epoll.h>

#include "base/json.h"
#include "base/seal.h"
#include "outcome.h"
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

static struct json begin_message(struct client *client, const char *action)
{
    struct json json = {.out = &client->workspace->scratch,
                        .format = client->workspace->options->format};
    json.out->size = 0;
    json_open(&json, '{');
    JSON_STRING(&json, "a", bytes_of(action));
    return json;
}

static struct json begin_request(struct client *client, const char *action)
{
    struct json json = begin_message(client, action);
    JSON_STRING(&json, "c", BYTES(COLLECTION));
    JSON_STRING(&json, "d", bytes_of(client->document->name));
    return json;
}

static void send_message(struct client *client, struct json *json)
{
    json_close(json, '}');
    connection_send(&client->connection, buffer_bytes(json->out));
}

static void send_request(struct client *client, struct json *json, enum awaited reply)
{
    client->awaits = reply;
    send_message(client, json);
}

static struct json begin_op(struct client *client, uint64_t version, uint32_t seq)
{
    struct json json = begin_request(client, "op");
    JSON_UINT(&json, "v", version);
    JSON_UINT(&json, "seq", seq);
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

static struct flight *oldest_flight(const struct client *client)
{
    return &client->flights.items[client->landed];
}

static void send_keystroke(struct client *client, const struct flight *flight)
{
    const struct keystroke *keystroke = &flight->keystroke;
    struct json json = begin_op(client, flight->base_version, keystroke->seq);
    JSON_KEY(&json, "op");
    write_insert(&json, keystroke->position, (struct bytes){&keystroke->character, 1});
    json_close(&json, '}');
    connection_queue(&client->connection, buffer_bytes(json.out));
    /* With a write for each key, the generator would be overloaded before the server is. */
    if (!client->workspace->options->pipelines)
        connection_flush(&client->connection);
}

static void submit_due_keys(struct client *client)
{
    while (client->awaits == AWAITS_NOTHING &&
           client->landed + client->sent < client->flights.count &&
           (!client->sent || client->workspace->options->pipelines)) {
        /* One that pipelines is the only writer, so it knows the versions ahead. */
        struct flight *flight = oldest_flight(client) + client->sent;
        flight->base_version = client->version + client->sent++;
        size_t size = document_size_at(client->document, flight->base_version);
        flight->keystroke = (struct keystroke){.author = client->author, .seq = ++client->seq};
        flight->keystroke.position = dice_below(&client->dice, (uint32_t)size);
        flight->keystroke.character = prose_keystroke(&client->dice);
        client->document->typed_ns = flight->due_ns;
        send_keystroke(client, flight);
    }
}

void client_press_key(struct client *client, uint64_t due_ns)
{
    VECTOR_PUSH(client->flights, (struct flight){.due_ns = due_ns});
    submit_due_keys(client);
}

void client_stop_typing(struct client *client)
{
    struct meter *meter = &client->workspace->meter;
    if (client->workspace->options->rate)
        for (size_t i = client->landed; i < client->flights.count; i++)
            meter_count_overdue(meter, client->flights.items[i].due_ns);
    meter->unsent_bytes += client->connection.output.size;
    client->flights.count = client->landed + client->sent;
    client->typing = false;
}

void client_connect(struct client *client)
{
    const struct options *options = client->workspace->options;
    struct connection *connection = &client->connection;
    for (size_t tried = 1;; tried++, client->turn++) {
        const char *address = options->addresses.items[client->turn % options->addresses.count];
        connection_open(connection, address, client->token, options);
        if (!connection->lost)
            break;
        if (tried == options->addresses.count)
            give_up("no address takes a connection");
        connection_close(connection);
    }
    client->awaits = AWAITS_UPGRADE;
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = client};
    if (epoll_ctl(client->workspace->epoll, EPOLL_CTL_ADD, connection->wire.socket, &event))
        fatal("epoll_ctl: %s", strerror(errno));
}

static void reconnect(struct client *client)
{
    if (!client->version || client->awaits == AWAITS_FETCH || client->awaits == AWAITS_CUT)
        give_up("lost the connection to %s while nobody typed", client->connection.address);
    meter_count_loss(&client->workspace->meter);
    connection_close(&client->connection);
    client->recovering = true;
    client->filling_gap = false;
    client->turn++;
    client_connect(client);
}

void client_free(struct client *client)
{
    connection_close(&client->connection);
    buffer_free(&client->id);
    VECTOR_FREE(client->flights);
}

static void shake_hands(struct client *client)
{
    struct json json = begin_message(client, "hs");
    JSON_KEY(&json, "id");
    if (client->id.size)
        json_string(&json, buffer_bytes(&client->id));
    else
        json_null(&json);
    JSON_UINT(&json, "protocol", 1);
    JSON_UINT(&json, "protocolMinor", 2);
    send_request(client, &json, AWAITS_HANDSHAKE);
}

void client_create(struct client *client)
{
    struct json json = begin_op(client, 0, ++client->seq);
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
    if (client->version)
        JSON_UINT(&json, "v", client->version);
    send_request(client, &json, AWAITS_SUBSCRIBE);
}

void client_start_typing(struct client *client)
{
    client->typing = true;
    client_press_key(client, meter_now_ns());
}

void client_cut(struct client *client)
{
    size_t excess = document_cut(client->document);
    if (!excess)
        return;
    struct json json = begin_op(client, client->version, ++client->seq);
    JSON_OPEN(&json, "op", '[');
    json_open(&json, '{');
    JSON_UINT(&json, "delete", excess);
    json_close(&json, '}');
    json_close(&json, ']');
    send_request(client, &json, AWAITS_CUT);
}

/* As the stock client does when a broadcast comes before an earlier one. */
static void fill_gap(struct client *client)
{
    if (client->filling_gap || client->version >= client->heard_version)
        return;
    client->filling_gap = true;
    struct json json = begin_request(client, "f");
    JSON_UINT(&json, "v", client->version);
    send_message(client, &json);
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
        if (client->workspace->options->until_seen)
            meter_count_ack(&client->workspace->meter, client->document->typed_ns);
    } else {
        client->workspace->meter.repeats++;
    }
    client->likely_next = version + 1;
}

static void note_recovery(struct client *client)
{
    if (client->recovering)
        meter_count_recovery(&client->workspace->meter);
    client->recovering = false;
}

static void on_ack(struct client *client, const struct message *message, uint64_t version)
{
    if (version != client->version)
        reject(client, message, "the ack is for a version that has passed");
    const struct flight *flight = oldest_flight(client);
    document_record_ack(client->document, version, flight->keystroke, flight->base_version);
    if (!client->workspace->options->until_seen)
        meter_count_ack(&client->workspace->meter, flight->due_ns);
    client->likely_next = ++client->version;
    note_recovery(client);

    client->sent--;
    if (++client->landed * 2 >= client->flights.count) {
        VECTOR_REMOVE(client->flights, 0, client->landed);
        client->landed = 0;
    }
}

/* The next snapshot shows whether a create or a cut did what it should. */
static void on_create_or_cut(struct client *client, const struct message *message, bool own)
{
    if (own != (client->awaits == AWAITS_CREATE || client->awaits == AWAITS_CUT))
        reject(client, message, "unexpected op");
    if (client->version)
        client->likely_next = ++client->version;
    client->awaits = AWAITS_NOTHING;
}

static void on_op(struct client *client, const struct message *message)
{
    const struct options *options = client->workspace->options;
    uint64_t version = read_count(client, message, value_get(&message->parsed, "v"));
    if (version > client->version) {
        if (!options->is_lenient)
            reject(client, message, "a version was skipped");
        client->heard_version = MAX(client->heard_version, version + 1);
        fill_gap(client);
        return;
    }

    struct keystroke keystroke = {
        .author = read_author(client, message, "src"),
        .seq = (uint32_t)read_count(client, message, value_get(&message->parsed, "seq")),
    };
    bool own = keystroke.author == client->author;
    uint64_t first_version = client->document->first_version;
    if (own && client->sent && keystroke.seq == oldest_flight(client)->keystroke.seq) {
        on_ack(client, message, version);
    } else if (version == client->version && version < first_version) {
        on_create_or_cut(client, message, own);
    } else if (version < first_version && options->is_lenient) {
        /* The broadcast of the create may take longer than a subscription. */
        client->workspace->meter.repeats++;
    } else if (version < first_version || (own && version == client->version)) {
        reject(client, message, "unexpected op");
    } else if (own && (options->reconnects || options->is_lenient)) {
        /* Catching up has brought the op, which stood for its ack. Now comes the ack itself. */
        if (client->document->edits.items[version - first_version].acked.seq != keystroke.seq)
            reject(client, message, "a keystroke was acknowledged at two versions");
    } else {
        read_insert(client, message, &keystroke);
        document_record_broadcast(client->document, version, keystroke, message->text);
        pass_version(client, version);
    }
}

static void on_handshake(struct client *client, const struct message *message)
{
    uint64_t author = read_author(client, message, "id");
    client->awaits = AWAITS_NOTHING;
    if (!client->author) {
        client->author = author;
        buffer_add(&client->id, value_bytes(value_get(&message->parsed, "id")));
        return;
    }
    if (author != client->author)
        reject(client, message, "the client id has changed");
    client_subscribe(client);
    for (size_t i = 0; i < client->sent; i++)
        send_keystroke(client, oldest_flight(client) + i);
}

static void on_reply(struct client *client, const struct message *message)
{
    bool subscribed = client->awaits == AWAITS_SUBSCRIBE && field_is(message, "a", "s");
    if (subscribed && client->version) {
        client->awaits = AWAITS_NOTHING;
        if (!client->flights.count)
            note_recovery(client);
    } else if (client->filling_gap && field_is(message, "a", "f")) {
        client->filling_gap = false;
        fill_gap(client);
    } else if (subscribed || (client->awaits == AWAITS_FETCH && field_is(message, "a", "f"))) {
        on_snapshot(client, message);
    } else {
        reject(client, message, "unexpected reply");
    }
}

static void on_message(struct client *client, const struct message *message)
{
    const value *error = value_get(&message->parsed, "error");
    if (error) {
        /* The echoed request may be too long to quote as far as its error. */
        struct bytes code = value_bytes(value_get(error, "code"));
        struct bytes reason = value_bytes(value_get(error, "message"));
        const struct options *options = client->workspace->options;
        struct buffer *complaint = &client->workspace->last_error;
        complaint->size = 0;
        buffer_printf(complaint, "%s: %s answered with an error: %.*s: %.*s",
                      client->document->name, client->connection.address, BYTES_ARGS(code),
                      BYTES_ARGS(reason));
        if (!options->is_lenient || !options->reconnects)
            give_up("%s", buffer_string(complaint));
        client->connection.lost = true;
        return;
    }

    if (field_is(message, "c", COLLECTION) && field_is(message, "d", client->document->name)) {
        if (field_is(message, "a", "op"))
            on_op(client, message);
        else
            on_reply(client, message);
    } else if (client->awaits == AWAITS_HANDSHAKE && field_is(message, "a", "hs")) {
        on_handshake(client, message);
    } else if (!field_is(message, "a", "init")) {
        reject(client, message, "unexpected message");
    }
}

/* True if `text` is another client's op at `version`, in bytes that were parsed before. */
static bool pass_if_known(struct client *client, uint64_t version, struct bytes text)
{
    uint64_t author = document_recognize(client->document, version, text);
    if (!author || author == client->author)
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
    bool packed = client->workspace->options->format == FORMAT_MSGPACK;
    if (!(packed ? json_parse_msgpack : json_parse)(&client->workspace->arena, text, MAX_DEPTH,
                                                    &message.parsed, &error))
        reject(client, &message, error.message);
    on_message(client, &message);
    arena_clear(&client->workspace->arena);
}

void client_on_readable(struct client *client)
{
    connection_read(&client->connection);
    if (client->awaits == AWAITS_UPGRADE && client->connection.upgraded)
        shake_hands(client);
    for (struct bytes text; connection_next(&client->connection, &text);)
        receive(client, text);
    if (client->connection.lost) {
        reconnect(client);
        return;
    }
    if (client->typing && !client->flights.count)
        client_press_key(client, meter_now_ns());
    submit_due_keys(client);
    connection_flush(&client->connection);
}

const char *client_waits_for(const struct client *client)
{
    static const char *const NAMES[] = {
        [AWAITS_UPGRADE] = "the WebSocket upgrade", [AWAITS_HANDSHAKE] = "the handshake",
        [AWAITS_CREATE] = "the ack of its create",  [AWAITS_SUBSCRIBE] = "its subscription",
        [AWAITS_CUT] = "the ack of its cut",        [AWAITS_FETCH] = "a snapshot",
    };
    if (client->awaits != AWAITS_NOTHING)
        return NAMES[client->awaits];
    if (client->sent)
        return "an ack";
    if (client->filling_gap)
        return "the ops in a gap";
    bool behind = client->version && client->version < document_version(client->document);
    return behind ? "a broadcast" : NULL;
}

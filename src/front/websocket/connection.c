#include "front/websocket/connection.h"

#include <stdio.h>

#include "front/accounts.h"
#include "front/crowding.h"
#include "front/signatures.h"
#include "front/websocket/messages.h"
#include "state/keys.h"

#define MAX_PENDING_REQUESTS 256
#define MAX_PENDING_SOURCES 64

/* A client that does not read its answers gets no more until it has. */
#define MAX_BACKLOG_BYTES (4 * MIB)

#define PING_AFTER_MS 20000
#define SILENCE_MS 60000

struct action {
    struct bytes name;
    enum pace pace;
    action_handler *handle;
};

static bool handle_ping(struct connection *connection, const value *message, struct error *error)
{
    (void)error;
    if (connection->large) {
        large_message_echo(connection->large, NULL);
        return true;
    }
    struct message reply = reply_begin(connection);
    write_echo(&reply.json, message);
    reply_end(connection, &reply);
    return true;
}

static bool refuse_unknown(struct connection *connection, const value *message, struct error *error)
{
    (void)connection;
    (void)message;
    return FAIL(error, ERR_MESSAGE_BADLY_FORMED,
                "a message must be an object with a known action in `a`");
}

/* Its results are subscriptions, however many they will be. */
static bool handle_live_query(struct connection *connection, const value *message,
                              struct error *error)
{
    return account_check_subscriptions(connection->client, 1, error) &&
           handle_query(connection, message, error);
}

#define ACTION(name, pace, handle)             \
    {                                          \
        {name, sizeof(name) - 1}, pace, handle \
    }

const struct action *find_action(const value *message)
{
    static const struct action unknown = ACTION("", PACE_AT_ONCE, refuse_unknown);
    static const struct action actions[] = {
        ACTION("op", PACE_WRITE, handle_op),         ACTION("lock", PACE_WRITE, handle_lock),
        ACTION("unlock", PACE_WRITE, handle_unlock), ACTION("renew", PACE_WRITE, handle_renew),
        ACTION("end", PACE_WRITE, handle_end),       ACTION("mode", PACE_WRITE, handle_mode),
        ACTION("f", PACE_READ, handle_read),         ACTION("s", PACE_READ, handle_read),
        ACTION("u", PACE_READ, handle_read),         ACTION("bf", PACE_READ, handle_read),
        ACTION("bs", PACE_READ, handle_read),        ACTION("bu", PACE_READ, handle_read),
        ACTION("hs", PACE_ALONE, handle_handshake),  ACTION("pp", PACE_AT_ONCE, handle_ping),
        ACTION("qf", PACE_READ, handle_query),       ACTION("qs", PACE_READ, handle_live_query),
        ACTION("qu", PACE_READ, handle_query),       ACTION("nf", PACE_PAST, handle_past),
        ACTION("nt", PACE_PAST, handle_past),        ACTION("restore", PACE_PAST, handle_past),
        ACTION("p", PACE_AT_ONCE, handle_presence),  ACTION("ps", PACE_AT_ONCE, handle_presence),
        ACTION("pu", PACE_AT_ONCE, handle_presence), ACTION("who", PACE_READ, handle_presence),
        ACTION("pr", PACE_AT_ONCE, handle_presence), ACTION("break", PACE_WRITE, handle_break),
        ACTION("feed", PACE_READ, handle_feed),      ACTION("unfeed", PACE_AT_ONCE, handle_unfeed),
        ACTION("token", PACE_TOKEN, handle_token),   ACTION("count", PACE_WRITE, handle_count),
        ACTION("ids", PACE_WRITE, handle_ids),
    };
    struct bytes name = value_bytes(value_get(message, "a"));
    for (size_t i = 0; i < COUNT_OF(actions); i++)
        if (bytes_equal(name, actions[i].name))
            return &actions[i];
    return &unknown;
}

static struct connection *connection_of(struct protocol *protocol)
{
    return CONTAINER_OF(protocol, struct connection, protocol);
}

static void cancel_requests(struct connection *connection)
{
    writes_cancel(connection);
    reads_cancel(connection);
    past_cancel(connection);
    feeds_close(connection);
    if (connection->is_catching_up)
        node_read_cancel(connection->node, &connection->catch_up);
    connection->is_catching_up = false;
}

void connection_close(struct connection *connection, uint16_t code, const char *reason)
{
    cancel_requests(connection);
    queries_close(connection);
    presence_of_connection_close(connection);
    if (client_is_ending(connection->client))
        return;
    websocket_add_close(outbox_tail(&connection->client->outbox), code, reason);
    client_finish(connection->client);
}

static bool may_start(const struct connection *connection, enum pace pace)
{
    const struct outbox *outbox = &connection->client->outbox;
    if (connection->resuming || connection->is_catching_up || connection->restoring ||
        connection->opening_feed || connection->client->front->is_draining ||
        connection->pending_count >= MAX_PENDING_REQUESTS || !account_may_send(connection->client))
        return false;
    switch (pace) {
    case PACE_READ:
        return !connection->writes && outbox->source_count < MAX_PENDING_SOURCES;
    case PACE_WRITE:
    case PACE_TOKEN:
        return (pace == PACE_WRITE || !signatures_are_rationed()) && !connection->reads &&
               outbox->source_count < MAX_PENDING_SOURCES && !node_is_congested(connection->node);
    case PACE_PAST:
        return !connection->writes && !connection->reads && !connection->past &&
               !outbox->source_count && outbox_backlog(outbox) < MAX_BACKLOG_BYTES &&
               !node_is_congested(connection->node);
    case PACE_ALONE:
        return !connection->pending_count;
    default:
        return outbox_backlog(outbox) < MAX_BACKLOG_BYTES;
    }
}

static void on_caught_up(struct node_read *read, const struct error *error)
{
    struct connection *connection = CONTAINER_OF(read, struct connection, catch_up);
    connection->is_catching_up = false;
    connection->has_caught_up = true;
    if (error)
        connection_close(connection, WEBSOCKET_TRY_AGAIN_LATER, error->message);
}

static void catch_up(struct connection *connection)
{
    connection->catch_up = (struct node_read){.look = look_at_nothing, .on_done = on_caught_up};
    connection->is_catching_up = true;
    node_read_start(connection->node, &connection->catch_up);
}

static uint64_t locking_cost_ns(struct front *front, const value *message)
{
    struct bytes key;
    struct error error;
    return document_key_make(&front->scratch, value_bytes(value_get(message, "c")),
                             value_bytes(value_get(message, "d")), &key, &error)
               ? account_locking_cost_ns(front, key)
               : 0;
}

bool message_parse(enum json_format format, struct arena *arena, struct bytes text,
                   unsigned max_depth, value *out, struct error *error)
{
    return (format == FORMAT_JSON ? json_parse : json_parse_msgpack)(arena, text, max_depth, out,
                                                                     error);
}

/* No answer could say whom it is for. */
static void refuse_unparsed(struct connection *connection, const struct error *error)
{
    connection_close(connection,
                     error->code == ERR_LIMIT_EXCEEDED ? WSLAY_CODE_MESSAGE_TOO_BIG
                                                       : WSLAY_CODE_INVALID_FRAME_PAYLOAD_DATA,
                     error->message);
}

/* False if the message has to wait. A socket that is too fast is only slowed, since a stock client
 * throws away what its user has typed when an op is refused. */
static bool act(struct connection *connection, const struct action *action, const value *message)
{
    struct front *front = connection->client->front;
    struct error error;
    connection->held_pace = action->pace;
    if (!may_start(connection, action->pace))
        return false;
    account_note_message(connection->client,
                         action->handle == handle_lock ? locking_cost_ns(front, message) : 0);
    action_handler *handle = connection->is_from_another_epoch && action->handle != handle_handshake
                                 ? refuse_other_epoch
                                 : action->handle;
    bool is_refused = !handle(connection, message, &error);
    if (is_refused && access_may_be_outdated(&error) && !connection->has_caught_up) {
        catch_up(connection);
        return false;
    }
    if (is_refused && connection->large)
        large_message_echo(connection->large, &error);
    else if (is_refused)
        reply_refusal(connection, message, &error);
    connection->held_pace = PACE_UNKNOWN;
    connection->has_caught_up = false;
    return true;
}

/* These two also return false if it has to wait. */
static bool take_message(struct connection *connection, struct bytes text)
{
    struct front *front = connection->client->front;
    struct error error;
    value message;
    arena_clear(&front->scratch);
    if (message_parse(connection->format, &front->scratch, text, front->options.max_depth, &message,
                      &error))
        return act(connection, find_action(&message), &message);
    refuse_unparsed(connection, &error);
    return true;
}

static bool take_large(struct connection *connection, struct large_message *large)
{
    if (large->chore.is_running)
        return false;
    if (large->stage == LARGE_ANSWERED) {
        reply_shared(connection, large->reply);
        return true;
    }
    /* Parsed, it takes many times the memory, so it waits only as it came. */
    if (large->stage == LARGE_UNREAD) {
        if (node_has_room_for(connection->node, large->cargo->input.size) &&
            account_may_send(connection->client))
            large_message_read(large);
        return false;
    }
    if (!large->is_parsed) {
        refuse_unparsed(connection, &large->error);
        return true;
    }
    arena_clear(&connection->client->front->scratch);
    connection->large = large;
    bool is_taken = act(connection, large->action, &large->message);
    connection->large = NULL;
    if (!is_taken)
        large_message_forget(large);
    return is_taken && large->stage == LARGE_READ;
}

static void hold(struct connection *connection, struct bytes text)
{
    connection->client->front->hits[HIT_USER_MESSAGES] +=
        !connection->held && !account_may_send(connection->client);
    connection->held_bytes += text.size;
    struct held_message *held = NEW(struct held_message);
    if (text.size >= bulk_bytes) {
        held->large = large_message_new(connection, websocket_message(&connection->reader));
        connection->has_had_large = true;
    }
    held->text = held->large ? text : bytes_clone(text);
    DL_APPEND(connection->held, held);
    client_set_waiting(connection->client, true);
}

static bool is_busy(const struct connection *connection)
{
    return connection->held || connection->writes;
}

static void on_message(struct websocket_reader *reader, struct bytes text, bool is_text)
{
    struct connection *connection = CONTAINER_OF(reader, struct connection, reader);
    if (client_is_ending(connection->client))
        return;
    connection->has_had_large &= is_busy(connection);
    if (is_text != (connection->format == FORMAT_JSON))
        connection_close(connection, WSLAY_CODE_UNSUPPORTED_DATA,
                         is_text ? "with " MSGPACK_SUBPROTOCOL ", messages must be binary"
                                 : "messages must be text");
    else if (connection->held || text.size >= bulk_bytes || !take_message(connection, text))
        hold(connection, text);
}

static void drop_first_held(struct connection *connection)
{
    struct held_message *held = connection->held;
    DL_DELETE(connection->held, held);
    connection->held_bytes -= held->text.size;
    if (held->large)
        large_message_drop(held->large);
    else
        bytes_free(held->text);
    free(held);
}

static void drop_input(struct connection *connection)
{
    while (connection->held)
        drop_first_held(connection);
    websocket_reader_free(&connection->reader);
}

static void count_input(struct connection *connection)
{
    struct error error;
    if (client_hold_input(connection->client,
                          connection->held_bytes + connection->reader.unfinished_bytes, &error))
        return;
    connection_close(connection, WEBSOCKET_TRY_AGAIN_LATER, error.message);
    drop_input(connection);
}

/* The client's last writes, such as `end`, still go to the leader. A large one, and whatever
 * follows it, would not get there before the connection has gone. */
static void answer_goodbye(struct connection *connection)
{
    if (!connection->has_said_goodbye || client_is_ending(connection->client) ||
        (connection->has_had_large && is_busy(connection)))
        return;
    connection->has_said_goodbye = false;
    websocket_add_close(outbox_tail(&connection->client->outbox), WSLAY_CODE_NORMAL_CLOSURE, "");
    client_finish(connection->client);
}

static bool resume(struct protocol *protocol)
{
    struct connection *connection = connection_of(protocol);
    bool took_any = false;
    while (connection->held && !client_is_ending(connection->client) &&
           (connection->held_pace == PACE_UNKNOWN || may_start(connection, connection->held_pace) ||
            (connection->held->large && connection->held->large->stage != LARGE_UNREAD)) &&
           (connection->held->large ? take_large(connection, connection->held->large)
                                    : take_message(connection, connection->held->text))) {
        drop_first_held(connection);
        took_any = true;
    }
    if (took_any)
        count_input(connection);
    answer_goodbye(connection);
    client_set_waiting(connection->client, connection->held || connection->has_said_goodbye);
    return took_any;
}

static void receive(struct protocol *protocol, struct bytes data)
{
    struct connection *connection = connection_of(protocol);
    struct outbox *outbox = &connection->client->outbox;
    struct buffer pongs = {0};
    uint16_t code = websocket_read(&connection->reader, data, &pongs);
    if (pongs.size && !client_is_ending(connection->client) &&
        outbox_backlog(outbox) < MAX_BACKLOG_BYTES)
        buffer_add(outbox_tail(outbox), buffer_bytes(&pongs));
    buffer_free(&pongs);

    if (code == WSLAY_CODE_MESSAGE_TOO_BIG) {
        char reason[80];
        snprintf(reason, sizeof reason, "the message is larger than max-message-size (%zu bytes)",
                 connection->reader.max_message_bytes);
        connection_close(connection, code, reason);
    } else if (code == WSLAY_CODE_INVALID_FRAME_PAYLOAD_DATA) {
        connection_close(connection, code, "a text frame is not UTF-8");
    } else if (code == WSLAY_CODE_PROTOCOL_ERROR) {
        connection_close(connection, code, "a frame is malformed");
    } else if (code && !client_is_ending(connection->client)) {
        connection->has_said_goodbye = true;
        client_set_waiting(connection->client, true);
        answer_goodbye(connection);
    }
    count_input(connection);
}

static void check(struct protocol *protocol, const struct node_status *status, uint64_t now_ms)
{
    struct connection *connection = connection_of(protocol);
    struct client *client = connection->client;
    /* While output is backed up or input waits, a pong cannot come, and progress stands in for it.
     */
    uint64_t heard_ms = client->stream.last_read_ms;
    if (client->waiting || outbox_backlog(&client->outbox))
        heard_ms = MAX(heard_ms, client->stream.last_written_ms);

    struct error error;
    if (status->cut_off) {
        connection_close(connection, WEBSOCKET_TRY_AGAIN_LATER, node_no_quorum.message);
    } else if (client->front->is_draining && (!connection->pending_count || status->is_removed)) {
        connection_close(connection, WSLAY_CODE_GOING_AWAY, "this node is stopping");
    } else if (!access_is_current(client->front, &connection->identity, &error)) {
        connection_close(connection, WSLAY_CODE_POLICY_VIOLATION, error.message);
    } else if (now_ms - heard_ms > SILENCE_MS) {
        stream_close(&client->stream);
    } else if (now_ms - MAX(heard_ms, connection->pinged_ms) > PING_AFTER_MS) {
        connection->pinged_ms = now_ms;
        websocket_add_ping(outbox_tail(&client->outbox));
    }
}

static void free_connection(struct protocol *protocol)
{
    struct connection *connection = connection_of(protocol);
    cancel_requests(connection);
    lock_waits_free(connection);
    reliances_free(connection);
    node_topics(connection->node)->row_watchers -= connection->wants_rows;
    queries_free(connection);
    presence_of_connection_free(connection);
    drop_input(connection);
    while (connection->subscriptions)
        subscription_end(connection->subscriptions);
    session_follow(connection, 0);
    session_set_secret(connection, NO_BYTES);
    identity_free(&connection->identity);
    bytes_free(connection->id);
    free(connection);
}

struct protocol *connection_start(struct client *client, struct identity *identity,
                                  enum json_format format)
{
    struct front *front = client->front;
    struct connection *connection = NEW(struct connection);
    connection->protocol =
        (struct protocol){receive, resume, check, free_connection, connection_check_rights, NULL};
    connection->client = client;
    connection->format = format;
    connection->node = front->options.node;
    connection->reader.on_message = on_message;
    connection->reader.max_message_bytes = front->options.message_bytes;
    connection->stream = ++front->last_stream;
    connection->session.ttl_ms = front->options.session_ttl_ms;
    connection->identity = *identity;
    *identity = (struct identity){0};
    handshake_greet(connection);
    return &connection->protocol;
}

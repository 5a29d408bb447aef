/* ShareDB's presence requests: `p` sets one, `ps` and `pu` subscribe and unsubscribe, and `pr` asks
 * for the others' again. */
#include "front/websocket/presence.h"

#include "base/pack.h"

#define MAX_CHANNELS 1024

struct connection_presence *presence_of(struct connection *connection)
{
    if (!connection->presence)
        connection->presence = NEW(struct connection_presence);
    return connection->presence;
}

static struct channel_subscription *find_subscription(struct connection *connection,
                                                      struct bytes channel)
{
    struct connection_presence *presence = presence_of(connection);
    struct channel_subscription *subscription;
    ASSERT(channel.data);
    TABLE_FIND(presence->subscriptions, channel, subscription);
    return subscription;
}

static void end_subscription(struct connection *connection,
                             struct channel_subscription *subscription)
{
    TABLE_DELETE(hh, connection->presence->subscriptions, subscription);
    presence_unwatch(connection->node, &connection->presence->owner, &subscription->watcher);
    free(subscription);
}

static bool read_channel(const value *message, struct bytes *channel, struct error *error)
{
    *channel = value_bytes(value_get(message, "ch"));
    return name_check(*channel, "the channel", CHANNEL_MAX_BYTES, error);
}

static bool check_type(const value *name, struct error *error)
{
    return type_find(value_bytes(name), error) == &rich_text_type ||
           FAIL(error, ERR_TYPE_DOES_NOT_SUPPORT_PRESENCE,
                "only rich-text has document presence; use a plain channel for other types");
}

static bool read_count(const value *message, const char *name, uint64_t *out, struct error *error)
{
    const value *number = value_get(message, name);
    return value_is_null(number) ? FAIL(error, ERR_MESSAGE_BADLY_FORMED, "%s is missing", name)
                                 : read_optional_count(number, name, out, error);
}

/* Reads which document the presence is in, if any, and checks the right to send it. */
static bool read_place(struct connection *connection, const value *message,
                       struct presence_update *update, struct error *error)
{
    const value *id = value_get(message, "d"), *type = value_get(message, "t");
    if (value_is_null(value_get(message, "c")) && value_is_null(id))
        return channel_admits_plain(connection, update->channel, error) &&
               (value_is_null(type) || check_type(type, error));
    return read_document_key(connection, message, id, RIGHT_VIEW, &update->document_key, error) &&
           channel_admits(connection, update->channel, NULL, error) && check_type(type, error) &&
           read_count(message, "v", &update->statement.version, error);
}

static bool submit(struct connection *connection, const value *message, struct error *error)
{
    struct presence_update update = {
        .id = value_bytes(value_get(message, "id")),
        .statement = {.user = connection->identity.user, .client = connection->id}};
    if (!read_channel(message, &update.channel, error) ||
        !name_check(update.id, "the presence id", PRESENCE_ID_MAX_BYTES, error) ||
        !read_count(message, "pv", &update.statement.pv, error) ||
        !read_place(connection, message, &update, error))
        return false;

    struct buffer payload = {0};
    if (!value_is_null(value_get(message, "p")))
        pack_value(&payload, value_get(message, "p"));
    update.statement.payload = buffer_bytes(&payload);
    update.statement.cursor = selection_read(value_get(message, "p"));
    bool is_taken =
        payload.size > PRESENCE_MAX_BYTES
            ? FAIL(error, ERR_LIMIT_EXCEEDED, "a presence is larger than %zu bytes",
                   PRESENCE_MAX_BYTES)
            : presence_submit(connection->node, &presence_of(connection)->owner, &update, error);
    buffer_free(&payload);
    return is_taken;
}

/* Also refuses by itself, since the client finds its callback by `pv`. */
static bool handle_update(struct connection *connection, const value *message, struct error *error)
{
    bool is_taken = submit(connection, message, error);
    struct message reply = reply_begin(connection);
    write_echo(&reply.json, message);
    write_member_of(&reply.json, message, "pv");
    if (is_taken) {
        write_member_of(&reply.json, message, "p");
        write_member_of(&reply.json, message, "t");
        if (!value_get(message, "src"))
            JSON_STRING(&reply.json, "src", connection->id);
    } else {
        struct result refusal = result_of_error(error);
        write_error(&reply.json, &refusal);
    }
    reply_end(connection, &reply);
    return true;
}

static bool subscribe(struct connection *connection, struct bytes channel, struct error *error)
{
    struct connection_presence *presence = connection->presence;
    if (HASH_COUNT(presence->subscriptions) >= MAX_CHANNELS)
        return FAIL(error, ERR_LIMIT_EXCEEDED, "a connection may subscribe to %d presence channels",
                    MAX_CHANNELS);
    struct channel_subscription *subscription = NEW(struct channel_subscription);
    *subscription = (struct channel_subscription){
        .watcher = {.offer = offer_presence, .is_returning = connection->is_returning},
        .connection = connection,
        .may_see_plain = channel_admits_plain(connection, channel, error),
        .awaits_document = true};
    struct buffer readings = {0};
    bool is_admitted =
        channel_admits(connection, channel, &readings, error) &&
        presence_watch(connection->node, &presence->owner, &subscription->watcher, channel,
                       &(struct statement){.user = connection->identity.user,
                                           .client = connection->id,
                                           .payload = buffer_bytes(&readings)},
                       error);
    buffer_free(&readings);
    if (!is_admitted) {
        free(subscription);
        return false;
    }
    subscription->key = subscription->watcher.channel->key;
    TABLE_ADD(presence->subscriptions, subscription);
    return true;
}

/* Without a channel, this only answers the client's own `pr`. */
static void send_request(struct connection *connection, struct bytes channel)
{
    struct message request = reply_begin(connection);
    JSON_STRING(&request.json, "a", BYTES("pr"));
    if (channel.size)
        JSON_STRING(&request.json, "ch", channel);
    reply_end(connection, &request);
}

static bool handle_subscription(struct connection *connection, const value *message,
                                bool wants_subscription, struct error *error)
{
    struct bytes channel;
    uint64_t sequence = UINT64_MAX;
    if (!read_channel(message, &channel, error) ||
        !read_optional_count(value_get(message, "seq"), "seq", &sequence, error))
        return false;
    struct connection_presence *presence = presence_of(connection);
    struct channel_subscription *existing = find_subscription(connection, channel);
    bool is_outdated =
        bytes_equal(channel, presence->last_left) && sequence < presence->last_left_sequence;
    bool is_new = wants_subscription && !existing && !is_outdated;
    if (is_new && !subscribe(connection, channel, error))
        return false;
    if (wants_subscription && existing) /* how version 3 of the client says `pr` */
        presence_repeat(connection->node, &existing->watcher);
    if (!wants_subscription) {
        if (existing)
            end_subscription(connection, existing);
        bytes_free(presence->last_left);
        presence->last_left = bytes_clone(channel);
        presence->last_left_sequence = sequence == UINT64_MAX ? 0 : sequence;
    }

    struct message reply = reply_begin(connection);
    write_echo(&reply.json, message);
    reply_end(connection, &reply);
    /* A client that has reconnected does not send its presence again unasked. */
    if (is_new)
        send_request(connection, channel);
    return true;
}

static bool handle_request(struct connection *connection, const value *message, struct error *error)
{
    struct bytes channel;
    if (!read_channel(message, &channel, error))
        return false;
    struct channel_subscription *subscription = find_subscription(connection, channel);
    if (subscription)
        presence_repeat(connection->node, &subscription->watcher);
    send_request(connection, NO_BYTES);
    return true;
}

bool handle_presence(struct connection *connection, const value *message, struct error *error)
{
    struct bytes action = value_bytes(value_get(message, "a"));
    if (bytes_equal(action, BYTES("p")))
        return handle_update(connection, message, error);
    if (bytes_equal(action, BYTES("pr")))
        return handle_request(connection, message, error);
    if (bytes_equal(action, BYTES("who")))
        return handle_who(connection, message, error);
    return handle_subscription(connection, message, bytes_equal(action, BYTES("ps")), error);
}

void presence_of_connection_close(struct connection *connection)
{
    if (!connection->presence)
        return;
    who_cancel(connection);
    presence_leave(connection->node, &connection->presence->owner);
    while (connection->presence->subscriptions)
        end_subscription(connection, connection->presence->subscriptions);
}

void presence_of_connection_free(struct connection *connection)
{
    presence_of_connection_close(connection);
    if (connection->presence)
        bytes_free(connection->presence->last_left);
    free(connection->presence);
    connection->presence = NULL;
}

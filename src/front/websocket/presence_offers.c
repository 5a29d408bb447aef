/* What a subscriber hears of others' presence, and when. */
#include "front/websocket/presence.h"

/* A client that is further behind skips to the latest, once it has read this. */
#define MAX_BACKLOG_BYTES (256 * KIB)

#define MAX_HOLD_MS 1000

/* A client drops a lower `pv` than it has had for an id, from whichever node. A plain null makes it
 * forget that, so one for a client that has been elsewhere can outbid whatever it had there. A
 * cursor's null may be set aside instead, and so cursors go by the log's index: the read that comes
 * before them has brought this node at least as far as the client's last. */
static uint64_t pv_of(const struct slot *slot, const struct connection *connection)
{
    if (slot->document)
        return node_applied_index(connection->node);
    return connection->is_returning && !slot->shown.is_visible ? MAX_SAFE_INTEGER : slot->pv;
}

static struct shared *encode_once(struct slot *slot, struct connection *connection)
{
    _Static_assert(PRESENCE_ENCODINGS == 2 * FORMAT_COUNT, "each format, with `user` or without");
    uint64_t pv = pv_of(slot, connection);
    if (slot->encoded_pv != pv)
        slot_drop_encodings(slot);
    slot->encoded_pv = pv;
    struct shared **encoded = &slot->encoded[2 * connection->format + connection->wants_additions];
    if (*encoded)
        return *encoded;
    *encoded = shared_new();
    struct message message = message_begin(&(*encoded)->buffer, connection->format);
    struct json *json = &message.json;
    struct arena *scratch = &connection->client->front->scratch;
    if (slot->document) {
        write_address(json, BYTES("p"), slot->document->key);
        JSON_UINT(json, "v", slot->document->version);
        JSON_STRING(json, "t", bytes_of(rich_text_type.uri));
    } else {
        JSON_STRING(json, "a", BYTES("p"));
    }
    JSON_STRING(json, "ch", slot->channel->key);
    JSON_STRING(json, "src", slot->shown.statement->client);
    JSON_STRING(json, "id", slot->key);
    JSON_UINT(json, "pv", pv);
    arena_clear(scratch);
    render_presence(json, scratch, slot);
    if (connection->wants_additions)
        JSON_STRING(json, "user", slot->shown.statement->user);
    message_end(&message);
    return *encoded;
}

static bool may_see(struct channel_subscription *subscription, const struct followed *document)
{
    if (!document)
        return subscription->may_see_plain;
    if (subscription->judged_document != document->serial) {
        struct error error;
        subscription->judged_document = document->serial;
        subscription->may_see_document =
            connection_may(subscription->connection, RIGHT_VIEW, document->key, &error);
    }
    return subscription->may_see_document;
}

/* The stock client sets a cursor aside while it awaits an answer about the document. By then the
 * cursor is too old for it, or has been wiped by the snapshot. */
static bool is_busy_with(struct channel_subscription *subscription, struct bytes document_key)
{
    struct connection *connection = subscription->connection;
    if (subscription->awaits_document && subscription_find(connection, document_key))
        subscription->awaits_document = false;
    for (const struct pending_write *write = connection->writes; write; write = write->next)
        if (bytes_equal(write->document_key, document_key))
            return true;
    return connection->reads || subscription->awaits_document;
}

static bool should_hold(struct channel_subscription *subscription, struct bytes document_key)
{
    if (!is_busy_with(subscription, document_key)) {
        subscription->held_since_ms = 0;
        return false;
    }
    uint64_t now_ms = uv_now(subscription->connection->client->front->options.streams->loop);
    if (!subscription->held_since_ms)
        subscription->held_since_ms = now_ms;
    /* The snapshot would wipe the cursor for good, and a read ends within the node's patience. */
    bool is_loading = subscription->awaits_document && subscription->connection->reads;
    if (now_ms - subscription->held_since_ms < MAX_HOLD_MS + (is_loading ? NODE_PATIENCE_MS : 0))
        return true;
    subscription->awaits_document = false;
    return false;
}

bool offer_presence(struct watcher *watcher, struct slot *slot, bool is_urgent)
{
    struct channel_subscription *subscription =
        CONTAINER_OF(watcher, struct channel_subscription, watcher);
    struct connection *connection = subscription->connection;
    if (client_is_ending(connection->client) || !may_see(subscription, slot->document))
        return true;
    if (!is_urgent && (outbox_backlog(&connection->client->outbox) > MAX_BACKLOG_BYTES ||
                       (slot->document && should_hold(subscription, slot->document->key))))
        return false;
    reply_shared(connection, encode_once(slot, connection));
    return true;
}

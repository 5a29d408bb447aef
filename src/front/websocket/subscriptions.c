/* What a connection hears about a document: the edits that it missed, then live edits and locks. */
#include "front/websocket/messages.h"

struct catch_up {
    struct source source;
    struct connection *connection;
    struct bytes document_key;
    uint64_t next, until;
};

static bool produce_catch_up(struct source *source, struct buffer *out)
{
    struct catch_up *self = CONTAINER_OF(source, struct catch_up, source);
    for (size_t enough = out->size + SOURCE_PIECE_BYTES;
         self->next < self->until && out->size < enough;) {
        const struct edit *edit =
            node_edit(self->connection->node, self->document_key, self->next++);
        if (!edit) {
            stream_close(&self->connection->client->stream); /* its next read gets the reason */
            return true;
        }
        struct message message = message_begin(out, self->connection->format);
        write_edit(&message.json, self->document_key, edit, edit_form_for(self->connection, edit));
        message_end(&message);
    }
    return self->next < self->until;
}

static void free_catch_up(struct source *source)
{
    struct catch_up *self = CONTAINER_OF(source, struct catch_up, source);
    bytes_free(self->document_key);
    free(self);
}

void send_catch_up(struct connection *connection, struct bytes document_key, uint64_t from,
                   uint64_t until)
{
    if (from >= until)
        return;
    struct catch_up *self = NEW(struct catch_up);
    *self = (struct catch_up){{.produce = produce_catch_up, .free = free_catch_up},
                              connection,
                              bytes_clone(document_key),
                              from,
                              until};
    outbox_add_source(&connection->client->outbox, &self->source);
}

struct bytes lock_event_name(enum lock_event event)
{
    static const char *const names[] = {[LOCK_HELD] = "held",
                                        [LOCK_UNLOCKED] = "unlocked",
                                        [LOCK_ROWS_DELETED] = "deleted",
                                        [LOCK_SESSION_ENDED] = "ended",
                                        [LOCK_SESSION_EXPIRED] = "expired",
                                        [LOCK_WAIT_EXPIRED] = "timeout"};
    return bytes_of(names[event]);
}

static void write_locks(struct json *json, struct bytes document_key, uint64_t version,
                        const struct lock_view *locks, size_t count, enum lock_event event)
{
    write_address(json, BYTES("locks"), document_key);
    JSON_UINT(json, "v", version);
    json_key_bytes(json, event == LOCK_HELD ? BYTES("held") : BYTES("freed"));
    json_open(json, '[');
    for (size_t i = 0; i < count; i++) {
        json_open(json, '{');
        render_lock(json, &locks[i]);
        if (event == LOCK_HELD)
            render_lock_extent(json, &locks[i]);
        else
            JSON_STRING(json, "reason", lock_event_name(event));
        json_close(json, '}');
    }
    json_close(json, ']');
}

void subscription_send_locks(struct connection *connection, struct bytes document_key,
                             const struct snapshot *snapshot)
{
    struct message reply = reply_begin(connection);
    write_locks(&reply.json, document_key, snapshot->version, snapshot->locks.items,
                snapshot->locks.count, LOCK_HELD);
    JSON_BOOL(&reply.json, "all", true);
    render_mode(&reply.json, snapshot->is_strict);
    reply_end(connection, &reply);
}

static struct shared *encode_once(struct news *news, struct bytes document_key,
                                  enum json_format format)
{
    if (news->encoded[format])
        return news->encoded[format];
    news->encoded[format] = shared_new();
    struct message message = message_begin(&news->encoded[format]->buffer, format);
    if (news->kind == NEWS_EDIT) {
        write_edit(&message.json, document_key, news->edit, EDIT_FOR_OTHERS);
    } else if (news->kind == NEWS_LOCK) {
        write_locks(&message.json, document_key, news->version, &news->lock, 1, news->event);
    } else {
        write_address(&message.json, BYTES("locks"), document_key);
        JSON_UINT(&message.json, "v", news->version);
        render_mode(&message.json, news->is_strict);
    }
    message_end(&message);
    return news->encoded[format];
}

static void hear_edit(struct connection *connection, struct bytes document_key, struct news *news)
{
    if (writes_acknowledge(connection, document_key, news->edit))
        return;
    if (edit_form_for(connection, news->edit) == EDIT_FOR_OTHERS) {
        reply_shared(connection, encode_once(news, document_key, connection->format));
        return;
    }
    struct message reply = reply_begin(connection);
    write_edit(&reply.json, document_key, news->edit, EDIT_FOR_AUTHOR);
    reply_end(connection, &reply);
}

static void hear(struct subscriber *subscriber, struct news *news)
{
    struct subscription *subscription = CONTAINER_OF(subscriber, struct subscription, subscriber);
    struct connection *connection = subscription->connection;
    if (client_is_ending(connection->client))
        return;
    if (news->kind == NEWS_EDIT)
        hear_edit(connection, subscription->key, news);
    else if (news->kind == NEWS_GAP)
        connection_close(connection, WEBSOCKET_TRY_AGAIN_LATER, NEWS_GAP_REASON);
    else if (connection->wants_additions && (news->kind == NEWS_MODE || news->lock.is_held))
        reply_shared(connection, encode_once(news, subscription->key, connection->format));
}

struct subscription *subscription_find(struct connection *connection, struct bytes document_key)
{
    struct subscription *subscription;
    TABLE_FIND(connection->subscriptions, document_key, subscription);
    return subscription;
}

struct subscription *subscription_hold(struct connection *connection, struct topic *topic)
{
    struct subscription *subscription = subscription_find(connection, topic->key);
    if (!subscription) {
        subscription = NEW(struct subscription);
        *subscription = (struct subscription){
            .key = topic->key, .subscriber.hear = hear, .connection = connection, .topic = topic};
        TABLE_ADD(connection->subscriptions, subscription);
        topic_join(topic, &subscription->subscriber);
    }
    subscription->holds++;
    return subscription;
}

void subscription_release(struct subscription *subscription)
{
    if (--subscription->holds == 0)
        subscription_end(subscription);
}

void subscription_end(struct subscription *subscription)
{
    HASH_DEL(subscription->connection->subscriptions, subscription);
    topic_leave(subscription->topic, &subscription->subscriber);
    free(subscription);
}

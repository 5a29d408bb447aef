/* What a connection hears about a document: the edits that it missed, then live edits and locks. */
#include "front/websocket/messages.h"

#include "front/accounts.h"
#include "front/edit_encoding.h"
#include "front/edit_wait.h"

static void write_message(struct buffer *out, const struct edit_encoding *encoding)
{
    struct message message = message_begin(out, encoding->format);
    write_edit(&message.json, encoding->document_key, encoding->edit, encoding->form);
    message_end(&message);
}

/* NULL if it is small enough for the loop. */
static struct shared *encode_if_large(const struct connection *connection,
                                      struct bytes document_key, struct edit *edit,
                                      enum edit_form form)
{
    if ((form == EDIT_ACK ? edit->amendment.size : edit->size_bytes) < bulk_bytes)
        return NULL;
    return edit_encoding_start(connection->client->front,
                               &(struct edit_encoding){.write = write_message,
                                                       .edit = edit,
                                                       .document_key = document_key,
                                                       .format = connection->format,
                                                       .form = form});
}

void send_edit(struct connection *connection, struct bytes document_key, struct edit *edit,
               enum edit_form form)
{
    struct shared *large = encode_if_large(connection, document_key, edit, form);
    if (large) {
        reply_shared(connection, large);
        shared_release(large);
        return;
    }
    struct message reply = reply_begin(connection);
    write_edit(&reply.json, document_key, edit, form);
    reply_end(connection, &reply);
}

struct catch_up {
    struct source source;
    struct connection *connection;
    struct bytes document_key;
    uint64_t next, until;
    struct edit_wait wait;
    struct shared *large; /* the message that is going out in pieces, or NULL */
    size_t poured_bytes;
};

static bool produce_catch_up(struct source *source, struct buffer *out)
{
    struct catch_up *self = CONTAINER_OF(source, struct catch_up, source);
    struct client *client = self->connection->client;
    for (size_t enough = out->size + SOURCE_PIECE_BYTES;
         !self->large && self->next < self->until && out->size < enough; self->next++) {
        struct edit *edit;
        if (!edit_wait_get(&self->wait, client->front, self->document_key, self->next, &edit)) {
            stream_stall(&client->stream);
            return true;
        }
        if (!edit) {
            stream_close(&client->stream); /* its next read gets the reason */
            return true;
        }
        enum edit_form form = edit_form_for(self->connection, edit);
        if ((self->large = encode_if_large(self->connection, self->document_key, edit, form)))
            continue;
        struct message message = message_begin(out, self->connection->format);
        write_edit(&message.json, self->document_key, edit, form);
        message_end(&message);
    }
    if (self->large && !outbox_pour(&client->outbox, self->large, &self->poured_bytes, out)) {
        shared_release(self->large);
        self->large = NULL;
        self->poured_bytes = 0;
    }
    return self->large || self->next < self->until;
}

static void free_catch_up(struct source *source)
{
    struct catch_up *self = CONTAINER_OF(source, struct catch_up, source);
    edit_wait_cancel(&self->wait);
    if (self->large)
        shared_release(self->large);
    bytes_free(self->document_key);
    free(self);
}

void send_catch_up(struct connection *connection, struct bytes document_key, uint64_t from,
                   uint64_t until)
{
    if (from >= until)
        return;
    struct catch_up *self = NEW(struct catch_up);
    *self = (struct catch_up){.source = {.produce = produce_catch_up, .free = free_catch_up},
                              .connection = connection,
                              .document_key = bytes_clone(document_key),
                              .next = from,
                              .until = until};
    outbox_add_source(&connection->client->outbox, &self->source);
}

struct bytes lock_event_name(enum lock_event event)
{
    static const char *const names[] = {[LOCK_HELD] = "held",
                                        [LOCK_UNLOCKED] = "unlocked",
                                        [LOCK_ROWS_DELETED] = "deleted",
                                        [LOCK_SESSION_ENDED] = "ended",
                                        [LOCK_SESSION_EXPIRED] = "expired",
                                        [LOCK_SESSION_REVOKED] = "revoked",
                                        [LOCK_BROKEN] = "broken"};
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

static void write_rows(struct json *json, struct bytes document_key, const struct news *news)
{
    static const char *const kinds[] = {
        [ROW_INSERTED] = "inserted", [ROW_CHANGED] = "changed", [ROW_DELETED] = "deleted"};
    write_address(json, BYTES("rows"), document_key);
    JSON_UINT(json, "v", news->edit->version + 1);
    JSON_STRING(json, "user", news->edit->author.user);
    if (!news->rows || news->rows->are_too_many) {
        JSON_BOOL(json, "all", true);
        return;
    }
    JSON_OPEN(json, "changes", '[');
    VECTOR_EACH (change, news->rows->list) {
        json_open(json, '{');
        JSON_ID(json, "id", change->id);
        JSON_STRING(json, "kind", bytes_of(kinds[change->kind]));
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_news(struct json *json, struct bytes document_key, const struct news *news)
{
    if (news->kind == NEWS_EDIT) {
        write_edit(json, document_key, news->edit, EDIT_FOR_OTHERS);
    } else if (news->kind == NEWS_LOCK) {
        write_locks(json, document_key, news->version, &news->lock, 1, news->event);
    } else if (news->kind == NEWS_TITLE) {
        write_address(json, BYTES("title"), document_key);
        JSON_STRING(json, "title", news->text);
    } else {
        write_address(json, BYTES("locks"), document_key);
        JSON_UINT(json, "v", news->version);
        render_mode(json, news->is_strict);
    }
}

static void send_encoded_once(struct connection *connection, struct bytes document_key,
                              struct news *news,
                              void (*write)(struct json *, struct bytes, const struct news *))
{
    struct shared **encoded = &news->encoded[2 * connection->format + (write == write_rows)];
    if (!*encoded && news->kind == NEWS_EDIT && write == write_news)
        *encoded = encode_if_large(connection, document_key, news->edit, EDIT_FOR_OTHERS);
    if (!*encoded) {
        *encoded = shared_new();
        struct message message = message_begin(&(*encoded)->buffer, connection->format);
        write(&message.json, document_key, news);
        message_end(&message);
    }
    reply_shared(connection, *encoded);
}

static void hear_edit(struct connection *connection, struct bytes document_key, struct news *news)
{
    if (writes_acknowledge(connection, document_key, news->edit))
        return;
    enum edit_form form = edit_form_for(connection, news->edit);
    if (form == EDIT_FOR_OTHERS)
        send_encoded_once(connection, document_key, news, write_news);
    else
        send_edit(connection, document_key, news->edit, form);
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
    else if (connection->wants_additions && (news->kind != NEWS_LOCK || news->lock.is_held))
        send_encoded_once(connection, subscription->key, news, write_news);
    if (connection->wants_rows && news->kind == NEWS_EDIT && news->edit->type != TYPE_JSON0)
        send_encoded_once(connection, subscription->key, news, write_rows);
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
        connection->client->account->subscription_count++;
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
    subscription->connection->client->account->subscription_count--;
    topic_leave(subscription->topic, &subscription->subscriber);
    free(subscription);
}

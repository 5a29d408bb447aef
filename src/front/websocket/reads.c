/* Fetch, subscribe and unsubscribe, of one document or in bulk. */
#include "front/websocket/messages.h"

#include "front/accounts.h"
#include "state/keys.h"

#define BULK_MAX_DOCUMENTS 10000

struct wanted {
    struct topic *topic;
    uint64_t from_version; /* CURRENT_VERSION asks for a snapshot */
    struct snapshot snapshot;
};

struct pending_read {
    struct node_read read;
    struct connection *connection;
    char verb; /* f, s or u */
    bool is_bulk, with_snapshots;
    struct bytes collection; /* owned */
    VECTOR(struct wanted) documents;
    size_t loaded, reserved_subscriptions;
    struct pending_read *prev, *next;

    /* With snapshots, it goes on as its reply. */
    struct long_reply reply;
    bool has_begun;
    struct rendering rendering;
    size_t rendered;
};

static void free_read(struct pending_read *pending)
{
    VECTOR_EACH (wanted, pending->documents) {
        topic_release(wanted->topic);
        snapshot_free(&wanted->snapshot);
    }
    VECTOR_FREE(pending->documents);
    bytes_free(pending->collection);
    rendering_free(&pending->rendering);
    free(pending);
}

static void unlink_read(struct pending_read *pending)
{
    DL_DELETE(pending->connection->reads, pending);
    pending->connection->pending_count--;
    pending->connection->client->account->subscription_count -= pending->reserved_subscriptions;
}

void reads_cancel(struct connection *connection)
{
    for (struct pending_read *pending; (pending = connection->reads); free_read(pending)) {
        node_read_cancel(connection->node, &pending->read);
        unlink_read(pending);
    }
}

static bool wants_locks(const struct pending_read *pending)
{
    return pending->verb == 's' && pending->connection->wants_additions;
}

static void look(struct node_read *read, struct state *state)
{
    struct pending_read *pending = CONTAINER_OF(read, struct pending_read, read);
    read->must_wait = pending != pending->connection->reads && !pending->prev->read.looked;
    if (read->must_wait)
        return;
    /* Each only once, since they may not all fit the cache. */
    for (; pending->with_snapshots && pending->loaded < pending->documents.count; pending->loaded++)
        if (node_read_awaits_text(read, state,
                                  pending->documents.items[pending->loaded].topic->key))
            return;
    VECTOR_EACH (wanted, pending->documents)
        if (pending->verb != 'u')
            snapshot_take(&wanted->snapshot, state, wanted->topic->key, pending->with_snapshots,
                          wants_locks(pending));
}

/* A client that is behind the start of history can never catch up. */
static bool is_too_old(const struct pending_read *pending, const struct wanted *wanted)
{
    return pending->verb != 'u' && wanted->from_version < wanted->snapshot.oldest_version;
}

static void write_read_echo(struct json *json, const struct pending_read *pending)
{
    if (!pending->is_bulk) {
        write_address(json, (struct bytes){&pending->verb, 1},
                      pending->documents.items[0].topic->key);
        return;
    }
    JSON_STRING(json, "a", ((struct bytes){(char[]){'b', pending->verb}, 2}));
    JSON_STRING(json, "c", pending->collection);
    if (pending->with_snapshots)
        return;
    bool has_versions = pending->verb != 'u';
    JSON_OPEN(json, "b", has_versions ? '{' : '[');
    VECTOR_EACH (wanted, pending->documents) {
        if (!has_versions) {
            json_string(json, document_key_id(wanted->topic->key));
        } else if (!is_too_old(pending, wanted)) {
            json_key_bytes(json, document_key_id(wanted->topic->key));
            json_uint(json, wanted->from_version);
        }
    }
    json_close(json, has_versions ? '}' : ']');
}

/* Also for a document of a bulk request, since the stock client matches answers by document. */
static void refuse_too_old(const struct pending_read *pending, const struct wanted *wanted)
{
    struct error error;
    history_refuse_trimmed(wanted->from_version, wanted->snapshot.oldest_version, &error);
    struct result refusal = result_of_error(&error);
    struct message reply = reply_begin(pending->connection);
    write_address(&reply.json, (struct bytes){&pending->verb, 1}, wanted->topic->key);
    write_error(&reply.json, &refusal);
    reply_end(pending->connection, &reply);
}

static bool write_snapshots(struct long_reply *reply, struct json *json)
{
    struct pending_read *pending = CONTAINER_OF(reply, struct pending_read, reply);
    size_t enough = json->out->size + SOURCE_PIECE_BYTES;
    if (!pending->has_begun) {
        pending->has_begun = true;
        write_read_echo(json, pending);
        JSON_KEY(json, "data");
        if (pending->is_bulk)
            json_open(json, '{');
    }
    while (pending->rendered < pending->documents.count) {
        struct wanted *wanted = &pending->documents.items[pending->rendered];
        if (json->out->size >= enough)
            return true;
        if (pending->is_bulk && !pending->rendering.started)
            json_key_bytes(json, document_key_id(wanted->topic->key));
        if (render_snapshot(&pending->rendering, &wanted->snapshot, json))
            return true;
        snapshot_free(&wanted->snapshot);
        rendering_free(&pending->rendering);
        pending->rendered++;
    }
    if (pending->is_bulk)
        json_close(json, '}');
    return false;
}

static void free_reply(struct long_reply *reply)
{
    free_read(CONTAINER_OF(reply, struct pending_read, reply));
}

static void update_subscription(const struct pending_read *pending, const struct wanted *wanted)
{
    struct subscription *existing = subscription_find(pending->connection, wanted->topic->key);
    bool is_asked_for = existing && existing->is_asked_for;
    if (pending->verb == 'u' && is_asked_for) {
        existing->is_asked_for = false;
        subscription_release(existing);
    } else if (pending->verb == 's' && !is_asked_for) {
        subscription_hold(pending->connection, wanted->topic)->is_asked_for = true;
    }
}

static void on_done(struct node_read *read, const struct error *error)
{
    struct pending_read *pending = CONTAINER_OF(read, struct pending_read, read);
    struct connection *connection = pending->connection;
    unlink_read(pending);
    if (error)
        connection_close(connection, WEBSOCKET_TRY_AGAIN_LATER, error->message);
    if (client_is_ending(connection->client)) {
        free_read(pending);
        return;
    }

    VECTOR_EACH (wanted, pending->documents) {
        if (is_too_old(pending, wanted)) {
            refuse_too_old(pending, wanted);
            continue;
        }
        send_catch_up(connection, wanted->topic->key, wanted->from_version,
                      wanted->snapshot.version);
        update_subscription(pending, wanted);
    }
    if (pending->with_snapshots) {
        pending->reply = (struct long_reply){.write = write_snapshots, .free = free_reply};
        reply_long(connection, &pending->reply);
    } else if (pending->is_bulk || !is_too_old(pending, pending->documents.items)) {
        struct message reply = reply_begin(connection);
        write_read_echo(&reply.json, pending);
        reply_end(connection, &reply);
    }
    VECTOR_EACH (wanted, pending->documents)
        if (wants_locks(pending) && !is_too_old(pending, wanted))
            subscription_send_locks(connection, wanted->topic->key, &wanted->snapshot);
    if (!pending->with_snapshots)
        free_read(pending);
}

static bool add_document(struct pending_read *pending, const value *message, const value *id,
                         const value *version, struct error *error)
{
    struct wanted wanted = {.from_version = CURRENT_VERSION};
    struct bytes key;
    if (!read_document_key(pending->connection, message, id, RIGHT_VIEW, &key, error) ||
        !read_optional_count(version, "v", &wanted.from_version, error))
        return false;
    wanted.topic = topic_hold(node_topics(pending->connection->node), key);
    VECTOR_PUSH(pending->documents, wanted);
    return true;
}

static bool add_bulk(struct pending_read *pending, const value *message, const value *bulk,
                     struct error *error)
{
    bool by_version = value_is(bulk, MSGPACK_OBJECT_MAP);
    if (!by_version && !value_is(bulk, MSGPACK_OBJECT_ARRAY))
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "b must list ids, or map them to versions");
    size_t count = by_version ? bulk->via.map.size : bulk->via.array.size;
    if (count > BULK_MAX_DOCUMENTS)
        return FAIL(error, ERR_LIMIT_EXCEEDED, "b names more than %d documents",
                    BULK_MAX_DOCUMENTS);
    for (size_t i = 0; i < count; i++) {
        const value *version = by_version ? &bulk->via.map.ptr[i].val : NULL;
        if (by_version && value_is_null(version))
            return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "a version in b must not be null");
        if (!add_document(pending, message,
                          by_version ? &bulk->via.map.ptr[i].key : &bulk->via.array.ptr[i], version,
                          error))
            return false;
    }
    return true;
}

static bool describe(struct pending_read *pending, const value *message, struct error *error)
{
    struct bytes action = value_bytes(value_get(message, "a"));
    const value *bulk = value_get(message, "b"), *version = value_get(message, "v");
    ASSERT(action.size); /* the message came here by its action */
    pending->verb = action.data[action.size - 1];
    pending->is_bulk = action.size > 1;
    pending->with_snapshots =
        pending->verb != 'u' &&
        (pending->is_bulk ? value_is(bulk, MSGPACK_OBJECT_ARRAY) : value_is_null(version));
    pending->collection = bytes_clone(value_bytes(value_get(message, "c")));
    return pending->is_bulk
               ? add_bulk(pending, message, bulk, error)
               : add_document(pending, message, value_get(message, "d"), version, error);
}

/* Now, since requests are pipelined. */
static bool reserve_subscriptions(struct pending_read *pending, struct error *error)
{
    struct connection *connection = pending->connection;
    size_t count = 0;
    VECTOR_EACH (wanted, pending->documents)
        count += pending->verb == 's' && !subscription_find(connection, wanted->topic->key);
    if (!account_check_subscriptions(connection->client, count, error))
        return false;
    connection->client->account->subscription_count += pending->reserved_subscriptions = count;
    return true;
}

bool handle_read(struct connection *connection, const value *message, struct error *error)
{
    struct pending_read *pending = NEW(struct pending_read);
    pending->read = (struct node_read){.look = look, .on_done = on_done};
    pending->connection = connection;
    pending->rendering.client = connection->client;
    if (!describe(pending, message, error) || !reserve_subscriptions(pending, error)) {
        free_read(pending);
        return false;
    }
    DL_APPEND(connection->reads, pending);
    connection->pending_count++;
    node_read_start(connection->node, &pending->read);
    return true;
}

/* Fetch, subscribe and unsubscribe, of one document or in bulk. */
#include "front/websocket/messages.h"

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
    struct buffer reply; /* its members, but for the snapshots */
    VECTOR(struct wanted) documents;
    struct pending_read *prev, *next;

    /* With snapshots, it goes on as the source of its reply. */
    struct source source;
    struct json json;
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
    buffer_free(&pending->reply);
    free(pending);
}

static void unlink_read(struct pending_read *pending)
{
    DL_DELETE(pending->connection->reads, pending);
    pending->connection->pending_count--;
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
    VECTOR_EACH (wanted, pending->documents)
        if (pending->verb != 'u')
            snapshot_take(&wanted->snapshot, state, wanted->topic->key, pending->with_snapshots,
                          wants_locks(pending));
}

/* Each piece is a fragment of the one message. */
static bool produce_snapshots(struct source *source, struct buffer *out)
{
    struct pending_read *pending = CONTAINER_OF(source, struct pending_read, source);
    struct json *json = &pending->json;
    size_t start = websocket_begin_frame(out);
    bool is_first = !json->out;
    json->out = out;
    if (is_first) {
        json_open(json, '{');
        json_raw(json, buffer_bytes(&pending->reply));
        JSON_KEY(json, "data");
        if (pending->is_bulk)
            json_open(json, '{');
    }
    while (pending->rendered < pending->documents.count && out->size - start < SOURCE_PIECE_BYTES) {
        struct wanted *wanted = &pending->documents.items[pending->rendered];
        if (pending->is_bulk && !pending->rendering.started)
            json_key_bytes(json, document_key_id(wanted->topic->key));
        if (render_snapshot(&pending->rendering, &wanted->snapshot, json))
            continue;
        snapshot_free(&wanted->snapshot);
        pending->rendering = (struct rendering){0};
        pending->rendered++;
    }
    bool is_last = pending->rendered == pending->documents.count;
    for (int open = is_last ? 1 + pending->is_bulk : 0; open; open--)
        json_close(json, '}');
    websocket_end_frame(out, start, is_first ? WSLAY_TEXT_FRAME : WSLAY_CONTINUATION_FRAME,
                        is_last);
    return !is_last;
}

static void free_source(struct source *source)
{
    free_read(CONTAINER_OF(source, struct pending_read, source));
}

static void update_subscription(const struct pending_read *pending, const struct wanted *wanted)
{
    struct subscription *existing = subscription_find(pending->connection, wanted->topic->key);
    if (pending->verb == 'u' && existing)
        subscription_end(existing);
    else if (pending->verb == 's')
        subscription_start(pending->connection, wanted->topic);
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
        send_catch_up(connection, wanted->topic->key, wanted->from_version,
                      wanted->snapshot.version);
        update_subscription(pending, wanted);
    }
    if (pending->with_snapshots) {
        pending->source = (struct source){.produce = produce_snapshots, .free = free_source};
        outbox_add_source(&connection->client->outbox, &pending->source);
    } else {
        struct message reply = reply_begin(connection);
        json_raw(&reply.json, buffer_bytes(&pending->reply));
        reply_end(connection, &reply);
    }
    VECTOR_EACH (wanted, pending->documents)
        if (wants_locks(pending))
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
    struct json json = {.out = &pending->reply};
    struct bytes action = value_bytes(value_get(message, "a"));
    const value *bulk = value_get(message, "b"), *version = value_get(message, "v");
    ASSERT(action.size); /* the message came here by its action */
    pending->verb = action.data[action.size - 1];
    pending->is_bulk = action.size > 1;
    pending->with_snapshots =
        pending->verb != 'u' &&
        (pending->is_bulk ? value_is(bulk, MSGPACK_OBJECT_ARRAY) : value_is_null(version));
    if (!pending->is_bulk) {
        if (!add_document(pending, message, value_get(message, "d"), version, error))
            return false;
        write_address(&json, action, pending->documents.items[0].topic->key);
        return true;
    }
    if (!add_bulk(pending, message, bulk, error))
        return false;
    JSON_STRING(&json, "a", action);
    JSON_STRING(&json, "c", value_bytes(value_get(message, "c")));
    if (!pending->with_snapshots) {
        JSON_KEY(&json, "b");
        json_value(&json, bulk);
    }
    return true;
}

bool handle_read(struct connection *connection, const value *message, struct error *error)
{
    struct pending_read *pending = NEW(struct pending_read);
    pending->read = (struct node_read){.look = look, .on_done = on_done};
    pending->connection = connection;
    if (!describe(pending, message, error)) {
        free_read(pending);
        return false;
    }
    DL_APPEND(connection->reads, pending);
    connection->pending_count++;
    node_read_start(connection->node, &pending->read);
    return true;
}

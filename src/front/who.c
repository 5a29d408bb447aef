#include "front/who.h"

#include "state/document.h"

struct bytes channel_collection(struct bytes channel)
{
    struct bytes rest = channel, collection = bytes_split(&rest, '.');
    return collection.size < channel.size ? collection : NO_BYTES;
}

static value unpack(struct arena *arena, struct bytes payload)
{
    value unpacked;
    bool valid = value_unpack_next(arena, &payload, &unpacked);
    ASSERT(valid);
    return unpacked;
}

void render_presence(struct json *json, struct arena *arena, const struct slot *slot)
{
    JSON_KEY(json, "p");
    if (!slot->shown.is_visible) {
        json_null(json);
        return;
    }
    value presence = unpack(arena, slot->shown.statement->payload);
    if (slot->document)
        selection_write(json, &presence, slot->shown.cursor);
    else
        json_value(json, &presence);
}

/* The channel may also be that of a document of another collection. */
static bool is_in_document(struct arena *arena, const struct slot *slot, struct bytes document_key)
{
    struct bytes collection = document_key_collection(document_key);
    if (!slot_is_live(slot))
        return false;
    if (slot->document)
        return bytes_equal(slot->document->key, document_key);
    if (!slot_is_subscriber(slot))
        return bytes_equal(channel_collection(slot->channel->key), collection);
    value packed = unpack(arena, slot->latest->payload);
    struct bytes readings = value_bytes(&packed);
    return readings.size && memchr(readings.data, (int)collection.size, readings.size);
}

static int compare_slots(const void *left, const void *right)
{
    const struct slot *a = *(const struct slot *const *)left;
    const struct slot *b = *(const struct slot *const *)right;
    int order = bytes_compare(a->latest->user, b->latest->user);
    order = order ? order : bytes_compare(a->latest->client, b->latest->client);
    return order ? order : bytes_compare(a->key, b->key);
}

/* Slots in the order of compare_slots, so that every node answers alike. */
struct attendance {
    VECTOR(const struct slot *) slots;
    size_t next;
    struct arena arena;
};

static const struct statement *upcoming(const struct attendance *list)
{
    return list->next < list->slots.count ? list->slots.items[list->next]->latest : NULL;
}

static void render_client(struct json *json, struct attendance *list)
{
    const struct statement *first = upcoming(list);
    json_open(json, '{');
    JSON_STRING(json, "id", first->client);
    JSON_OPEN(json, "presence", '[');
    for (const struct statement *said; (said = upcoming(list)) &&
                                       bytes_equal(said->user, first->user) &&
                                       bytes_equal(said->client, first->client);) {
        const struct slot *slot = list->slots.items[list->next++];
        if (!slot->shown.is_visible || !slot_is_current(slot) ||
            !bytes_equal(slot->shown.statement->user, said->user))
            continue;
        json_open(json, '{');
        JSON_STRING(json, "id", slot->key);
        render_presence(json, &list->arena, slot);
        json_close(json, '}');
        arena_clear(&list->arena);
    }
    json_close(json, ']');
    json_close(json, '}');
}

static void render_user(struct json *json, struct attendance *list)
{
    struct bytes user = upcoming(list)->user;
    json_open(json, '{');
    JSON_STRING(json, "user", user);
    JSON_OPEN(json, "clients", '[');
    while (upcoming(list) && bytes_equal(upcoming(list)->user, user))
        render_client(json, list);
    json_close(json, ']');
    json_close(json, '}');
}

static void render_users(struct json *json, struct node *node, struct bytes document_key)
{
    char name[CHANNEL_MAX_BYTES];
    memcpy(name, document_key.data, document_key.size);
    name[document_key_collection(document_key).size] = '.';
    const struct channel *channel = presence_channel(node, (struct bytes){name, document_key.size});

    struct attendance list = {0};
    arena_init(&list.arena);
    for (const struct slot *slot = channel ? channel->slots : NULL; slot; slot = slot->hh.next)
        if (is_in_document(&list.arena, slot, document_key))
            VECTOR_PUSH(list.slots, slot);
    if (list.slots.count)
        qsort(list.slots.items, list.slots.count, sizeof(const struct slot *), compare_slots);
    JSON_OPEN(json, "users", '[');
    while (upcoming(&list))
        render_user(json, &list);
    json_close(json, ']');
    VECTOR_FREE(list.slots);
    arena_free(&list.arena);
}

void holdings_take(struct holdings *holdings, struct state *state, struct bytes document_key)
{
    holdings_free(holdings);
    snapshot_take(&holdings->snapshot, state, document_key, false, true);
    const struct document *document = document_find(state, document_key);
    bool has_rows = document->type && type_of(document->type)->has_rows;
    VECTOR_EACH (lock, holdings->snapshot.locks) {
        size_t first = 0, count = 0;
        if (has_rows) {
            first = rope_row_at(&document->rope, lock->range.start);
            size_t end = rope_row_at(&document->rope, lock->range.end) + lock->holds_last_row;
            count = end - first;
        }
        VECTOR_PUSH(holdings->row_counts, count);
        for (size_t row = first; row < first + MIN(count, CONFLICT_MAX_ROWS); row++)
            VECTOR_PUSH(holdings->row_ids, rope_row_id(&document->rope, row));
    }
}

void holdings_free(struct holdings *holdings)
{
    snapshot_free(&holdings->snapshot);
    VECTOR_FREE(holdings->row_counts);
    VECTOR_FREE(holdings->row_ids);
}

void render_who(struct json *json, struct node *node, struct bytes document_key,
                const struct holdings *holdings)
{
    JSON_UINT(json, "v", holdings->snapshot.version);
    render_users(json, node, document_key);
    JSON_OPEN(json, "locks", '[');
    for (size_t i = 0, next_id = 0; i < holdings->snapshot.locks.count; i++) {
        json_open(json, '{');
        render_lock(json, &holdings->snapshot.locks.items[i]);
        render_lock_extent(json, &holdings->snapshot.locks.items[i]);
        JSON_UINT(json, "row_count", holdings->row_counts.items[i]);
        JSON_OPEN(json, "rows", '[');
        for (size_t row = 0; row < MIN(holdings->row_counts.items[i], CONFLICT_MAX_ROWS); row++)
            json_id(json, holdings->row_ids.items[next_id++]);
        json_close(json, ']');
        json_close(json, '}');
    }
    json_close(json, ']');
}

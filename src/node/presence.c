/* Channels and their slots: who may write one, and how long it lasts. */
#include "node/parts.h"

#define OWNER_MAX_IDS 256
#define CHANNEL_MAX_LIVE_BYTES (8 * MIB)
#define SLOT_OVERHEAD_BYTES 512

#define ENDED_KEPT_MS 60000
#define ENDED_MAX_COUNT 10000

struct statement *statement_clone(const struct statement *statement)
{
    struct statement *copy = allocate(sizeof *copy + statement->user.size + statement->client.size +
                                      statement->payload.size);
    char *place = (char *)(copy + 1);
    *copy = *statement;
    copy->references = 1;
    copy->user = bytes_place(&place, statement->user);
    copy->client = bytes_place(&place, statement->client);
    copy->payload = bytes_place(&place, statement->payload);
    return copy;
}

struct statement *statement_hold(struct statement *statement)
{
    statement->references++;
    return statement;
}

void statement_release(struct statement *statement)
{
    if (statement && !--statement->references)
        free(statement);
}

static struct channel *channel_find(struct node *node, struct bytes name)
{
    struct channel *channel;
    TABLE_FIND(node->presence.channels, name, channel);
    return channel;
}

const struct channel *presence_channel(struct node *node, struct bytes name)
{
    return channel_find(node, name);
}

void channel_free_if_unused(struct node *node, struct channel *channel)
{
    if (channel->slots || channel->watchers)
        return;
    watchers_dequeue(channel);
    TABLE_DELETE(hh, node->presence.channels, channel);
    bytes_free(channel->key);
    free(channel);
}

struct slot *slot_find(struct node *node, struct bytes channel_name, struct bytes key)
{
    struct channel *channel = channel_find(node, channel_name);
    struct slot *slot = NULL;
    if (channel)
        TABLE_FIND(channel->slots, key, slot);
    return slot;
}

static struct slot *slot_add(struct node *node, struct bytes channel_name, struct bytes key)
{
    struct channel *channel = channel_find(node, channel_name);
    if (!channel) {
        channel = NEW(struct channel);
        channel->key = bytes_clone(channel_name);
        TABLE_ADD(node->presence.channels, channel);
    }
    struct slot *slot = NEW(struct slot);
    slot->key = bytes_clone(key);
    slot->channel = channel;
    TABLE_ADD(channel->slots, slot);
    return slot;
}

static size_t live_bytes_of(const struct statement *statement)
{
    return statement && statement->payload.size ? statement->payload.size + SLOT_OVERHEAD_BYTES : 0;
}

static void set_owner(struct slot *slot, struct presence_owner *owner)
{
    if (slot->owner) {
        SLOTS_REMOVE(slot->owner->slots, slot, owner);
        slot->owner->id_count -= !slot_is_subscriber(slot);
    }
    slot->owner = owner;
    if (owner) {
        SLOTS_APPEND(owner->slots, slot, owner);
        owner->id_count += !slot_is_subscriber(slot);
    }
}

/* Takes over the caller's reference. */
static void set_latest(struct node *node, struct slot *slot, struct statement *statement)
{
    struct presence *presence = &node->presence;
    presence->ended_count -= slot->ending_prev != NULL;
    SLOTS_REMOVE(presence->ended, slot, ending);
    slot->channel->live_bytes -= live_bytes_of(slot->latest);
    slot->channel->live_bytes += live_bytes_of(statement);
    statement_release(slot->latest);
    slot->latest = statement;
    set_owner(slot, NULL);
    if (statement && !slot_is_live(slot)) {
        slot->ended_ms = node_now_ms(node);
        SLOTS_APPEND(presence->ended, slot, ending);
        presence->ended_count++;
        peers_note_end(node, slot);
    }
}

static void slot_free(struct node *node, struct slot *slot)
{
    struct channel *channel = slot->channel;
    peers_forget_slot(node, slot);
    witnesses_forget_slot(node, slot);
    cursors_detach(node, slot);
    set_latest(node, slot, NULL);
    TABLE_DELETE(hh, channel->slots, slot);
    bytes_free(slot->key);
    free(slot);
    channel_free_if_unused(node, channel);
}

struct slot *slot_write(struct node *node, const struct presence_update *update, uint64_t origin)
{
    struct slot *slot = slot_find(node, update->channel, update->id);
    if (!slot)
        slot = slot_add(node, update->channel, update->id);
    bool is_change = !slot->latest || slot_is_live(slot) != (update->statement.payload.size > 0);
    peers_file_slot(node, slot, origin);
    set_latest(node, slot, statement_clone(&update->statement));
    slot->pv = MAX(slot->pv, update->statement.pv);
    if (slot_is_subscriber(slot))
        return slot;
    if (is_change)
        witnesses_note_change(node, slot);
    cursors_attach(node, slot, update->document_key);
    cursors_note_statement(node, slot);
    return slot;
}

struct slot *slot_remember(struct node *node, const struct presence_update *id)
{
    struct slot *slot = slot_find(node, id->channel, id->id);
    if (slot) {
        set_latest(node, slot, statement_hold(slot->latest));
        return slot;
    }
    slot = slot_add(node, id->channel, id->id);
    set_latest(node, slot, statement_clone(&id->statement));
    cursors_attach(node, slot, id->document_key);
    cursors_note_statement(node, slot);
    return slot;
}

void slot_end(struct node *node, struct slot *slot)
{
    struct presence_update update = {slot->channel->key, slot->key,
                                     slot->document ? slot->document->key : NO_BYTES,
                                     *slot->latest};
    update.statement.payload = NO_BYTES;
    slot_write(node, &update, slot->origin);
}

/* The old socket of a client that has reconnected may still deliver, and so may an old tab. */
static bool is_overtaken(const struct slot *slot, const struct presence_owner *owner,
                         const struct statement *statement)
{
    bool is_live = slot && slot_is_live(slot);
    if (is_live && (slot->owner == owner || bytes_equal(slot->latest->client, statement->client)))
        return statement->pv < slot->latest->pv;
    return !statement->payload.size;
}

static bool has_room(struct node *node, const struct presence_owner *owner, const struct slot *slot,
                     const struct presence_update *update, struct error *error)
{
    const struct channel *channel = channel_find(node, update->channel);
    size_t before = slot ? live_bytes_of(slot->latest) : 0;
    size_t after = live_bytes_of(&update->statement);
    bool adds_id = after && update->id.data[0] && (!slot || slot->owner != owner);
    if (adds_id && owner->id_count >= OWNER_MAX_IDS)
        return FAIL(error, ERR_LIMIT_EXCEEDED, "a connection may hold %d presence ids",
                    OWNER_MAX_IDS);
    if (after > before && channel && channel->live_bytes + after - before > CHANNEL_MAX_LIVE_BYTES)
        return FAIL(error, ERR_LIMIT_EXCEEDED, "a channel may hold %zu MiB of presence",
                    CHANNEL_MAX_LIVE_BYTES / MIB);
    return true;
}

bool presence_submit(struct node *node, struct presence_owner *owner,
                     const struct presence_update *update, struct error *error)
{
    struct slot *slot = slot_find(node, update->channel, update->id);
    if (slot && slot_is_live(slot) && !bytes_equal(slot->latest->user, update->statement.user))
        return FAIL(error, ERR_FORBIDDEN, "the presence id belongs to another user");
    if (is_overtaken(slot, owner, &update->statement))
        return true;
    if (!has_room(node, owner, slot, update, error))
        return false;

    struct host *host = node->options.consensus.host;
    struct presence_update ranked = *update;
    ranked.statement.rank = slot && slot->owner == owner
                                ? slot->latest->rank
                                : MAX(host->wall_clock_ms(host), slot ? slot->latest->rank + 1 : 0);
    slot = slot_write(node, &ranked, node->options.consensus.id);
    if (slot_is_live(slot))
        set_owner(slot, owner);
    return true;
}

void presence_leave(struct node *node, struct presence_owner *owner)
{
    while (owner->slots)
        slot_end(node, owner->slots);
}

static void forget_oldest_ended(struct node *node)
{
    watchers_forget_slot(node->presence.ended);
    slot_free(node, node->presence.ended);
}

void presence_turn(struct node *node)
{
    if (!node->presence.channels)
        return;
    peers_turn(node);
    witnesses_turn(node);
    cursors_turn(node);
    watchers_turn(node);
    while (node->presence.ended_count > ENDED_MAX_COUNT)
        forget_oldest_ended(node);
}

void presence_tick(struct node *node)
{
    struct presence *presence = &node->presence;
    peers_tick(node);
    watchers_tick(node);
    while (presence->ended && node_now_ms(node) - presence->ended->ended_ms >= ENDED_KEPT_MS)
        forget_oldest_ended(node);
}

/* No watcher is left, so each channel goes with its last slot. */
void presence_close(struct node *node)
{
    struct presence *presence = &node->presence;
    VECTOR_EACH (peer, presence->peers)
        peer->unsent = NULL;
    while (presence->channels)
        slot_free(node, presence->channels->slots);
    VECTOR_FREE(presence->peers);
}

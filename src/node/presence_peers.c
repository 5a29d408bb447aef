/* Presence between nodes. Each tells the others of its own slots: all of them over a new link, and
 * then each change. What a peer does not repeat over a new link ends, and so does all that it had
 * if the link stays down. A cluster without presence sends nothing. */
#include "node/parts.h"

/* Leaves room on the link for heartbeats. Changes that wait meanwhile replace each other. */
#define MAX_BACKLOG_BYTES (512 * KIB)

/* Time for a link to come back, or for clients to move, before their cursors vanish. */
#define GRACE_MS 1000

#define MAX_COUNTER (1ULL << 62)

/* How a cursor travels, NaN included. */
union packed_cursor {
    struct selection cursor;
    uint64_t bits[2];
};

struct presence_peer *peers_find(struct node *node, uint64_t id)
{
    VECTOR_EACH (peer, node->presence.peers)
        if (peer->id == id)
            return peer;
    return NULL;
}

static struct presence_peer *find_or_add_peer(struct node *node, uint64_t id)
{
    if (!peers_find(node, id))
        VECTOR_PUSH(node->presence.peers,
                    (struct presence_peer){.id = id,
                                           .unsent = node->presence.own,
                                           .unmentioned = node->presence.mentions});
    return peers_find(node, id);
}

bool peers_have_room(struct node *node, const struct presence_peer *peer)
{
    struct network *network = node->options.consensus.network;
    return network->backlog(network, peer->id) < MAX_BACKLOG_BYTES;
}

struct buffer *peers_begin_slot_frame(struct node *node, uint64_t peer, enum frame_type type,
                                      const struct slot *slot, size_t field_count)
{
    struct bytes document_key = slot->document ? slot->document->key : NO_BYTES;
    const struct bytes texts[] = {slot->channel->key,
                                  slot->key,
                                  document_key_collection(document_key),
                                  document_key_id(document_key),
                                  slot->latest->user,
                                  slot->latest->client};
    struct buffer *out =
        frame_begin(node->options.consensus.network, peer, type, COUNT_OF(texts) + field_count);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        pack_binary(out, texts[i]);
    return out;
}

static void send_slot(struct node *node, uint64_t peer, const struct slot *slot,
                      struct bytes payload)
{
    struct network *network = node->options.consensus.network;
    const struct statement *said = slot->latest;
    /* As far as it has been moved here, since the peer's history may not reach back. */
    bool is_moved = slot->shown.statement == said && slot->shown.is_visible;
    union packed_cursor packed = {is_moved ? slot->shown.cursor : said->cursor};
    uint64_t version = is_moved ? slot->shown.version : said->version;
    const uint64_t numbers[] = {version,  said->pv,       said->rank,
                                slot->pv, packed.bits[0], packed.bits[1]};
    struct buffer *out =
        peers_begin_slot_frame(node, peer, FRAME_PRESENCE, slot, 1 + COUNT_OF(numbers));
    pack_binary(out, payload);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        pack_uint(out, numbers[i]);
    network->end(network, peer);
}

void peers_turn(struct node *node)
{
    VECTOR_EACH (peer, node->presence.peers) {
        witnesses_send(node, peer);
        if (peer->must_start_over && peers_have_room(node, peer)) {
            frame_send_numbers(node->options.consensus.network, peer->id, FRAME_PRESENCE_ANEW, NULL,
                               0);
            peer->must_start_over = false;
            peer->unsent = node->presence.own;
        }
        for (; peer->unsent && peers_have_room(node, peer);
             peer->unsent = peer->unsent->origin_next)
            send_slot(node, peer->id, peer->unsent, peer->unsent->latest->payload);
    }
}

static void unfile(struct node *node, struct slot *slot)
{
    struct presence_peer *origin = peers_find(node, slot->origin);
    VECTOR_EACH (peer, node->presence.peers)
        if (peer->unsent == slot)
            peer->unsent = slot->origin_next;
    if (slot->origin == node->options.consensus.id)
        SLOTS_REMOVE(node->presence.own, slot, origin);
    else if (origin)
        SLOTS_REMOVE(origin->slots, slot, origin);
}

/* This node stops speaking for the slot, so no peer may be left waiting to hear of its end. */
static void withdraw(struct node *node, const struct slot *slot)
{
    if (slot->origin != node->options.consensus.id)
        return;
    VECTOR_EACH (peer, node->presence.peers) {
        bool is_unsent = peer->unsent && peer->unsent->origin_serial <= slot->origin_serial;
        if (!is_unsent && !slot_is_live(slot))
            continue;
        if (peers_have_room(node, peer))
            send_slot(node, peer->id, slot, NO_BYTES);
        else
            peer->must_start_over = true;
    }
}

void peers_forget_slot(struct node *node, struct slot *slot)
{
    withdraw(node, slot);
    unfile(node, slot);
}

void peers_file_slot(struct node *node, struct slot *slot, uint64_t origin)
{
    bool is_own = origin == node->options.consensus.id;
    if (!is_own)
        withdraw(node, slot);
    unfile(node, slot);
    slot->origin = origin;
    if (!is_own) {
        struct presence_peer *peer = find_or_add_peer(node, origin);
        slot->origin_serial = peer->round;
        SLOTS_APPEND(peer->slots, slot, origin);
        return;
    }
    slot->origin_serial = ++node->presence.serial;
    SLOTS_APPEND(node->presence.own, slot, origin);
    VECTOR_EACH (peer, node->presence.peers)
        if (!peer->unsent)
            peer->unsent = slot;
}

static void begin_round(struct node *node, struct presence_peer *peer)
{
    peer->round++;
    if (!peer->sweep_ms)
        peer->sweep_ms = node_now_ms(node) + GRACE_MS;
}

void presence_link_up(struct node *node, uint64_t id)
{
    struct presence_peer *peer = find_or_add_peer(node, id);
    peer->unsent = node->presence.own;
    peer->must_start_over = false;
    begin_round(node, peer);
    witnesses_link_up(node, peer);
}

/* Between users the first to come keeps an id, and between one user's connections the last. */
static bool prevails(const struct statement *said, uint64_t origin, const struct slot *slot)
{
    if (!slot || slot->origin == origin)
        return true;
    const struct statement *held = slot->latest;
    bool is_later = said->rank == held->rank ? origin > slot->origin : said->rank > held->rank;
    if (!slot_is_live(slot))
        return said->payload.size;
    return bytes_equal(said->user, held->user) ? is_later : said->payload.size && !is_later;
}

/* A client's own count shows that this is from its old socket, whatever the nodes' clocks say. */
static bool is_from_earlier_connection(const struct statement *said, const struct slot *slot)
{
    return slot && slot->owner && said->pv < slot->latest->pv &&
           bytes_equal(said->client, slot->latest->client) &&
           bytes_equal(said->user, slot->latest->user);
}

/* Reads what peers_begin_slot_frame packs. False if it makes no sense. */
static bool read_id(struct node *node, struct fields *fields, struct presence_update *update)
{
    struct bytes collection, document_id;
    struct bytes *texts[] = {
        &update->channel,         &update->id, &collection, &document_id, &update->statement.user,
        &update->statement.client};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = fields_bytes(fields);
    struct error error;
    return update->channel.size && update->id.size &&
           (!collection.size || document_key_make(&node->scratch, collection, document_id,
                                                  &update->document_key, &error));
}

static bool is_payload(struct node *node, struct bytes payload)
{
    value presence;
    return !payload.size || value_unpack_next(&node->scratch, &payload, &presence);
}

static uint64_t read_counter(struct fields *fields)
{
    uint64_t counter = fields_uint(fields);
    fields->failed |= counter > MAX_COUNTER;
    return counter;
}

static bool receive_slot(struct node *node, struct presence_peer *peer, struct fields *fields)
{
    const uint64_t id = peer->id;
    struct presence_update update = {0};
    struct statement *said = &update.statement;
    bool makes_sense = read_id(node, fields, &update);
    said->payload = fields_bytes(fields);
    said->version = read_counter(fields);
    said->pv = read_counter(fields);
    said->rank = read_counter(fields);
    uint64_t pv = read_counter(fields);
    union packed_cursor packed;
    for (size_t i = 0; i < COUNT_OF(packed.bits); i++)
        packed.bits[i] = fields_uint(fields);
    said->cursor = packed.cursor;
    if (fields->failed || !makes_sense || !is_payload(node, said->payload))
        return !fields->failed;

    struct slot *slot = slot_find(node, update.channel, update.id);
    if (slot && slot_is_live(slot) && slot->origin != id)
        slot->is_contested = true;
    if (is_from_earlier_connection(said, slot)) /* so that all nodes can go by rank alone */
        slot->latest->rank = MAX(slot->latest->rank, said->rank + 1);
    if (!prevails(said, id, slot)) {
        if (slot && slot->owner) /* the peer may not know that it has lost */
            peers_file_slot(node, slot, slot->origin);
        return true;
    }
    if (peer->sweep_ms && slot && slot->origin == id && slot->origin_serial < peer->round)
        peer->sweep_ms = node_now_ms(node) + GRACE_MS; /* it is still repeating itself */
    slot = slot_write(node, &update, id);
    slot->pv = MAX(slot->pv, pv);
    return true;
}

void peers_note_end(struct node *node, struct slot *slot)
{
    struct network *network = node->options.consensus.network;
    VECTOR_EACH (peer, node->presence.peers) {
        if (!slot->is_contested || !peers_have_room(node, peer))
            continue;
        struct buffer *out = frame_begin(network, peer->id, FRAME_PRESENCE_ASK, 2);
        pack_binary(out, slot->channel->key);
        pack_binary(out, slot->key);
        network->end(network, peer->id);
    }
    slot->is_contested = false;
}

static bool receive_ask(struct node *node, struct fields *fields)
{
    struct bytes channel = fields_bytes(fields), key = fields_bytes(fields);
    struct slot *slot = channel.size && key.size ? slot_find(node, channel, key) : NULL;
    if (slot && slot->owner)
        peers_file_slot(node, slot, slot->origin);
    return !fields->failed;
}

static bool receive_mention(struct node *node, struct presence_peer *peer, struct fields *fields)
{
    struct presence_update id = {.statement.is_hearsay = true};
    bool makes_sense = read_id(node, fields, &id);
    uint64_t serial = fields_uint(fields);
    bool is_first_hand = fields_small(fields, 1);
    if (fields->failed)
        return false;
    peer->serial_to_confirm = MAX(peer->serial_to_confirm, serial);
    if (makes_sense && id.id.data[0])
        witnesses_hear(node, &id, is_first_hand);
    return true;
}

static bool receive_confirmation(struct presence_peer *peer, struct fields *fields)
{
    uint64_t serial = fields_uint(fields);
    if (!fields->failed)
        peer->confirmed_serial = serial;
    return !fields->failed;
}

bool presence_receive(struct node *node, uint64_t id, enum frame_type type, struct fields *fields)
{
    struct presence_peer *peer = find_or_add_peer(node, id);
    if (type == FRAME_PRESENCE)
        return receive_slot(node, peer, fields);
    if (type == FRAME_PRESENCE_ASK)
        return receive_ask(node, fields);
    if (type == FRAME_PRESENCE_MENTION)
        return receive_mention(node, peer, fields);
    if (type == FRAME_PRESENCE_CONFIRM)
        return receive_confirmation(peer, fields);
    begin_round(node, peer);
    return true;
}

static void sweep(struct node *node, struct presence_peer *peer)
{
    peer->sweep_ms = 0;
    for (struct slot *slot; (slot = peer->slots) && slot->origin_serial < peer->round;) {
        if (slot_is_live(slot))
            slot_end(node, slot);
        SLOTS_REMOVE(peer->slots, slot, origin);
    }
}

void peers_tick(struct node *node)
{
    struct network *network = node->options.consensus.network;
    for (size_t i = node->presence.peers.count; i-- > 0;) {
        struct presence_peer *peer = &node->presence.peers.items[i];
        bool is_down = network->backlog(network, peer->id) == SIZE_MAX;
        if (is_down)
            begin_round(node, peer);
        if (peer->sweep_ms && node_now_ms(node) >= peer->sweep_ms)
            sweep(node, peer);
        if (is_down && !peer->slots)
            VECTOR_REMOVE(node->presence.peers, i, 1);
    }
}

/* Which ids there are, or have lately been. A client keeps showing an id until a node tells it of
 * its end, and does not say what it shows when it moves to another node. So every node has to learn
 * of every id that a client may have seen, even if the node that spoke for it is gone.
 *
 * Each node mentions an id to its peers when it begins or ends there, and all ids over a new link.
 * Its clients see an id only once a majority has confirmed the mention. A node that lacks a
 * mentioned id takes it to have ended, until it hears more from the node that speaks for it. */
#include "node/parts.h"

/* An end that is more recent than this is the one that is being mentioned. */
#define SAME_END_MS 1000

void witnesses_forget_slot(struct node *node, struct slot *slot)
{
    struct presence *presence = &node->presence;
    VECTOR_EACH (peer, presence->peers)
        if (peer->unmentioned == slot)
            peer->unmentioned = slot->mention_next;
    SLOTS_REMOVE(presence->mentions, slot, mention);
    SLOTS_REMOVE(presence->unwitnessed, slot, unwitnessed);
}

static void mention_to_all(struct node *node, struct slot *slot, bool is_first_hand)
{
    struct presence *presence = &node->presence;
    witnesses_forget_slot(node, slot);
    slot->mention_serial = ++presence->serial;
    slot->is_first_hand = is_first_hand;
    SLOTS_APPEND(presence->mentions, slot, mention);
    VECTOR_EACH (peer, presence->peers)
        if (!peer->unmentioned)
            peer->unmentioned = slot;
}

void witnesses_note_change(struct node *node, struct slot *slot)
{
    mention_to_all(node, slot, true);
    if (slot_is_live(slot))
        SLOTS_APPEND(node->presence.unwitnessed, slot, unwitnessed);
}

void witnesses_link_up(struct node *node, struct presence_peer *peer)
{
    peer->unmentioned = node->presence.mentions;
    peer->confirmed_serial = peer->serial_to_confirm = 0;
}

static void send_mention(struct node *node, uint64_t peer, const struct slot *slot)
{
    struct buffer *out = peers_begin_slot_frame(node, peer, FRAME_PRESENCE_MENTION, slot, 2);
    pack_uint(out, slot->mention_serial);
    pack_uint(out, slot->is_first_hand);
    node->options.consensus.network->end(node->options.consensus.network, peer);
}

void witnesses_send(struct node *node, struct presence_peer *peer)
{
    if (peer->serial_to_confirm && peers_have_room(node, peer)) {
        FRAME_SEND(node->options.consensus.network, peer->id, FRAME_PRESENCE_CONFIRM,
                   peer->serial_to_confirm);
        peer->serial_to_confirm = 0;
    }
    for (; peer->unmentioned && peers_have_room(node, peer);
         peer->unmentioned = peer->unmentioned->mention_next)
        send_mention(node, peer->id, peer->unmentioned);
}

/* What is first hand is passed on, since its sender may not reach everybody. What is second hand
 * only goes over new links, or nodes that have to forget ids would remind each other for ever. */
void witnesses_hear(struct node *node, const struct presence_update *id, bool is_first_hand)
{
    struct slot *slot = slot_find(node, id->channel, id->id);
    if (slot &&
        (slot_is_live(slot) || !is_first_hand || node_now_ms(node) - slot->ended_ms < SAME_END_MS))
        return;
    slot = slot_remember(node, id);
    if (is_first_hand)
        mention_to_all(node, slot, false);
    else
        DL_PREPEND2(node->presence.mentions, slot, mention_prev, mention_next);
}

static bool is_witnessed(struct node *node, const struct slot *slot)
{
    const struct members *members = consensus_members(node->consensus);
    size_t count = 0;
    VECTOR_EACH (member, *members) {
        const struct presence_peer *peer = peers_find(node, member->id);
        count += member->votes && (member->id == node->options.consensus.id ||
                                   (peer && peer->confirmed_serial >= slot->mention_serial));
    }
    return count > members_count_voters(members) / 2;
}

void witnesses_turn(struct node *node)
{
    struct presence *presence = &node->presence;
    for (struct slot *slot; (slot = presence->unwitnessed) && is_witnessed(node, slot);) {
        SLOTS_REMOVE(presence->unwitnessed, slot, unwitnessed);
        if (slot->shown.is_visible)
            watchers_note_shown(node, slot);
    }
}

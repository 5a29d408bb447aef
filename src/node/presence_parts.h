/* presence_parts: the insides of presence, shared by its files and the node. */
#pragma once

#include "node/presence.h"

#define SLOTS_APPEND(list, slot, by) DL_APPEND2(list, slot, by##_prev, by##_next)

/* Does nothing unless the slot is in the list. */
#define SLOTS_REMOVE(list, slot, by)                      \
    do {                                                  \
        if ((slot)->by##_prev)                            \
            DL_DELETE2(list, slot, by##_prev, by##_next); \
        (slot)->by##_prev = (slot)->by##_next = NULL;     \
    } while (0)

struct presence_peer {
    uint64_t id;
    struct slot *unsent; /* the first of our own that it lacks */
    bool must_start_over;

    struct slot *slots; /* its own, those of earlier rounds first */
    uint64_t round;     /* a new one begins whenever it starts to tell us everything */
    uint64_t sweep_ms;  /* when what it has not repeated ends, or 0 */

    struct slot *unmentioned;   /* the first that it has yet to be told of */
    uint64_t confirmed_serial;  /* it has had our mentions up to this one */
    uint64_t serial_to_confirm; /* of its last mention, or 0 once that is confirmed */
};

struct presence {
    struct channel *channels;
    struct channel *due, *postponed; /* have watchers to serve in this turn; after the next tick */
    struct followed *documents;
    struct slot *own;         /* by last change */
    struct slot *ended;       /* oldest first */
    struct slot *lagging;     /* have cursors to move over edits that have passed */
    struct slot *mentions;    /* all but the subscribers, by `mention_serial` */
    struct slot *unwitnessed; /* live, but no majority is known to have heard of them */
    size_t ended_count;
    uint64_t serial;
    VECTOR(struct presence_peer) peers;
};

/* presence.c */
void presence_turn(struct node *node);
void presence_tick(struct node *node);
void presence_close(struct node *node);

struct statement *statement_clone(const struct statement *statement);
struct statement *statement_hold(struct statement *statement);
void statement_release(struct statement *statement);

struct slot *slot_find(struct node *node, struct bytes channel, struct bytes key);

/* Puts the update in its slot, which `origin` then speaks for. */
struct slot *slot_write(struct node *node, const struct presence_update *update, uint64_t origin);
void slot_end(struct node *node, struct slot *slot);

/* Keeps an id that is not live here for as long as one that has just ended. */
struct slot *slot_remember(struct node *node, const struct presence_update *id);
void channel_free_if_unused(struct node *node, struct channel *channel);

/* presence_cursors.c */
void cursors_attach(struct node *node, struct slot *slot, struct bytes document_key);
void cursors_detach(struct node *node, struct slot *slot);
void cursors_note_statement(struct node *node, struct slot *slot);
void cursors_turn(struct node *node);

/* presence_watchers.c */
void watchers_note_shown(struct node *node, struct slot *slot);
void watchers_note_edit(struct node *node, struct channel *channel, const struct edit *edit);
void watchers_forget_slot(struct slot *slot);
void watchers_dequeue(struct channel *channel);
void watchers_turn(struct node *node);
void watchers_tick(struct node *node);

/* presence_peers.c */
bool presence_receive(struct node *node, uint64_t id, enum frame_type type, struct fields *fields);
void presence_link_up(struct node *node, uint64_t id);
struct presence_peer *peers_find(struct node *node, uint64_t id);
bool peers_have_room(struct node *node, const struct presence_peer *peer);

/* Packs which slot it is and whose. The caller adds `field_count` fields, and ends the frame. */
struct buffer *peers_begin_slot_frame(struct node *node, uint64_t peer, enum frame_type type,
                                      const struct slot *slot, size_t field_count);
void peers_file_slot(struct node *node, struct slot *slot, uint64_t origin);
void peers_forget_slot(struct node *node, struct slot *slot);

/* The loser of a contest may never have heard of the winner, so its node is asked to speak again.
 */
void peers_note_end(struct node *node, struct slot *slot);

void peers_turn(struct node *node);
void peers_tick(struct node *node);

/* presence_witnesses.c */
void witnesses_note_change(struct node *node, struct slot *slot); /* it has begun or ended */
void witnesses_forget_slot(struct node *node, struct slot *slot);
void witnesses_link_up(struct node *node, struct presence_peer *peer);
void witnesses_send(struct node *node, struct presence_peer *peer);
void witnesses_hear(struct node *node, const struct presence_update *id, bool is_first_hand);
void witnesses_turn(struct node *node);

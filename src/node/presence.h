/* presence: who is where, across the cluster. None of it is in the log.
 *
 * Every node holds all of it. A channel has a slot for each presence id and for each subscriber.
 * The node of the client that last wrote a slot tells the other nodes. A slot that has ended stays
 * for a while, for the clients and peers that have yet to learn so. */
#pragma once

#include "node/node.h"
#include "ot/selection.h"

#define CHANNEL_MAX_BYTES DOCUMENT_KEY_MAX_BYTES
#define PRESENCE_ID_MAX_BYTES 256
#define PRESENCE_MAX_BYTES (8 * KIB)

/* How many ways a front end may have to encode one presence. */
#define PRESENCE_ENCODINGS 4

/* One thing that a client has said. Counted, and once a slot has it, only its rank changes. */
struct statement {
    size_t references;
    struct bytes user, client;
    struct bytes payload;    /* packed; empty for null */
    uint64_t version;        /* of the document */
    struct selection cursor; /* at that version; it overrides the numbers in the payload */
    uint64_t pv;             /* as the client counts */
    uint64_t rank;           /* when its connection took the slot */
    bool is_hearsay;         /* a null that stands in for whatever it has said to other nodes */
};

/* A statement as it stands at a version of its document. */
struct sighting {
    struct statement *statement;
    uint64_t version;
    struct selection cursor;
    bool is_visible;
};

/* A document that has cursors. */
struct followed {
    UT_hash_handle hh;
    struct bytes key; /* the topic's */
    uint64_t serial;  /* never used again, unlike its address */
    struct node *node;
    struct topic *topic;
    struct subscriber subscriber;
    struct node_read read;
    bool is_known;    /* otherwise the read is under way */
    uint64_t version; /* that this node's subscribers have been brought to */
    enum document_type type;
    struct slot *slots;
};

/* Front ends only read this, but for the encodings. */
struct slot {
    UT_hash_handle hh;
    struct bytes key; /* a presence id; for a subscriber, its user and client, each after a zero */
    struct channel *channel;
    struct followed *document; /* NULL for plain presence */
    struct statement *latest;
    uint64_t pv; /* for receivers, who drop a lower one, although a new client counts from 0 */

    /* A node that runs behind shows `coming` once it has its version. If it always waited for the
     * latest, it would never show a fast typist. */
    struct sighting shown, coming;
    uint64_t shown_serial;                      /* 0 until it has been shown */
    struct shared *encoded[PRESENCE_ENCODINGS]; /* of `shown`; released when that changes */
    uint64_t encoded_pv;

    uint64_t origin;              /* the node that speaks for it; 0 if it was only mentioned */
    uint64_t origin_serial;       /* here, its place among our own; else the peer's round */
    struct presence_owner *owner; /* while it is live, and its client is on this node */
    bool is_contested;            /* two nodes have spoken for it at once */
    bool is_first_hand;           /* when it was last to be mentioned, it had begun or ended here */
    uint64_t mention_serial;
    uint64_t ended_ms;
    struct slot *showing_prev, *showing_next;
    struct slot *document_prev, *document_next;
    struct slot *origin_prev, *origin_next;
    struct slot *owner_prev, *owner_next;
    struct slot *ending_prev, *ending_next;
    struct slot *lag_prev, *lag_next;
    struct slot *mention_prev, *mention_next;
    struct slot *unwitnessed_prev, *unwitnessed_next;
};

static inline bool slot_is_subscriber(const struct slot *slot)
{
    return slot->key.data[0] == '\0';
}

static inline bool slot_is_live(const struct slot *slot)
{
    return slot->latest && slot->latest->payload.size;
}

void slot_drop_encodings(struct slot *slot);

/* Whether `shown` is at the version that this node's clients have. */
bool slot_is_current(const struct slot *slot);

/* A connection, as the holder of slots. All zeros at first. */
struct presence_owner {
    struct slot *slots;
    size_t id_count; /* not counting subscriptions */
};

/* A subscription. Its owner sets the first two fields. */
struct watcher {
    /* Passes on `slot->shown`, or returns false to be asked again later, which it cannot if
     * `is_urgent`. It must not call the functions below. */
    bool (*offer)(struct watcher *watcher, struct slot *slot, bool is_urgent);
    bool is_returning; /* its client has had an earlier connection, to any node */

    struct channel *channel;
    struct statement *identity;
    uint64_t seen_serial, joined_serial, next_repeat_ms;
    bool has_asked, wants_repeat, is_repeating;
    struct watcher *prev, *next;
};

struct channel {
    UT_hash_handle hh;
    struct bytes key;
    struct slot *slots, *by_showing;
    size_t live_bytes;
    uint64_t shown_serial;

    struct watcher *watchers;
    size_t watcher_count, unserved_count;
    uint64_t next_flush_ms, last_edit_serial;
    struct channel **queue; /* that it waits in, or NULL */
    struct channel *prev, *next;
};

/* NULL if nobody is or has lately been there. Borrowed until the next call to the node. */
const struct channel *presence_channel(struct node *node, struct bytes name);

/* What a client says about a presence id. It borrows everything. */
struct presence_update {
    struct bytes channel, id;
    struct bytes document_key; /* empty for plain presence */
    struct statement statement;
};

/* Also succeeds, and changes nothing, if the update has been overtaken. */
bool presence_submit(struct node *node, struct presence_owner *owner,
                     const struct presence_update *update, struct error *error);

/* `who` has the user, the client, and a payload that is not empty, which stays in its slot. */
bool presence_watch(struct node *node, struct presence_owner *owner, struct watcher *watcher,
                    struct bytes channel, const struct statement *who, struct error *error);

/* Also ends what the owner has in that channel. */
void presence_unwatch(struct node *node, struct presence_owner *owner, struct watcher *watcher);

/* The watcher's client could not use something. It is offered everything again, before long. */
void presence_repeat(struct node *node, struct watcher *watcher);

/* Ends all that the owner has. It joins and leaves no topic. */
void presence_leave(struct node *node, struct presence_owner *owner);

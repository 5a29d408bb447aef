/* presence: a connection's part in presence, shared by the files that handle it. */
#pragma once

#include "front/websocket/messages.h"
#include "front/who.h"

struct channel_subscription {
    UT_hash_handle hh;
    struct bytes key; /* the channel's */
    struct watcher watcher;
    struct connection *connection;
    bool may_see_plain;
    uint64_t judged_document; /* the serial of the last document that a cursor was in */
    bool may_see_document;
    bool awaits_document; /* which the client is likely to subscribe to next */
    uint64_t held_since_ms;
};

struct connection_presence {
    struct presence_owner owner;
    struct channel_subscription *subscriptions;
    struct bytes last_left; /* the channel of the last `pu` */
    uint64_t last_left_sequence;
    struct pending_who *questions;
};

/* Makes it if need be. */
struct connection_presence *presence_of(struct connection *connection);

/* presence_channels.c. Whether the user may subscribe: the name has no dot, or can be read as that
 * of a document that the user may view. Packs into `readings` which ways it can, for the
 * subscriber's slot. */
bool channel_admits(struct connection *connection, struct bytes channel, struct buffer *readings,
                    struct error *error);

/* Plain presence belongs to the document whose collection ends at the first dot. */
bool channel_admits_plain(struct connection *connection, struct bytes channel, struct error *error);

/* presence_offers.c: the `offer` of a subscription's watcher. */
bool offer_presence(struct watcher *watcher, struct slot *slot, bool is_urgent);

/* presence_who.c */
action_handler handle_who;
void who_cancel(struct connection *connection);

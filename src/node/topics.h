/* topics: who on this node wants to hear about a document, a collection or a session. */
#pragma once

#include "base/shared.h"
#include "state/keys.h"
#include "state/row_changes.h"
#include "state/snapshot.h"

enum news_kind {
    NEWS_EDIT,
    NEWS_LOCK,
    NEWS_MODE,
    NEWS_TITLE,
    NEWS_RIGHTS_ENDED,
    NEWS_SESSION_ENDED,
    NEWS_ANNOUNCEMENT,
    NEWS_GAP /* the node skipped ahead; what happened meanwhile is not coming */
};

struct news {
    enum news_kind kind;
    struct edit *edit;
    struct row_changes *rows; /* owned; with an op on rows, while anyone wants them */
    struct bytes text; /* owned; a title, an announcement, or the account whose rights ended */
    struct bytes document_key; /* owned; only on a collection's topic */
    uint64_t version; /* of the document, for a lock or a mode; an announcement's log index */
    bool is_strict;
    struct lock_view lock;
    enum lock_event event; /* also says why a session ended */
    /* The first subscriber that encodes the news leaves that here for the others. */
    struct shared *encoded[2 * FORMAT_COUNT]; /* in each format, the news and its rows */
};

/* From `hear`, it may leave this topic, unless the news is a gap, and join or leave no other. */
struct subscriber {
    void (*hear)(struct subscriber *subscriber, struct news *news);
    struct subscriber *prev, *next;
};

struct topic {
    UT_hash_handle hh;
    struct bytes key;
    struct topics *owner;
    size_t references;
    struct subscriber *subscribers;
};

struct topics {
    struct topic *table;
    size_t row_watchers; /* clients that want to hear which rows change */
};

/* No other topic has this key. */
#define RIGHTS_TOPIC BYTES("\0")

#define SESSION_TOPIC_BYTES 9

/* A document's topic has the document's key. This makes a session's, in `storage`. */
struct bytes topic_key_of_session(uint64_t id, char storage[SESSION_TOPIC_BYTES]);

/* A collection's topic has the edits of all its documents. Its key is what theirs start with. */
static inline struct bytes topic_key_of_collection(struct bytes document_key)
{
    return (struct bytes){document_key.data, document_key_collection(document_key).size + 1};
}

/* News is kept only for topics that somebody holds when it happens, so hold the topic before the
 * read that a subscription starts from. */
struct topic *topic_hold(struct topics *topics, struct bytes key);
struct topic *topic_hold_if_wanted(struct topics *topics, struct bytes key);
void topic_release(struct topic *topic);

void topic_join(struct topic *topic, struct subscriber *subscriber);
void topic_leave(struct topic *topic, struct subscriber *subscriber);
void topic_publish(struct topic *topic, struct news *news);
void news_free(struct news *news);

/* reader: follows the feed for one stream, page or webhook.
 *
 * Catching up and keeping up are the same: it reads on from its position in short steps, while its
 * client has room. So a slow one holds a position and one page, and nothing queues for it. */
#pragma once

#include "front/access.h"
#include "front/edit_wait.h"
#include "front/feed/events.h"

#define STREAM_PAGE_BYTES (64 * KIB)

/* What a client asks for. All parts are borrowed. */
struct feed_query {
    struct bytes filter, consumer;
    struct feed_place after;
};

/* Reads the members `after` and `consumer`. */
bool feed_query_read(const value *holder, struct feed_query *out, struct error *error);

enum reader_stage {
    READER_STOPPED,
    READER_OPENING,
    READER_RUNNING,
    READER_BLOCKED, /* until its client has room, or what its page rests on has committed */
    READER_PARKED   /* at the end of the feed */
};

/* Its owner sets the first group of fields. The callbacks may stop it and free it. */
struct feed_reader {
    struct front *front;
    struct client *client;           /* or NULL */
    const struct identity *identity; /* NULL reads all */
    enum event_form form;
    size_t max_events, max_bytes; /* a page ends once it has either */
    uint64_t until;               /* if not 0, the one page reaches exactly that position */
    bool reports_end;             /* with a page, even if that has no news */
    void (*on_open)(struct feed_reader *reader, struct cursor start);
    /* Also comes without events, as a heartbeat. The page lasts only for the call. */
    void (*on_page)(struct feed_reader *reader, const struct feed_page *page);
    /* It has stopped. */
    void (*on_failure)(struct feed_reader *reader, const struct error *error);

    enum reader_stage stage;
    struct feed_query query; /* owns its parts */
    struct node_read read;
    struct error refusal;
    struct task task;
    struct edit_wait wait;
    struct feed_page page;
    uint64_t page_start, known_end;
    uint64_t unsettled_index, unsettled_term; /* the page rests on the state as of that entry */
    uint64_t rights_index, rights_term;       /* at which its token was last found unrevoked */
    uint64_t last_page_ms;
    bool is_page_done, owes_heartbeat, has_reached_end;
    VECTOR(struct feed_watch) watches;
    struct feed_reader *prev, *next, *blocked_prev, *blocked_next;
};

/* Catches up with the leader, finds where the query starts, and reads from there. */
void reader_open(struct feed_reader *reader, const struct feed_query *query);

/* Reads from a position that the caller has checked, without `on_open`. */
void reader_start(struct feed_reader *reader, struct bytes filter, struct cursor start);

/* From now on it reports the end. */
void reader_hurry(struct feed_reader *reader);

/* It may be stopped already, and can then be started anew. */
void reader_stop(struct feed_reader *reader);

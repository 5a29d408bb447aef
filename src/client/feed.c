/* Follows the change feed page by page. Each page is asked for by the cursor of the one before, and
 * is taken whole or not at all, so any node may serve it and there is no gap and no repeat. */
#include "client/ask.h"

#define PAGE_EVENTS 1000
/* A node that has frozen is as silent as one that has no events, so each wait is short. */
#define WAIT_STEP_MS 5000

struct rowlock_feed {
    rowlock *client;
    VECTOR(struct bytes) collections;
    struct bytes first_after;
    rowlock_value *page;
    size_t given; /* of its events */
};

static const rowlock_value *events_of(const rowlock_feed *feed)
{
    return rowlock_member(feed->page, "events");
}

static rowlock_status fetch(rowlock_feed *feed, const char *after, const char *consumer,
                            uint64_t wait_ms)
{
    struct ask ask;
    rowlock_value *page;
    ask_begin(&ask, feed->client, "GET", "/v1/changes");
    VECTOR_EACH (collection, feed->collections)
        ask_query(&ask, "collection", collection->data);
    ask_query(&ask, "after", after);
    ask_query(&ask, "consumer", consumer);
    ask_query_number(&ask, "limit", PAGE_EVENTS);
    ask_query_number(&ask, "wait", wait_ms);
    buffer_add(&ask.headers, BYTES("Accept: application/json\n"));
    ask.call.silence_ms = wait_ms;
    ask.call.holds_document = ask.is_never_stale = true;
    rowlock_status status = ask_send(&ask, NULL, &page);
    if (!status && !rowlock_string_size(page, "cursor"))
        status = client_fail_with(ERR_UNREACHABLE, "the answer has no cursor");
    rowlock_free(status ? page : feed->page);
    if (!status) {
        feed->page = page;
        feed->given = 0;
    }
    return status;
}

rowlock_status rowlock_feed_open(rowlock *client, const rowlock_selection *selection,
                                 const char *consumer, rowlock_feed **feed)
{
    if (!feed)
        return client_refuse("a place for the feed is needed");
    *feed = NULL;
    rowlock_selection wanted = selection ? *selection : (rowlock_selection){0};
    if (wanted.collections && !wanted.collections[0])
        return client_refuse("the list of collections is empty");
    rowlock_feed *self = NEW(rowlock_feed);
    self->client = client;
    self->first_after = wanted.after ? bytes_clone(bytes_of(wanted.after)) : NO_BYTES;
    for (const char *const *name = wanted.collections; name && *name; name++)
        VECTOR_PUSH(self->collections, bytes_clone(bytes_of(*name)));
    rowlock_status status = fetch(self, wanted.after, consumer, 0);
    if (status)
        rowlock_feed_close(self);
    else
        *feed = self;
    return status;
}

size_t rowlock_feed_backlog(const rowlock_feed *feed)
{
    return feed ? rowlock_count(events_of(feed)) - feed->given : 0;
}

rowlock_status rowlock_feed_next(rowlock_feed *feed, uint64_t wait_ms, const rowlock_value **event)
{
    if (event)
        *event = NULL;
    if (!feed || !event)
        return client_refuse("a feed and a place for the event are needed");
    uint64_t now_ms = client_now_ms(), end_ms = now_ms + MIN(wait_ms, MAX_SAFE_INTEGER);
    while (!rowlock_feed_backlog(feed)) {
        rowlock_status status = fetch(feed, rowlock_feed_cursor(feed), NULL,
                                      MIN(end_ms - MIN(end_ms, now_ms), WAIT_STEP_MS));
        if (status)
            return status;
        now_ms = client_now_ms();
        if (now_ms >= end_ms && !rowlock_is_true(feed->page, "more"))
            break;
    }
    if (rowlock_feed_backlog(feed))
        *event = rowlock_item(events_of(feed), feed->given++);
    return ROWLOCK_OK;
}

const char *rowlock_feed_cursor(const rowlock_feed *feed)
{
    if (!rowlock_feed_backlog(feed))
        return feed ? rowlock_string(feed->page, "cursor") : NULL;
    return feed->given ? rowlock_string(rowlock_item(events_of(feed), feed->given - 1), "cursor")
                       : feed->first_after.data;
}

void rowlock_feed_close(rowlock_feed *feed)
{
    if (!feed)
        return;
    VECTOR_EACH (collection, feed->collections)
        bytes_free(*collection);
    VECTOR_FREE(feed->collections);
    bytes_free(feed->first_after);
    rowlock_free(feed->page);
    free(feed);
}

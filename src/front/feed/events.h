/* events: the feed's events as clients get them. */
#pragma once

#include "state/feed/cursor.h"
#include "state/feed/feed.h"

enum event_form {
    FORM_JSON = FORMAT_JSON,
    FORM_MSGPACK = FORMAT_MSGPACK,
    FORM_EVENT_STREAM
};

struct feed_page {
    enum event_form form;
    struct buffer events;
    size_t count;
    struct cursor cursor; /* after them, and after any that were skipped */
    bool reaches_end;
};

/* Writes the members `events` and `cursor`. The page's form must be the writer's format. */
void page_write(struct json *json, const struct feed_page *page);

#define SHARED_EVENTS 1024

struct shared_event {
    uint64_t position;
    bool is_last;
    struct bytes encoded;
};

/* The newest events as they were last encoded, for other readers. */
struct shared_events {
    struct shared_event slots[SHARED_EVENTS][FORMAT_COUNT];
    size_t size_bytes;
};

void shared_events_free(struct shared_events *shared);

/* Adds a committed event, at the page's cursor. `shared` may be NULL. Returns false if its content
 * is no longer kept, which this state may know before it has committed. */
bool page_add(struct feed_page *page, struct state *state, const struct feed_event *event,
              bool is_last, struct shared_events *shared);

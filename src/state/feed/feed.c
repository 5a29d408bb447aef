#include "state/feed/feed.h"

#include "base/pack.h"
#include "state/applying.h"

#define LOADED_SEGMENTS 8

/* Events are cut once they are this much too old, so that there are few cuts in the log. */
#define CUTS_PER_RETENTION 10
#define LONGEST_CUT_DELAY_MS 60000

/* These numbers are stored. */
enum feed_effect {
    FEED_MESSAGE,
    FEED_CUT
};

struct bounds {
    uint64_t start, end;
};

struct feed {
    struct bounds now, frozen, merged;
    /* All segments with unmerged events, and the newest if any of it is kept. */
    VECTOR(struct feed_segment *) recent;
    VECTOR(struct feed_segment *) loaded; /* from the store, oldest first */
    uint64_t oldest_ms;                   /* the time of the first event, or 0 if not known */
};

static struct bytes key_of_bounds(struct record_key *key)
{
    return record_key_named(key, RECORD_FEED, NO_BYTES);
}

void feed_open(struct state *state)
{
    struct feed *feed = state->feed = NEW(struct feed);
    struct record_key key;
    struct record record;
    if (!store_get(state->store, key_of_bounds(&key), &state->scratch, &record))
        return;
    struct fields fields = fields_unpack(&state->scratch, record.value);
    feed->now.start = fields_uint(&fields);
    feed->now.end = fields_uint(&fields);
    if (fields.failed || feed->now.start > feed->now.end)
        store_report_damage(record.key, "is malformed");
    feed->frozen = feed->merged = feed->now;
    if (feed->now.start < feed->now.end)
        VECTOR_PUSH(feed->recent, feed_segment_load(state->store, feed->now.end - 1));
}

/* Drops the recent segments that end at or before `position`. */
static void drop_recent(struct feed *feed, uint64_t position)
{
    size_t count = 0;
    while (count < feed->recent.count && feed_segment_end(feed->recent.items[count]) <= position)
        feed_segment_free(feed->recent.items[count++]);
    VECTOR_REMOVE(feed->recent, 0, count);
}

static void drop_loaded(struct feed *feed)
{
    VECTOR_EACH (segment, feed->loaded)
        feed_segment_free(*segment);
    VECTOR_FREE(feed->loaded);
}

void feed_close(struct state *state)
{
    drop_recent(state->feed, UINT64_MAX);
    drop_loaded(state->feed);
    VECTOR_FREE(state->feed->recent);
    free(state->feed);
}

static const struct feed_segment *segment_after(struct state *state, uint64_t position)
{
    struct feed *feed = state->feed;
    ASSERT(feed->now.start <= position && position < feed->now.end);
    for (size_t i = feed->recent.count; i-- > 0;)
        if (feed->recent.items[i]->start <= position)
            return feed->recent.items[i];
    VECTOR_EACH (segment, feed->loaded)
        if ((*segment)->start <= position && position < feed_segment_end(*segment))
            return *segment;
    if (feed->loaded.count == LOADED_SEGMENTS) {
        feed_segment_free(feed->loaded.items[0]);
        VECTOR_REMOVE(feed->loaded, 0, 1);
    }
    VECTOR_PUSH(feed->loaded, feed_segment_load(state->store, position));
    return VECTOR_LAST(feed->loaded);
}

struct feed_run feed_after(struct state *state, uint64_t position)
{
    const struct feed_segment *segment = segment_after(state, position);
    return (struct feed_run){segment->events.items + (position - segment->start),
                             feed_segment_end(segment) - position};
}

uint64_t feed_start(const struct state *state)
{
    return state->feed->now.start;
}

uint64_t feed_end(const struct state *state)
{
    return state->feed->now.end;
}

uint64_t feed_end_at(const struct state *state, uint64_t log_index)
{
    const struct feed *feed = state->feed;
    for (size_t i = feed->recent.count; i-- > 0;) {
        const struct feed_segment *segment = feed->recent.items[i];
        size_t count = segment->events.count;
        if (segment->events.items[0].log_index > log_index)
            continue;
        while (segment->events.items[count - 1].log_index > log_index)
            count--;
        return segment->start + count;
    }
    return feed->recent.count ? feed->recent.items[0]->start : feed->now.end;
}

void feed_freeze(struct state *state, struct batch *batch)
{
    struct feed *feed = state->feed;
    struct bounds now = feed->now;
    if (now.start == feed->frozen.start && now.end == feed->frozen.end)
        return;
    if (now.start > feed->frozen.start)
        feed_segments_delete(batch, now.start == now.end ? now.end
                                                         : segment_after(state, now.start)->start);
    VECTOR_EACH (segment, feed->recent)
        if (feed_segment_end(*segment) > feed->frozen.end)
            feed_segment_store(*segment, batch);

    struct record_key storage;
    struct bytes key = key_of_bounds(&storage);
    struct buffer *out = batch_begin_put(batch, key);
    pack_array(out, 2);
    pack_uint(out, now.start);
    pack_uint(out, now.end);
    batch_end_put(batch, key);
    feed->frozen = now;
}

void feed_note_merged(struct state *state)
{
    struct feed *feed = state->feed;
    feed->merged = feed->frozen;
    if (feed->recent.count)
        drop_recent(feed, MIN(feed->merged.end, feed->now.end - 1));
    drop_loaded(feed);
}

static void add_event(struct feed *feed, const struct feed_event *event)
{
    if (!feed->recent.count || !feed_segment_takes(VECTOR_LAST(feed->recent), event))
        VECTOR_PUSH(feed->recent, feed_segment_new(feed->now.end));
    feed_segment_add(VECTOR_LAST(feed->recent), event);
    feed->now.end++;
}

/* Until all members are upgraded, replicas stay equal only without it. */
void feed_note_edit(struct state *state, const struct document *document, const struct edit *edit,
                    uint64_t time_ms)
{
    if (state->charter.cluster_version >= SERVICES_VERSION)
        add_event(state->feed, &(struct feed_event){(enum event_kind)edit->kind, state->meta.index,
                                                    time_ms, edit->version, document->key});
}

void effect_message(struct effects *effects, struct bytes user, struct bytes collection,
                    struct bytes topic, struct bytes message)
{
    struct buffer subject = {0};
    buffer_add(&subject, collection);
    buffer_add_char(&subject, '\0');
    pack_array(&subject, 3);
    pack_string(&subject, user);
    pack_string(&subject, topic);
    pack_binary(&subject, message);
    pack_uint(effect_begin(effects, EFFECT_FEED, 2), FEED_MESSAGE);
    pack_binary(&effects->packed, buffer_bytes(&subject));
    buffer_free(&subject);
}

struct feed_message feed_message_of(struct arena *arena, const struct feed_event *event)
{
    struct fields fields = fields_unpack(arena, document_key_id(event->subject));
    struct bytes user = fields_bytes(&fields), topic = fields_bytes(&fields);
    return (struct feed_message){user, topic, fields_bytes(&fields)};
}

/* Only merged events are cut, so every position up to the start has committed. */
void feed_sweep(struct state *state, uint64_t wall_clock_ms, uint64_t kept_ms,
                struct effects *effects)
{
    struct feed *feed = state->feed;
    uint64_t position = feed->now.start, limit = feed->merged.end;
    if (!kept_ms || position >= limit)
        return;
    if (!feed->oldest_ms)
        feed->oldest_ms = feed_after(state, position).items->time_ms;
    uint64_t delay_ms = MIN(kept_ms / CUTS_PER_RETENTION, LONGEST_CUT_DELAY_MS);
    if (wall_clock_ms <= feed->oldest_ms + kept_ms + delay_ms)
        return;

    uint64_t until_ms = wall_clock_ms - kept_ms, from = segment_after(state, position)->start;
    uint64_t skipped = feed_segments_skip_older(state->store, from, until_ms);
    position = MAX(position, skipped);
    struct feed_run run = position < limit ? feed_after(state, position) : (struct feed_run){0};
    for (size_t i = 0; i < run.count && run.items[i].time_ms < until_ms; i++)
        position++;
    pack_uint(effect_begin(effects, EFFECT_FEED, 2), FEED_CUT);
    pack_uint(&effects->packed, MIN(position, limit));
}

static void apply_cut(struct state *state, uint64_t position)
{
    struct feed *feed = state->feed;
    apply_require(state, feed->now.start < position && position <= feed->now.end);
    feed->now.start = position;
    feed->oldest_ms = 0;
    drop_recent(feed, position);
}

void apply_feed(struct applying *applying)
{
    struct state *state = applying->state;
    if (fields_small(&applying->fields, FEED_CUT) == FEED_CUT)
        apply_cut(state, fields_uint(&applying->fields));
    else
        add_event(state->feed,
                  &(struct feed_event){EVENT_MESSAGE, state->meta.index, applying->time_ms,
                                       .subject = fields_bytes(&applying->fields)});
}

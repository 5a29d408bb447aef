/* A segment is [count, latest time, events]. `events` is a binary with one flat array, in which
 * each event is a tag, its log index and its time, the last two as differences from the event
 * before. The tag holds its kind, and how far back the previous edit of its document is. If that is
 * 0, its subject and version follow. */
#include "state/feed/segment.h"

#include "base/pack.h"
#include "base/seal.h"
#include "state/keys.h"

/* The newest segment is written again at each merge, and an old one goes only as a whole. */
#define MAX_EVENTS 2048
#define MAX_SUBJECT_BYTES (96 * KIB)
#define MAX_SPAN_MS 3600000

/* Two documents that share a slot only have their keys repeated. */
#define SLOT_COUNT 4096

#define SKIPPED_BYTES_PER_CALL (8 * MIB)
#define SKIPPED_SEGMENTS_PER_CALL 256

static struct bytes key_of(struct record_key *key, uint64_t start)
{
    return record_key_numbered(key, RECORD_FEED, start);
}

struct feed_segment *feed_segment_new(uint64_t start)
{
    struct feed_segment *segment = NEW(struct feed_segment);
    segment->start = start;
    arena_init(&segment->arena);
    return segment;
}

void feed_segment_free(struct feed_segment *segment)
{
    VECTOR_FREE(segment->events);
    arena_free(&segment->arena);
    free(segment);
}

bool feed_segment_takes(const struct feed_segment *segment, const struct feed_event *event)
{
    return (segment->events.count < MAX_EVENTS && segment->subject_bytes < MAX_SUBJECT_BYTES &&
            event->time_ms < segment->events.items[0].time_ms + MAX_SPAN_MS) ||
           event->log_index == VECTOR_LAST(segment->events).log_index;
}

void feed_segment_add(struct feed_segment *segment, const struct feed_event *event)
{
    VECTOR_PUSH(segment->events, *event);
    VECTOR_LAST(segment->events).subject = arena_clone(&segment->arena, event->subject);
    segment->subject_bytes += event->subject.size;
}

/* `slots` has, by the hash of a key, one more than the place of its last edit. */
static size_t distance_back(const struct feed_event *events, size_t place, uint32_t *slots)
{
    const struct feed_event *event = &events[place];
    if (event->kind == EVENT_MESSAGE)
        return 0;
    uint32_t *slot = &slots[checksum(event->subject, 0) % SLOT_COUNT];
    const struct feed_event *previous = *slot ? &events[*slot - 1] : NULL;
    *slot = (uint32_t)place + 1;
    bool follows = previous && previous->version + 1 == event->version &&
                   bytes_equal(previous->subject, event->subject);
    return follows ? (size_t)(event - previous) : 0;
}

/* Returns how many values it packed. */
static size_t pack_events(struct buffer *out, const struct feed_segment *segment)
{
    uint32_t slots[SLOT_COUNT] = {0};
    const struct feed_event *before = &(struct feed_event){0};
    size_t value_count = 0;
    for (size_t place = 0; place < segment->events.count; place++) {
        const struct feed_event *event = &segment->events.items[place];
        size_t distance = distance_back(segment->events.items, place, slots);
        pack_uint(out, distance * EVENT_KINDS + event->kind);
        pack_uint(out, event->log_index - before->log_index);
        pack_int(out, (int64_t)(event->time_ms - before->time_ms));
        if (!distance) {
            pack_binary(out, event->subject);
            pack_uint(out, event->version);
        }
        value_count += distance ? 3 : 5;
        before = event;
    }
    return value_count;
}

void feed_segment_store(const struct feed_segment *segment, struct batch *batch)
{
    struct buffer values = {0}, events = {0};
    pack_array(&events, pack_events(&values, segment));
    buffer_add(&events, buffer_bytes(&values));
    uint64_t latest_ms = 0;
    VECTOR_EACH (event, segment->events)
        latest_ms = MAX(latest_ms, event->time_ms);

    struct record_key storage;
    struct bytes key = key_of(&storage, segment->start);
    struct buffer *out = batch_begin_put(batch, key);
    pack_array(out, 3);
    pack_uint(out, segment->events.count);
    pack_uint(out, latest_ms);
    pack_binary(out, buffer_bytes(&events));
    batch_end_put(batch, key);
    buffer_free(&values);
    buffer_free(&events);
}

static bool read_events(struct feed_segment *segment, struct fields fields)
{
    for (struct feed_event event = {0}; fields.left && !fields.failed;) {
        uint64_t tag = fields_uint(&fields), distance = tag / EVENT_KINDS;
        if (distance > segment->events.count)
            return false;
        event.kind = (enum event_kind)(tag % EVENT_KINDS);
        event.log_index += fields_uint(&fields);
        event.time_ms += (uint64_t)fields_int(&fields);
        if (distance) {
            event.subject = segment->events.items[segment->events.count - distance].subject;
            event.version = segment->events.items[segment->events.count - distance].version + 1;
        } else {
            event.subject = fields_bytes(&fields);
            event.version = fields_uint(&fields);
        }
        VECTOR_PUSH(segment->events, event);
        segment->subject_bytes += event.subject.size;
    }
    return !fields.failed;
}

struct feed_segment *feed_segment_load(struct store *store, uint64_t position)
{
    struct feed_segment *segment = feed_segment_new(0);
    struct record_key storage;
    struct bytes key = key_of(&storage, position);
    struct record record;
    if (!store_floor(store, key, 1, &segment->arena, &record) || record.key.size != key.size)
        store_report_damage(key, "is missing");
    segment->start = record_key_last_number(record.key);

    struct arena arena;
    arena_init(&arena);
    struct fields fields = fields_unpack(&arena, record.value);
    uint64_t count = fields_uint(&fields);
    fields_uint(&fields);
    if (!read_events(segment, fields_unpack(&arena, fields_bytes(&fields))) ||
        count != segment->events.count)
        store_report_damage(record.key, "is malformed");
    if (position >= feed_segment_end(segment))
        store_report_damage(key, "is missing");
    arena_free(&arena);
    return segment;
}

void feed_segments_delete(struct batch *batch, uint64_t position)
{
    struct record_key from, until;
    if (position)
        batch_delete_range(batch, key_of(&from, 0), key_of(&until, position));
}

struct skipping {
    struct arena arena;
    uint64_t position, time_ms;
    size_t count, size_bytes;
};

static bool skip_if_older(void *context, struct record record)
{
    struct skipping *skipping = context;
    struct fields fields = fields_unpack(&skipping->arena, record.value);
    uint64_t count = fields_uint(&fields);
    if (fields_uint(&fields) >= skipping->time_ms)
        return false;
    skipping->position += count;
    skipping->size_bytes += record.value.size;
    return ++skipping->count < SKIPPED_SEGMENTS_PER_CALL &&
           skipping->size_bytes < SKIPPED_BYTES_PER_CALL;
}

uint64_t feed_segments_skip_older(struct store *store, uint64_t start, uint64_t time_ms)
{
    struct skipping skipping = {.position = start, .time_ms = time_ms};
    struct record_key prefix, from;
    arena_init(&skipping.arena);
    store_scan_from(store, record_key_named(&prefix, RECORD_FEED, NO_BYTES), key_of(&from, start),
                    skip_if_older, &skipping);
    arena_free(&skipping.arena);
    return skipping.position;
}

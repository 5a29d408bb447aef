/* All readers of this node: which of them run, and waking those that an event concerns. */
#include "front/feed/readers.h"

#define HEARTBEAT_MS 5000
#define ANY_COLLECTION BYTES("\0")

/* After more new events than this, waking every reader is quicker than sifting them. */
#define MAX_SIFTED_EVENTS 8192

struct readers {
    struct front *front;
    struct feed_reader *all, *blocked;
    struct feed_reader *next_checked; /* by a tick, since one reader's end may stop others */
    struct topics by_collection;      /* the parked ones */
    uint64_t end; /* committed; up to here, no parked reader has anything to read */
    struct shared_events *shared;
};

struct feed_watch {
    struct subscriber subscriber;
    struct feed_reader *reader;
    struct topic *topic;
    bool has_joined;
};

static struct readers *readers_of(const struct feed_reader *reader)
{
    return reader->front->parts[PART_FEED];
}

uint64_t reader_known_end(const struct feed_reader *reader)
{
    return MAX(readers_of(reader)->end, reader->known_end);
}

static uint64_t committed_end(struct node *node)
{
    return feed_end_at(node_state(node), node_applied_index(node));
}

void reader_set_stage(struct feed_reader *reader, enum reader_stage stage)
{
    struct readers *readers = readers_of(reader);
    if (reader->stage == READER_BLOCKED)
        DL_DELETE2(readers->blocked, reader, blocked_prev, blocked_next);
    reader->stage = stage;
    if (stage == READER_BLOCKED)
        DL_APPEND2(readers->blocked, reader, blocked_prev, blocked_next);
    (stage == READER_RUNNING ? task_start : task_stop)(reader->front, &reader->task);
}

static void wake(struct feed_reader *reader)
{
    if (reader->stage != READER_PARKED)
        return;
    reader->page.cursor.position = MAX(reader->page.cursor.position, readers_of(reader)->end);
    reader_set_stage(reader, READER_RUNNING);
}

static void leave(struct feed_watch *watch)
{
    if (watch->has_joined)
        topic_leave(watch->topic, &watch->subscriber);
    watch->has_joined = false;
}

static void hear(struct subscriber *subscriber, struct news *news)
{
    (void)news;
    struct feed_watch *watch = CONTAINER_OF(subscriber, struct feed_watch, subscriber);
    leave(watch);
    wake(watch->reader);
}

void reader_park_if_at_end(struct feed_reader *reader)
{
    if (reader->page.cursor.position < reader_known_end(reader))
        return;
    reader->has_reached_end = true;
    reader_set_stage(reader, READER_PARKED);
    VECTOR_EACH (watch, reader->watches) {
        if (!watch->has_joined)
            topic_join(watch->topic, &watch->subscriber);
        watch->has_joined = true;
    }
}

void reader_stop(struct feed_reader *reader)
{
    if (!reader->stage)
        return;
    struct readers *readers = readers_of(reader);
    if (reader->stage == READER_OPENING)
        node_read_cancel(node_of(reader), &reader->read);
    reader_set_stage(reader, READER_STOPPED);
    if (readers->next_checked == reader)
        readers->next_checked = reader->next;
    DL_DELETE(readers->all, reader);
    VECTOR_EACH (watch, reader->watches) {
        leave(watch);
        topic_release(watch->topic);
    }
    VECTOR_FREE(reader->watches);
    edit_wait_cancel(&reader->wait);
    bytes_free(reader->query.filter);
    bytes_free(reader->query.consumer);
    buffer_free(&reader->page.events);
}

void reader_fail(struct feed_reader *reader, const struct error *error)
{
    reader_stop(reader);
    reader->on_failure(reader, error);
}

/* Only readers near the end have others to share with. */
struct shared_events *reader_shared_events(const struct feed_reader *reader)
{
    struct readers *readers = readers_of(reader);
    if (!readers->all->next || reader->page.cursor.position + SHARED_EVENTS <= readers->end)
        return NULL;
    if (!readers->shared)
        readers->shared = NEW(struct shared_events);
    return readers->shared;
}

void reader_enlist(struct feed_reader *reader, const struct feed_query *query)
{
    struct readers *readers = readers_of(reader);
    if (!readers->all)
        readers->end = committed_end(node_of(reader));
    DL_APPEND(readers->all, reader);
    reader->query =
        (struct feed_query){bytes_clone(query->filter), bytes_clone(query->consumer), query->after};
    reader->known_end = reader->rights_term = 0;
    reader->owes_heartbeat = reader->has_reached_end = false;
    struct bytes rest = query->filter;
    do {
        struct bytes key = rest.size ? bytes_split(&rest, '\0') : ANY_COLLECTION;
        VECTOR_PUSH(reader->watches,
                    (struct feed_watch){
                        {.hear = hear}, reader, topic_hold(&readers->by_collection, key), false});
    } while (rest.size);
}

void reader_hurry(struct feed_reader *reader)
{
    reader->reports_end = true;
    wake(reader);
}

static void wake_collection(struct readers *readers, struct bytes collection)
{
    struct topic *topic = topic_hold_if_wanted(&readers->by_collection, collection);
    if (!topic)
        return;
    topic_publish(topic, NULL);
    topic_release(topic);
}

static void wake_concerned(struct readers *readers, struct state *state, uint64_t end)
{
    if (readers->end < feed_start(state) || end - readers->end > MAX_SIFTED_EVENTS) {
        for (struct feed_reader *reader = readers->all; reader; reader = reader->next)
            wake(reader);
        return;
    }
    wake_collection(readers, ANY_COLLECTION);
    for (uint64_t position = readers->end; position < end; position++)
        wake_collection(readers,
                        document_key_collection(feed_after(state, position).items->subject));
}

static bool turn(void *self)
{
    struct readers *readers = self;
    struct node *node = readers->front->options.node;
    if (!readers->all)
        return false;
    uint64_t end = committed_end(node);
    if (end > readers->end) {
        wake_concerned(readers, node_documents(node), end);
        readers->end = end;
    }
    struct feed_reader *reader, *next;
    DL_FOREACH_SAFE2 (readers->blocked, reader, next, blocked_next)
        if (!reader_must_wait(reader))
            reader_set_stage(reader, READER_RUNNING);
    return readers->front->tasks;
}

static void drop_shared(struct readers *readers)
{
    if (readers->shared)
        shared_events_free(readers->shared);
    readers->shared = NULL;
}

static void tick(void *self)
{
    static const struct error stopping = {ERR_UNREACHABLE, "this node is stopping"};
    struct readers *readers = self;
    struct front *front = readers->front;
    bool is_cut_off = readers->all && node_status(front->options.node).cut_off;
    drop_shared(readers);
    for (struct feed_reader *reader = readers->all; reader; reader = readers->next_checked) {
        struct error error;
        readers->next_checked = reader->next;
        if (is_cut_off || front->is_draining) {
            reader_fail(reader, is_cut_off ? &node_no_quorum : &stopping);
        } else if (reader->identity && !access_is_current(front, reader->identity, &error)) {
            reader_fail(reader, &error);
        } else if (reader->stage != READER_OPENING && !reader->until &&
                   front_now_ms(front) - reader->last_page_ms >= HEARTBEAT_MS) {
            reader->owes_heartbeat = true;
            wake(reader);
        }
    }
}

static void *open_readers(struct front *front)
{
    struct readers *readers = NEW(struct readers);
    readers->front = front;
    return readers;
}

static void free_readers(void *self)
{
    drop_shared(self);
    free(self);
}

const struct part feed_part = {open_readers, turn, tick, NULL, free_readers};

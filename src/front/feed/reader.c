/* Only committed events are read, but against the node's state, which on a leader runs ahead. A
 * page that relied on that state, for a member's right or for a purge, waits until it has
 * committed, and is read again if the term ends first. */
#include "front/feed/reader.h"

#include "state/feed/consumers.h"

#define STEP_NS 250000
#define SKIPS_PER_CLOCK_READING 16
#define HEARTBEAT_MS 5000
#define MAX_BACKLOG_BYTES (192 * KIB)

/* After more new events than this, it is quicker to wake every reader than to see whom they
 * concern.
 */
#define MAX_SIFTED_EVENTS 8192

/* All readers of this node. */
struct readers {
    struct front *front;
    struct feed_reader *all, *blocked;
    struct topics by_collection; /* the parked ones */
    uint64_t end;                /* committed; up to here, no parked reader has anything to read */
    struct shared_events *shared;
};

struct feed_watch {
    struct subscriber subscriber;
    struct feed_reader *reader;
    struct topic *topic;
    bool has_joined;
};

#define ANY_COLLECTION BYTES("\0")

static struct readers *readers_of(const struct feed_reader *reader)
{
    return reader->front->parts[PART_FEED];
}

static struct node *node_of(const struct feed_reader *reader)
{
    return reader->front->options.node;
}

static uint64_t committed_end(struct node *node)
{
    return feed_end_at(node_state(node), node_applied_index(node));
}

static void set_stage(struct feed_reader *reader, enum reader_stage stage)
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
    set_stage(reader, READER_RUNNING);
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

static void park_if_at_end(struct feed_reader *reader)
{
    if (reader->page.cursor.position < MAX(readers_of(reader)->end, reader->known_end))
        return;
    reader->has_reached_end = true;
    set_stage(reader, READER_PARKED);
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
    set_stage(reader, READER_STOPPED);
    DL_DELETE(readers->all, reader);
    VECTOR_EACH (watch, reader->watches) {
        leave(watch);
        topic_release(watch->topic);
    }
    VECTOR_FREE(reader->watches);
    bytes_free(reader->query.filter);
    bytes_free(reader->query.consumer);
    buffer_free(&reader->page.events);
}

static void fail(struct feed_reader *reader, const struct error *error)
{
    reader_stop(reader);
    reader->on_failure(reader, error);
}

static void note_reliance(struct feed_reader *reader, const struct state *state)
{
    if (state->meta.index <= node_applied_index(node_of(reader)))
        return;
    if (!reader->unsettled_index)
        reader->unsettled_term = state->meta.term;
    reader->unsettled_index = state->meta.index;
}

static void begin_page(struct feed_reader *reader, uint64_t position)
{
    reader->page =
        (struct feed_page){reader->form, .cursor = {reader->page.cursor.epoch, position}};
    reader->page_start = position;
    reader->unsettled_index = 0;
    reader->is_page_done = false;
}

/* Within one term, what a leader has logged is what commits. */
static void settle(struct feed_reader *reader)
{
    if (!reader->unsettled_index)
        return;
    struct node_status status = node_status(node_of(reader));
    if (status.term != reader->unsettled_term) {
        buffer_free(&reader->page.events);
        begin_page(reader, reader->page_start);
    } else if (status.applied_index >= reader->unsettled_index) {
        reader->unsettled_index = 0;
    }
}

static bool must_wait(struct feed_reader *reader)
{
    settle(reader);
    return (reader->is_page_done && reader->unsettled_index) ||
           (reader->client && outbox_backlog(&reader->client->outbox) > MAX_BACKLOG_BYTES);
}

static bool may_see(struct feed_reader *reader, struct state *state, const struct feed_event *event)
{
    struct bytes collection = document_key_collection(event->subject);
    if (!filter_takes(reader->query.filter, collection))
        return false;
    if (!reader->identity)
        return true;
    if (event->kind == EVENT_MESSAGE)
        return identity_granted(reader->identity, collection, NO_BYTES);
    struct claimant claimant = access_claimant(reader->identity, event->subject);
    if (claimant.granted)
        return true;
    note_reliance(reader, state);
    return right_of(state, event->subject, claimant);
}

static bool is_last_seen(struct feed_reader *reader, struct state *state, struct feed_run run,
                         size_t place)
{
    for (size_t i = place + 1;
         i < run.count && run.items[i].log_index == run.items[place].log_index; i++)
        if (may_see(reader, state, &run.items[i]))
            return false;
    return true;
}

static bool is_page_full(const struct feed_reader *reader)
{
    return !reader->until && (reader->page.count >= reader->max_events ||
                              reader->page.events.size >= reader->max_bytes);
}

/* Only readers near the end have others to share with. */
static struct shared_events *shared_for(const struct feed_reader *reader)
{
    struct readers *readers = readers_of(reader);
    if (!readers->all->next || reader->page.cursor.position + SHARED_EVENTS <= readers->end)
        return NULL;
    if (!readers->shared)
        readers->shared = NEW(struct shared_events);
    return readers->shared;
}

static void read_on(struct feed_reader *reader, struct state *state, uint64_t end)
{
    struct feed_page *page = &reader->page;
    uint64_t until_ns = uv_hrtime() + STEP_NS;
    struct feed_run run = feed_after(state, page->cursor.position);
    for (size_t i = 0; i < run.count && page->cursor.position < end; i++) {
        page->cursor.position++;
        bool is_seen = may_see(reader, state, &run.items[i]);
        if (is_seen && !page_add(page, state, &run.items[i], is_last_seen(reader, state, run, i),
                                 shared_for(reader)))
            note_reliance(reader, state);
        if ((is_seen || (i + 1) % SKIPS_PER_CLOCK_READING == 0) &&
            (is_page_full(reader) || uv_hrtime() >= until_ns))
            break;
    }
}

static bool has_news(const struct feed_reader *reader)
{
    const struct feed_page *page = &reader->page;
    bool has_skipped_to_end =
        !reader->has_reached_end && page->cursor.position > reader->page_start;
    return is_page_full(reader) || reader->owes_heartbeat ||
           (page->reaches_end && (page->count || reader->reports_end || has_skipped_to_end));
}

static void deliver(struct feed_reader *reader)
{
    struct feed_page page = reader->page;
    begin_page(reader, page.cursor.position);
    reader->last_page_ms = front_now_ms(reader->front);
    reader->owes_heartbeat = false;
    park_if_at_end(reader);
    reader->on_page(reader, &page);
    buffer_free(&page.events);
}

static bool token_holds(struct feed_reader *reader, const struct state *state, struct error *error)
{
    if (!reader->identity)
        return true;
    if (reader->rights_index == state->rights_index && reader->rights_term == state->meta.term)
        return access_is_current(reader->front, reader->identity, error);
    reader->rights_index = state->rights_index;
    reader->rights_term = state->meta.term;
    return access_still_holds(reader->front, reader->identity, error);
}

static void fill_page(struct feed_reader *reader, struct state *state)
{
    struct feed_page *page = &reader->page;
    uint64_t end = MIN(MAX(readers_of(reader)->end, reader->known_end), feed_end(state));
    if (reader->until)
        end = MIN(end, reader->until);
    if (page->cursor.position < end)
        read_on(reader, state, end);
    page->reaches_end = page->cursor.position >= (reader->until ? reader->until : end);
    reader->is_page_done = has_news(reader);
    if (!reader->is_page_done)
        park_if_at_end(reader);
}

static void step(struct task *task)
{
    struct feed_reader *reader = CONTAINER_OF(task, struct feed_reader, task);
    struct state *state = node_documents(node_of(reader));
    struct error error;
    if (reader->client && client_is_ending(reader->client)) {
        reader_stop(reader);
        return;
    }
    bool waits = must_wait(reader);
    if (!token_holds(reader, state, &error) ||
        (!reader->is_page_done && !cursor_is_usable(state, reader->page.cursor, &error))) {
        fail(reader, &error);
        return;
    }
    if (!waits && !reader->is_page_done)
        fill_page(reader, state);
    if (waits || (reader->is_page_done && reader->unsettled_index))
        set_stage(reader, READER_BLOCKED);
    else if (reader->is_page_done)
        deliver(reader);
}

static void enlist(struct feed_reader *reader, const struct feed_query *query)
{
    struct readers *readers = readers_of(reader);
    if (!readers->all)
        readers->end = committed_end(node_of(reader));
    DL_APPEND(readers->all, reader);
    reader->query =
        (struct feed_query){bytes_clone(query->filter), bytes_clone(query->consumer), query->after};
    reader->task.step = step;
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

static void run_from(struct feed_reader *reader, struct cursor start)
{
    reader->page.cursor = start;
    begin_page(reader, start.position);
    reader->last_page_ms = front_now_ms(reader->front);
    set_stage(reader, READER_RUNNING);
}

void reader_start(struct feed_reader *reader, struct bytes filter, struct cursor start)
{
    enlist(reader, &(struct feed_query){.filter = filter});
    run_from(reader, start);
}

bool feed_query_read(const value *holder, struct feed_query *out, struct error *error)
{
    const value *consumer = value_get(holder, "consumer");
    out->consumer = value_bytes(consumer);
    return place_parse(value_get(holder, "after"), "after", &out->after, error) &&
           (value_is_null(consumer) ||
            name_check(out->consumer, "the consumer", FEED_NAME_MAX_BYTES, error));
}

static bool find_start(const struct feed_reader *reader, const struct state *state,
                       struct cursor *out, struct error *error)
{
    struct feed_place place = reader->query.after;
    struct consumer consumer;
    if (state->charter.cluster_version < SERVICES_VERSION)
        return FAIL(error, ERR_NOT_SUPPORTED, NOT_UPGRADED_REFUSAL);
    if (!reader->query.consumer.size || place.kind == PLACE_CURSOR)
        return place_resolve(state, place, out, error);
    /* A guest's name is its own choice, and may be a user's. */
    if (reader->identity->credential.kind == CREDENTIAL_LINK)
        return FAIL(error, ERR_FORBIDDEN, "a link has no consumers");
    if (consumer_find(state, reader->identity->user, reader->query.consumer, &consumer))
        place = (struct feed_place){PLACE_CURSOR, consumer.cursor};
    else if (!place.kind)
        place.kind = PLACE_START;
    return place_resolve(state, place, out, error);
}

static void look(struct node_read *read, struct state *state)
{
    struct feed_reader *reader = CONTAINER_OF(read, struct feed_reader, read);
    reader->known_end = feed_end(state);
    if (find_start(reader, state, &reader->page.cursor, &reader->refusal))
        reader->refusal.code = NO_ERROR;
}

static void on_looked(struct node_read *read, const struct error *error)
{
    struct feed_reader *reader = CONTAINER_OF(read, struct feed_reader, read);
    struct error refusal = error ? *error : reader->refusal;
    run_from(reader, reader->page.cursor);
    if (!token_holds(reader, node_state(node_of(reader)), &refusal) || refusal.code)
        fail(reader, &refusal);
    else if (reader->on_open)
        reader->on_open(reader, reader->page.cursor);
}

void reader_open(struct feed_reader *reader, const struct feed_query *query)
{
    enlist(reader, query);
    set_stage(reader, READER_OPENING);
    reader->read = (struct node_read){.look = look, .on_done = on_looked};
    node_read_start(node_of(reader), &reader->read);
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
        if (!must_wait(reader))
            set_stage(reader, READER_RUNNING);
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
    struct feed_reader *reader, *next;
    DL_FOREACH_SAFE (readers->all, reader, next) {
        struct error error;
        if (is_cut_off || front->is_draining) {
            fail(reader, is_cut_off ? &node_no_quorum : &stopping);
        } else if (reader->identity && !access_is_current(front, reader->identity, &error)) {
            fail(reader, &error);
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

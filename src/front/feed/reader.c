/* Only committed events are read, but against the node's state, which on a leader runs ahead. A
 * page that relied on that state, for a member's right or for a purge, waits until it has
 * committed, and is read again if the term ends first. */
#include "front/feed/readers.h"

#define STEP_NS 250000
#define SKIPS_PER_CLOCK_READING 16
#define MAX_BACKLOG_BYTES (192 * KIB)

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

bool reader_must_wait(struct feed_reader *reader)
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

static bool has_at_hand(struct feed_reader *reader, struct state *state,
                        const struct feed_event *event)
{
    if (event->kind == EVENT_MESSAGE)
        return true;
    struct document *document = document_visit(state, event->subject);
    return event->version < document->oldest_version ||
           edit_wait_is_over(&reader->wait, reader->front, document, event->version);
}

static void read_on(struct feed_reader *reader, struct state *state, uint64_t end)
{
    struct feed_page *page = &reader->page;
    uint64_t until_ns = uv_hrtime() + STEP_NS;
    struct feed_run run = feed_after(state, page->cursor.position);
    for (size_t i = 0; i < run.count && page->cursor.position < end; i++) {
        bool is_seen = may_see(reader, state, &run.items[i]);
        if (is_seen && !has_at_hand(reader, state, &run.items[i])) {
            task_stall(reader->front, &reader->task);
            return;
        }
        edit_wait_cancel(&reader->wait);
        page->cursor.position++;
        if (is_seen && !page_add(page, state, &run.items[i], is_last_seen(reader, state, run, i),
                                 reader_shared_events(reader)))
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
    reader_park_if_at_end(reader);
    reader->on_page(reader, &page);
    buffer_free(&page.events);
}

bool reader_check_token(struct feed_reader *reader, const struct state *state, struct error *error)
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
    uint64_t end = MIN(reader_known_end(reader), feed_end(state));
    if (reader->until)
        end = MIN(end, reader->until);
    if (page->cursor.position < end)
        read_on(reader, state, end);
    page->reaches_end = page->cursor.position >= (reader->until ? reader->until : end);
    reader->is_page_done = has_news(reader);
    if (!reader->is_page_done)
        reader_park_if_at_end(reader);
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
    bool waits = reader_must_wait(reader);
    if (!reader_check_token(reader, state, &error) ||
        (!reader->is_page_done && !cursor_is_usable(state, reader->page.cursor, &error))) {
        reader_fail(reader, &error);
        return;
    }
    if (!waits && !reader->is_page_done)
        fill_page(reader, state);
    if (waits || (reader->is_page_done && reader->unsettled_index))
        reader_set_stage(reader, READER_BLOCKED);
    else if (reader->is_page_done)
        deliver(reader);
}

void reader_run_from(struct feed_reader *reader, struct cursor start)
{
    reader->task.step = step;
    reader->page.cursor = start;
    begin_page(reader, start.position);
    reader->last_page_ms = front_now_ms(reader->front);
    reader_set_stage(reader, READER_RUNNING);
}

void reader_start(struct feed_reader *reader, struct bytes filter, struct cursor start)
{
    reader_enlist(reader, &(struct feed_query){.filter = filter});
    reader_run_from(reader, start);
}

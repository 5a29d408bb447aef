/* The leader has a sender for each webhook, which reads a page, logs its bounds, and posts it.
 *
 * All that matters is in the log, so a sender that meets any surprise is dropped, and the next tick
 * makes a new one. Each attempt reads its page anew, so none carries what has been purged. */
#include <inttypes.h>
#include <stdio.h>

#include "front/feed/reader.h"
#include "front/outgoing/courier.h"
#include "state/feed/webhooks.h"

#define CALL_BYTES (512 * KIB)

/* How often a cursor is logged that has only passed other collections' events. */
#define QUIET_PROGRESS_MS 4000

enum sender_stage {
    SENDER_READING, /* then it logs */
    SENDER_LOGGING, /* then it calls if it has a body, pauses if a call has failed, or reads */
    SENDER_CALLING, /* then it reads, or logs the failure */
    SENDER_PAUSING, /* then it reads */
    SENDER_EXPIRED
};

struct sender {
    struct senders *senders;
    struct arena arena;
    struct webhook webhook;
    enum sender_stage stage;
    struct feed_reader reader;
    struct node_write write;
    struct delivery *delivery;
    struct buffer body;
    char problem[WEBHOOK_PROBLEM_MAX_BYTES + 1];
    uint64_t logged_position, logged_ms, resume_ms;
    bool has_unlogged_success, is_listed;
    struct sender *prev, *next;
};

struct senders {
    struct front *front;
    struct sender *all;
    uint64_t term;
};

static struct front *front_of(const struct sender *sender)
{
    return sender->senders->front;
}

static void drop(struct senders *senders, struct sender *sender)
{
    reader_stop(&sender->reader);
    if (sender->stage == SENDER_LOGGING)
        node_write_cancel(senders->front->options.node, &sender->write);
    if (sender->stage == SENDER_CALLING)
        courier_cancel(sender->delivery);
    DL_DELETE(senders->all, sender);
    buffer_free(&sender->body);
    arena_free(&sender->arena);
    free(sender);
}

static void read_next(struct sender *sender)
{
    const struct webhook_progress *progress = &sender->webhook.progress;
    sender->stage = SENDER_READING;
    sender->reader.until = progress->call_end > progress->cursor.position ? progress->call_end : 0;
    sender->reader.reports_end = sender->has_unlogged_success;
    reader_start(&sender->reader, sender->webhook.filter, progress->cursor);
}

static void log_progress(struct sender *sender)
{
    struct buffer text = {0};
    webhook_pack_progress(&text, &sender->webhook.progress);
    sender->stage = SENDER_LOGGING;
    sender->has_unlogged_success = false;
    sender->logged_position = sender->webhook.progress.cursor.position;
    sender->logged_ms = front_now_ms(front_of(sender));
    node_write_start(front_of(sender)->options.node, &sender->write,
                     &(struct request){.kind = REQUEST_WEBHOOK,
                                       .name = sender->webhook.name,
                                       .text = buffer_bytes(&text)});
    buffer_free(&text);
}

/* A success is logged together with the next call's bounds. */
static void on_called(void *context, const struct delivery_outcome *outcome)
{
    struct sender *sender = context;
    struct webhook_progress *progress = &sender->webhook.progress;
    snprintf(sender->problem, sizeof sender->problem, "%s",
             outcome->problem ? outcome->problem : "");
    progress->problem = bytes_of(sender->problem);
    progress->failures = outcome->problem ? progress->failures + 1 : 0;
    if (outcome->problem) {
        sender->resume_ms = front_now_ms(front_of(sender)) +
                            courier_backoff_ms(front_of(sender), (unsigned)progress->failures);
        log_progress(sender);
        return;
    }
    progress->cursor.position = progress->call_end;
    sender->has_unlogged_success = true;
    read_next(sender);
}

static void call(struct sender *sender)
{
    const struct webhook *webhook = &sender->webhook;
    char id[64];
    snprintf(id, sizeof id, "msg_%" PRIx64 "_%" PRIx64 "_%" PRIx64, webhook->progress.cursor.epoch,
             webhook->generation, webhook->progress.call_end);
    sender->stage = SENDER_CALLING;
    sender->delivery =
        courier_post(front_of(sender), &(struct parcel){.url = webhook->url,
                                                        .id = bytes_of(id),
                                                        .body = buffer_bytes(&sender->body),
                                                        .on_done = on_called,
                                                        .context = sender});
    buffer_free(&sender->body);
}

static void on_logged(struct node_write *write, const struct result *result)
{
    struct sender *sender = CONTAINER_OF(write, struct sender, write);
    sender->stage = SENDER_PAUSING;
    sender->webhook.progress.revision = result->number;
    if (result->code)
        drop(sender->senders, sender);
    else if (sender->body.size)
        call(sender);
}

static void write_body(struct sender *sender, const struct feed_page *page)
{
    struct json json = {.out = &sender->body};
    json_open(&json, '{');
    JSON_STRING(&json, "type", BYTES("changes"));
    JSON_STRING(&json, "webhook", sender->webhook.name);
    page_write(&json, page);
    json_close(&json, '}');
}

static void on_page(struct feed_reader *reader, const struct feed_page *page)
{
    struct sender *sender = CONTAINER_OF(reader, struct sender, reader);
    struct webhook_progress *progress = &sender->webhook.progress;
    if (page->count) {
        progress->call_end = page->cursor.position;
        write_body(sender, page);
    } else {
        progress->cursor = page->cursor;
    }
    bool is_due = page->cursor.position > sender->logged_position &&
                  front_now_ms(reader->front) - sender->logged_ms >= QUIET_PROGRESS_MS;
    if (!page->count && !sender->has_unlogged_success && !is_due)
        return;
    reader_stop(reader);
    log_progress(sender);
}

static void on_failure(struct feed_reader *reader, const struct error *error)
{
    struct sender *sender = CONTAINER_OF(reader, struct sender, reader);
    if (error->code != ERR_CURSOR_EXPIRED && error->code != ERR_CLUSTER_RESTORED) {
        drop(sender->senders, sender);
        return;
    }
    log_line(LOG_WARNING, "the webhook %.*s has stopped: %s", BYTES_ARGS(sender->webhook.name),
             error->message);
    sender->stage = SENDER_EXPIRED;
}

static struct sender *add(struct senders *senders, struct bytes name)
{
    struct front *front = senders->front;
    struct sender *sender = NEW(struct sender);
    sender->senders = senders;
    arena_init(&sender->arena);
    webhook_find(node_state(front->options.node), &sender->arena, arena_clone(&sender->arena, name),
                 &sender->webhook);
    sender->logged_position = sender->webhook.progress.cursor.position;
    sender->write = (struct node_write){.on_result = on_logged, .stream = ++front->last_stream};
    sender->reader = (struct feed_reader){.front = front,
                                          .form = FORM_JSON,
                                          .max_events = sender->webhook.limit,
                                          .max_bytes = CALL_BYTES,
                                          .on_page = on_page,
                                          .on_failure = on_failure};
    DL_APPEND(senders->all, sender);
    read_next(sender);
    return sender;
}

/* While one logs, the state may have its revision before it does. If that was another's, its write
 * is refused. */
static void match(struct senders *senders, const struct webhook *webhook)
{
    struct sender *sender = senders->all;
    while (sender && !bytes_equal(sender->webhook.name, webhook->name))
        sender = sender->next;
    if (!sender || (sender->stage != SENDER_LOGGING &&
                    sender->webhook.progress.revision != webhook->progress.revision))
        sender = add(senders, webhook->name);
    sender->is_listed = true;
}

static void drop_unlisted(struct senders *senders)
{
    struct sender *sender, *next;
    DL_FOREACH_SAFE (senders->all, sender, next) {
        if (sender->is_listed)
            sender->is_listed = false;
        else
            drop(senders, sender);
    }
}

static void stop(void *self)
{
    drop_unlisted(self);
}

static void tick(void *self)
{
    struct senders *senders = self;
    struct front *front = senders->front;
    struct node_status status = node_status(front->options.node);
    if (status.term != senders->term)
        drop_unlisted(senders);
    senders->term = status.term;
    if (status.role == ROLE_LEADER && status.ready && !front->is_draining) {
        arena_clear(&front->scratch);
        struct webhooks webhooks = webhooks_list(node_state(front->options.node), &front->scratch);
        VECTOR_EACH (webhook, webhooks)
            match(senders, webhook);
    }
    drop_unlisted(senders);
}

static bool turn(void *self)
{
    struct senders *senders = self;
    bool has_resumed = false;
    for (struct sender *sender = senders->all; sender; sender = sender->next) {
        if (sender->stage == SENDER_PAUSING && front_now_ms(senders->front) >= sender->resume_ms) {
            read_next(sender);
            has_resumed = true;
        }
    }
    return has_resumed;
}

static void *open_senders(struct front *front)
{
    struct senders *senders = NEW(struct senders);
    senders->front = front;
    return senders;
}

const struct part webhooks_part = {open_senders, turn, tick, stop, free};

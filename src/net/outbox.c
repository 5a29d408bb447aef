#include "net/outbox.h"

#include <utlist.h>

#define COPY_MAX_BYTES (8 * KIB)

/* Live messages behind a source. */
struct queued {
    struct source source;
    struct outbox *outbox;
    struct shared *messages;
    size_t offset;
    size_t counted_bytes; /* its share of the outbox's `queued_bytes` */
    bool is_shared;
    bool growing; /* it is the outbox's tail, and not counted yet */
};

static bool produce_queued(struct source *source, struct buffer *out);

static struct queued *growing_tail(const struct outbox *outbox)
{
    struct source *last = outbox->queue ? outbox->queue->prev : NULL;
    struct queued *queued =
        last && last->produce == produce_queued ? CONTAINER_OF(last, struct queued, source) : NULL;
    return queued && queued->growing ? queued : NULL;
}

static void recount(struct queued *queued)
{
    const struct shared *messages = queued->messages;
    queued->outbox->queued_bytes -= queued->counted_bytes;
    queued->counted_bytes = messages->awaited_bytes + messages->buffer.size - queued->offset;
    queued->outbox->queued_bytes += queued->counted_bytes;
    queued->growing = false;
}

static void close_tail(struct outbox *outbox)
{
    struct queued *tail = growing_tail(outbox);
    if (tail)
        recount(tail);
}

bool outbox_pour(struct outbox *outbox, const struct shared *whole, size_t *offset,
                 struct buffer *out)
{
    if (whole->awaited_bytes) {
        stream_stall(outbox->stream);
        return true;
    }
    size_t size = MIN(whole->buffer.size - *offset, SOURCE_PIECE_BYTES);
    if (size)
        buffer_add(out, (struct bytes){whole->buffer.data + *offset, size});
    *offset += size;
    return *offset < whole->buffer.size;
}

static bool produce_queued(struct source *source, struct buffer *out)
{
    struct queued *queued = CONTAINER_OF(source, struct queued, source);
    bool has_more = outbox_pour(queued->outbox, queued->messages, &queued->offset, out);
    recount(queued);
    return has_more;
}

static void free_queued(struct source *source)
{
    struct queued *queued = CONTAINER_OF(source, struct queued, source);
    shared_release(queued->messages);
    free(queued);
}

static void append(struct outbox *outbox, struct source *source)
{
    close_tail(outbox);
    DL_APPEND(outbox->queue, source);
    stream_output(outbox->stream);
}

static struct queued *add_queued(struct outbox *outbox, struct shared *messages)
{
    struct queued *queued = NEW(struct queued);
    *queued = (struct queued){.source = {.produce = produce_queued, .free = free_queued},
                              .outbox = outbox,
                              .messages = messages,
                              .growing = true};
    append(outbox, &queued->source);
    return queued;
}

struct buffer *outbox_tail(struct outbox *outbox)
{
    if (!outbox->queue)
        return stream_output(outbox->stream);
    struct queued *tail = growing_tail(outbox);
    return &(tail ? tail : add_queued(outbox, shared_new()))->messages->buffer;
}

void outbox_add_shared(struct outbox *outbox, struct shared *message)
{
    if (!message->awaited_bytes && message->buffer.size <= COPY_MAX_BYTES) {
        buffer_add(outbox_tail(outbox), buffer_bytes(&message->buffer));
        return;
    }
    add_queued(outbox, shared_hold(message))->is_shared = true;
    close_tail(outbox);
}

void outbox_add_source(struct outbox *outbox, struct source *source)
{
    append(outbox, source);
    outbox->source_count++;
}

size_t outbox_backlog(const struct outbox *outbox)
{
    const struct queued *tail = growing_tail(outbox);
    return stream_backlog(outbox->stream) + outbox->queued_bytes +
           (tail ? tail->messages->buffer.size : 0);
}

size_t outbox_largest_bytes(const struct outbox *outbox)
{
    size_t largest = 0;
    for (const struct source *each = outbox->queue; each; each = each->next) {
        const struct queued *queued =
            each->produce == produce_queued ? CONTAINER_OF(each, struct queued, source) : NULL;
        if (queued && queued->is_shared)
            largest = MAX(largest, queued->counted_bytes);
    }
    return largest;
}

static void drop_first(struct outbox *outbox)
{
    struct source *source = outbox->queue;
    DL_DELETE(outbox->queue, source);
    outbox->source_count -= source->produce != produce_queued;
    source->free(source);
}

bool outbox_refill(struct outbox *outbox)
{
    struct buffer *out = &outbox->stream->output;
    while (outbox->queue && out->size < SOURCE_PIECE_BYTES) {
        size_t size_before = out->size;
        if (!outbox->queue->produce(outbox->queue, out))
            drop_first(outbox);
        else if (out->size == size_before)
            break;
    }
    return outbox->queue;
}

void outbox_clear(struct outbox *outbox)
{
    while (outbox->queue)
        drop_first(outbox);
    outbox->queued_bytes = 0;
}

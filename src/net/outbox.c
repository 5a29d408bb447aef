#include "net/outbox.h"

#include <utlist.h>

#define COPY_MAX_BYTES (8 * KIB)

/* Live messages behind a source. */
struct queued {
    struct source source;
    struct outbox *outbox;
    struct shared *messages;
    size_t offset;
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

static void close_tail(struct outbox *outbox)
{
    struct queued *tail = growing_tail(outbox);
    if (tail) {
        tail->growing = false;
        outbox->queued_bytes += tail->messages->buffer.size;
    }
}

static bool produce_queued(struct source *source, struct buffer *out)
{
    struct queued *queued = CONTAINER_OF(source, struct queued, source);
    if (queued->growing)
        close_tail(queued->outbox);
    const struct buffer *messages = &queued->messages->buffer;
    size_t size = MIN(messages->size - queued->offset, SOURCE_PIECE_BYTES);
    if (size)
        buffer_add(out, (struct bytes){messages->data + queued->offset, size});
    queued->offset += size;
    queued->outbox->queued_bytes -= size;
    return queued->offset < messages->size;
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
    *queued = (struct queued){{produce_queued, free_queued, NULL, NULL}, outbox, messages, 0, true};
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
    if (message->buffer.size <= COPY_MAX_BYTES) {
        buffer_add(outbox_tail(outbox), buffer_bytes(&message->buffer));
        return;
    }
    add_queued(outbox, shared_hold(message));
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

#include "front/edit_encoding.h"

#define COMPONENT_BYTES 8 /* at least, when it is written */

static void encode(struct chore *chore)
{
    struct edit_encoding *self = CONTAINER_OF(chore, struct edit_encoding, chore);
    self->write(&self->out, self);
}

static void deliver(struct chore *chore)
{
    struct edit_encoding *self = CONTAINER_OF(chore, struct edit_encoding, chore);
    self->result->buffer = self->out;
    self->result->awaited_bytes = 0;
    shared_release(self->result);
    edit_release(self->edit);
    bytes_free(self->document_key);
    free(self);
}

struct shared *edit_encoding_start(struct front *front, const struct edit_encoding *order)
{
    struct shared *result = shared_new();
    result->awaited_bytes = order->edit->size_bytes -
                            order->edit->delta.count * (sizeof(struct component) - COMPONENT_BYTES);
    struct edit_encoding *self = NEW(struct edit_encoding);
    *self = *order;
    self->edit = edit_hold(order->edit);
    self->document_key = bytes_clone(order->document_key);
    self->result = shared_hold(result);
    self->chore.free = deliver;
    chore_start(&self->chore, front->options.host, encode);
    chore_drop(&self->chore);
    return result;
}

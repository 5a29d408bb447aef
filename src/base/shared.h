/* shared: a buffer with a count of references, for a message that goes to many. One thread only. */
#pragma once

#include "base/buffer.h"

struct shared {
    size_t references;
    struct buffer buffer;
    size_t awaited_bytes; /* if not 0, the buffer is yet to come, and will be about this large */
};

static inline struct shared *shared_new(void)
{
    struct shared *shared = NEW(struct shared);
    shared->references = 1;
    return shared;
}

static inline struct shared *shared_hold(struct shared *shared)
{
    shared->references++;
    return shared;
}

static inline void shared_release(struct shared *shared)
{
    if (--shared->references)
        return;
    buffer_free(&shared->buffer);
    free(shared);
}

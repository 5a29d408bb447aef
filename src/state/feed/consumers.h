/* consumers: cursors that the cluster keeps for a user, by name. */
#pragma once

#include "state/feed/cursor.h"

#define CONSUMERS_PER_USER_MAX 100
#define NO_CONSUMER_REFUSAL "there is no such consumer"

struct consumer {
    struct bytes name;
    struct cursor cursor;
    bool is_expired;
};

bool consumer_find(const struct state *state, struct bytes user, struct bytes name,
                   struct consumer *out);

struct consumers {
    struct consumer *items;
    size_t count;
};

struct consumers consumers_of(const struct state *state, struct arena *arena, struct bytes user);

/* The `text` of a REQUEST_CONSUMER, whose `name` is the consumer's. An unsaid place deletes it. */
void consumer_request_pack(struct buffer *out, struct feed_place place, bool may_rewind);

/* As it stands after that request. */
struct consumer consumer_of_result(struct arena *arena, struct bytes name, struct bytes body);

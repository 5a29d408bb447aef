/* parts: what lives as long as the front does, beside its clients. */
#pragma once

#include <stdbool.h>

struct front;

enum part_id {
    PART_IDS,
    PART_REDIS,
    PART_ZOOKEEPER,
    PART_FEED,
    PART_COURIER,
    PART_WEBHOOKS,
    PART_COORDINATOR,
    PART_COUNT
};

/* Each is optional. `self` is what `open` returned, which is also in `front->parts`; a part that
 * returns NULL is off. They open in the order above, and stop and are freed in the opposite one. */
struct part {
    void *(*open)(struct front *front);
    bool (*turn)(void *self); /* returns true if it did anything */
    void (*tick)(void *self); /* a few times a second */
    void (*stop)(
        void *self); /* closes its handles, and cancels its requests; the loop then runs out */
    void (*free)(void *self); /* once all clients are gone */
};

extern const struct part ids_part, redis_part, zookeeper_part, feed_part, courier_part,
    webhooks_part, coordinator_part;

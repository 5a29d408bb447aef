/* The Redis port, as a part of the front. */
#include "front/redis/peer.h"

static void *open_port(struct front *front)
{
    if (!front->options.redis_address)
        return NULL;
    struct redis_port *port = NEW(struct redis_port);
    port->front = front;
    /* From the start, so that a subscription needs no round trip to be sure of later messages. */
    port->topic = topic_hold(node_topics(front->options.node), TOPIC_OF_REDIS);
    port->subscriber.hear = subscriptions_hear;
    topic_join(port->topic, &port->subscriber);
    topic_release(port->topic);
    front_listen(front, front->options.redis_address, "Redis clients", peer_start);
    return port;
}

static void tick(void *self)
{
    struct redis_port *port = self;
    loads_sweep(port, front_now_ms(port->front));
}

static void free_port(void *self)
{
    struct redis_port *port = self;
    topic_leave(port->topic, &port->subscriber);
    loads_sweep(port, UINT64_MAX);
    free(port);
}

const struct part redis_part = {.open = open_port, .tick = tick, .free = free_port};

/* The ZooKeeper port: listens, and passes on what the log says about znodes. */
#include "front/zookeeper/connection.h"

static void end_all(struct zk_port *port)
{
    while (port->by_session)
        zk_end(port->by_session, "this node has missed changes");
}

static void hear(struct subscriber *subscriber, struct news *news)
{
    struct zk_port *port = CONTAINER_OF(subscriber, struct zk_port, subscriber);
    if (news->kind == NEWS_GAP)
        end_all(port);
    if (news->kind != NEWS_ANNOUNCEMENT || !port->by_session)
        return;
    arena_clear(&port->scratch);
    struct fields fields = fields_unpack(&port->scratch, news->text);
    uint64_t ended_session_id = fields_uint(&fields);
    if (ended_session_id)
        zk_session_ended(port, ended_session_id);
    while (fields.left && port->watched) {
        enum zk_event event = fields_small(&fields, ZK_CHILDREN_CHANGED);
        zk_watches_fire(port, event, fields_bytes(&fields));
    }
}

static void *open_port(struct front *front)
{
    if (!front->options.zookeeper_address)
        return NULL;
    struct zk_port *port = NEW(struct zk_port);
    port->front = front;
    arena_init(&port->scratch);
    port->topic = topic_hold(node_topics(front->options.node), TOPIC_OF_ZNODES);
    port->subscriber.hear = hear;
    topic_join(port->topic, &port->subscriber);
    topic_release(port->topic);
    front_listen(front, front->options.zookeeper_address, "ZooKeeper clients", zk_connection_start);
    return port;
}

static void free_port(void *self)
{
    struct zk_port *port = self;
    topic_leave(port->topic, &port->subscriber);
    arena_free(&port->scratch);
    free(port);
}

const struct part zookeeper_part = {.open = open_port, .free = free_port};

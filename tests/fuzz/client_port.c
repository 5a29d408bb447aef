#include "fuzz/client_port.h"

#include "front/client.h"
#include "front/token.h"

/* Longer than a write takes on a lone node. */
#define QUIET_MS 12
#define PATIENCE_MS 60000

/* The loop serves as a clock, and runs only to close handles. So no timer on it fires. */
static uv_loop_t loop;
static struct streams streams = {.loop = &loop};

static const struct client_limits limits = {.connections = CLIENT_PORT_ENDS,
                                            .idle_connections = CLIENT_PORT_ENDS,
                                            .transfer_bytes = MIB,
                                            .request_timeout_ms = 10000,
                                            .idle_timeout_ms = 60000,
                                            .user_connections = CLIENT_PORT_ENDS,
                                            .user_subscriptions = 1000,
                                            .user_requests = 10000,
                                            .user_messages = 1000,
                                            .link_percent = 100};

void client_port_open(struct client_port *port)
{
    *port = (struct client_port){.node = lone_node_open()};
    if (!loop.data)
        ASSERT(!uv_loop_init(&loop));
    loop.data = &streams;
    loop.time = port->node->sim->now_ms;
    port->front = front_open(&(struct front_options){.streams = &streams,
                                                     .host = &port->node->host,
                                                     .node = port->node->node,
                                                     .message_bytes = KIB,
                                                     .document_bytes = KIB,
                                                     .client_queue_bytes = MIB,
                                                     .limits = limits,
                                                     .max_depth = 16,
                                                     .session_ttl_ms = 500},
                             "");
    for (size_t i = 0; i < CLIENT_PORT_ENDS; i++)
        far_end_connect(&port->ends[i]);
}

void client_port_close(struct client_port *port)
{
    for (size_t i = 0; i < CLIENT_PORT_ENDS; i++) {
        far_end_close(&port->ends[i]);
        buffer_free(&port->ends[i].received);
    }
    port->front->is_draining = true; /* its listeners are no handles */
    front_stop(port->front);
    uv_run(&loop, UV_RUN_NOWAIT);
    front_free(port->front);
    lone_node_close(port->node);
}

void client_port_run(struct client_port *port, uint64_t duration_ms)
{
    while (duration_ms--) {
        for (size_t i = 0; i < CLIENT_PORT_ENDS; i++)
            far_end_turn(&port->ends[i]);
        front_turn(port->front);
        front_tick(port->front);
        port->node->needs_turn = true;
        sim_step(port->node->sim);
        loop.time = port->node->sim->now_ms;
    }
}

static bool is_busy(const struct client_port *port)
{
    struct node_status status = sim_status(port->node);
    bool is_busy = port->front->waiting || port->front->tasks || port->front->stalled_tasks ||
                   status.applied_index < status.last_index;
    for (size_t i = 0; i < CLIENT_PORT_ENDS; i++)
        is_busy |= port->ends[i].unsent.size > 0;
    return is_busy;
}

void client_port_settle(struct client_port *port)
{
    for (uint64_t spent_ms = 0, quiet_ms = 0; quiet_ms < QUIET_MS; spent_ms++) {
        ASSERT(spent_ms < PATIENCE_MS);
        quiet_ms = is_busy(port) ? 0 : quiet_ms + 1;
        client_port_run(port, 1);
    }
}

void client_port_add_token(const struct client_port *port, const char *user, bool is_admin,
                           struct buffer *out)
{
    struct grant grants[] = {{BYTES("notes"), NO_BYTES, RIGHT_EDIT},
                             {BYTES("wiki"), NO_BYTES, RIGHT_VIEW}};
    struct identity identity = {.user = bytes_of(user),
                                .is_admin = is_admin,
                                .credential.expires_ms = UINT64_MAX,
                                .grants = {grants, COUNT_OF(grants), 0}};
    token_issue(front_charter(port->front)->token_key, &identity, out);
}

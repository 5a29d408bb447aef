/* client_port: the real front end on a lone node, with far ends in place of sockets. */
#pragma once

#include "front/front.h"
#include "fuzz/fake_stream.h"
#include "fuzz/lone_node.h"

#define CLIENT_PORT_ENDS 4

struct client_port {
    struct sim_node *node;
    struct front *front;
    struct far_end ends[CLIENT_PORT_ENDS];
};

/* All its ends are connected. */
void client_port_open(struct client_port *port);
void client_port_close(struct client_port *port);

void client_port_run(struct client_port *port, uint64_t duration_ms);

/* Runs until all that was sent has been dealt with, and fails if that never happens. */
void client_port_settle(struct client_port *port);

/* Appends a token that lets the user edit notes and view wiki, or an admin's. */
void client_port_add_token(const struct client_port *port, const char *user, bool is_admin,
                           struct buffer *out);

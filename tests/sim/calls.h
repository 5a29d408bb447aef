/* calls: writes and reads on a simulated node, as a front end would make them. */
#pragma once

#include "sim/sim.h"

/* The caller's, until it has ended. A crash of its node ends it with an unknown outcome. */
struct sim_call {
    /* Optional, and set before the call starts. `look` is for reads. */
    void (*on_end)(struct sim_call *call);
    void (*look)(struct sim_call *call, struct state *state);
    uint64_t stream;

    struct sim_node *node; /* NULL once it has ended */
    uint64_t version, number, fence, session_id;
    struct bytes body; /* only for `on_end` */
    char message[160];
    enum error_code code;
    bool created;

    bool is_read;
    struct node_write write;
    struct node_read read;
    struct sim_call *prev, *next;
};

void sim_write_start(struct sim_node *node, struct sim_call *call, struct request request);
void sim_read_start(struct sim_node *node, struct sim_call *call);

/* Ends it with an unknown outcome. */
void sim_call_abandon(struct sim_call *call);

/* Whether it ended without a word from the leader. */
bool sim_call_is_unanswered(const struct sim_call *call);

/* These step the cluster until the call has ended. */
struct sim_call sim_write(struct sim_node *node, struct request request);
struct sim_call sim_read(struct sim_node *node);

/* Replaces the text of the document that is named `id`, with `size` bytes that it never had. */
void sim_put_start(struct sim_node *node, struct sim_call *call, const char *id, size_t size);
struct sim_call sim_put(struct sim_node *node, const char *id, size_t size);

/* Tries the request on one node after another, until it is carried out or refused for good. */
struct sim_call sim_insist(struct sim *sim, struct request request);

/* The call must have ended with `code`. */
#define EXPECT_CODE(call, expected) sim_expect_code(call, expected, __FILE__, __LINE__)
#define EXPECT_DONE(call) EXPECT_CODE(call, NO_ERROR)
void sim_expect_code(struct sim_call call, enum error_code expected, const char *file, int line);

/* The key of a document in the tests' collection. Valid until the next call. */
struct bytes sim_document_key(const char *id);

/* puppet: the test speaks for all members but node 1, to bring that into an exact situation. */
#pragma once

#include "sim/sim.h"

struct puppet_entry {
    uint64_t term;
    size_t members;       /* if not 0, it is a change to that many: three voters, then standbys */
    struct bytes garbage; /* if not empty, it is a change to this */
};

struct puppet_append {
    uint64_t from, term, previous_index, previous_term, commit_index;
    struct puppet_entry entries[3]; /* up to the first of term 0 */
};

/* Starts node 1, and waits for its links. */
struct sim_node *puppets_surround(struct sim *sim);

/* These reach node 1 at once, and return whether it took the frame. */
bool puppet_append(struct sim *sim, struct puppet_append append);
bool puppet_send_numbers(struct sim *sim, uint64_t from, enum frame_type type,
                         const uint64_t *numbers, size_t count);

#define PUPPET_SEND(sim, from, type, ...)                                 \
    puppet_send_numbers(sim, from, type, (const uint64_t[]){__VA_ARGS__}, \
                        COUNT_OF(((const uint64_t[]){__VA_ARGS__})))

/* Steps until a frame of that type reaches a puppet, and returns it without its bytes. */
struct sim_frame puppet_await(struct sim *sim, enum frame_type type);

/* Raft's promises, checked after each frame and each turn. */
#include "sim/sim.h"

#include "node/parts.h"

/* The slot for `place`, which is 0 until it is set. */
#define SLOT(slots, place)               \
    ({                                   \
        while ((slots).count <= (place)) \
            VECTOR_PUSH(slots, 0);       \
        &(slots).items[place];           \
    })

static void check_leader(struct sim_node *node)
{
    const struct consensus *consensus = node->node->consensus;
    uint64_t term = consensus_term(consensus);
    if (consensus_role(consensus) != ROLE_LEADER)
        return;
    uint64_t *leader = SLOT(node->sim->leader_by_term, term);
    EXPECT_OR(!*leader || *leader == node->id, "term %" PRIu64 " has two leaders", term);
    *leader = node->id;
}

static void check_commits(struct sim_node *node)
{
    const struct log *log = consensus_log(node->node->consensus);
    uint64_t commit_index = consensus_commit_index(node->node->consensus);
    EXPECT_OR(commit_index >= node->seen_commit_index,
              "the commit index went back from %" PRIu64 " to %" PRIu64, node->seen_commit_index,
              commit_index);
    for (uint64_t index = MAX(node->seen_commit_index + 1, log_first_index(log));
         index <= commit_index; index++) {
        uint64_t *term = SLOT(node->sim->committed_term_by_index, index);
        EXPECT_OR(!*term || *term == log_term(log, index),
                  "two entries have committed at index %" PRIu64, index);
        *term = log_term(log, index);
    }
    node->seen_commit_index = commit_index;
}

void sim_check_invariants(struct sim_node *node)
{
    check_leader(node);
    check_commits(node);
}

/* What each node promises at all times, checked after each frame, job, tick and turn. */
#include "sim/sim.h"

#include "consensus/driver.h"
#include "node/parts.h"

/* The slot for `place`, which is 0 until it is set. */
#define SLOT(slots, place)               \
    ({                                   \
        while ((slots).count <= (place)) \
            VECTOR_PUSH(slots, 0);       \
        &(slots).items[place];           \
    })

/* A vote that a restart forgets seldom makes two leaders, so the vote itself is watched. */
static void check_vote(struct sim_node *node)
{
    const struct raft *raft = &node->node->consensus->raft;
    struct vote vote = {raft->current_term, raft->voted_for}, seen = node->seen_vote;
    EXPECT_OR(vote.term > seen.term ||
                  (vote.term == seen.term && (!seen.candidate || vote.candidate == seen.candidate)),
              "went back on its vote for node %" PRIu64 " in term %" PRIu64, seen.candidate,
              seen.term);
    node->seen_vote = vote;
}

static void check_leader(struct sim_node *node)
{
    const struct consensus *consensus = node->node->consensus;
    uint64_t term = consensus_term(consensus);
    if (consensus_role(consensus) != ROLE_LEADER)
        return;
    uint64_t *leader = SLOT(node->sim->leader_by_term, term);
    EXPECT_OR(!*leader || *leader == node->id, "term %" PRIu64 " has two leaders", term);
    node->sim->tally[TALLY_ELECTIONS] += !*leader;
    *leader = node->id;
}

/* A node that is down cannot be asked, but what it has lost shows when it is back. */
static bool may_have_synced(const struct sim_node *node, uint64_t index, uint64_t term)
{
    const struct log *log = node->node ? consensus_log(node->node->consensus) : NULL;
    return !log || index < log_first_index(log) ||
           (index <= log_stored_index(log) && log_term(log, index) == term);
}

static void check_synced_by_majority(struct sim_node *leader, uint64_t index, uint64_t term)
{
    const struct members *members = consensus_members(leader->node->consensus);
    size_t copies = 0;
    VECTOR_EACH (member, *members)
        copies += member->votes && may_have_synced(&leader->sim->nodes[member->id], index, term);
    EXPECT_OR(copies > members_count_voters(members) / 2,
              "entry %" PRIu64 " committed before a majority had synced it", index);
}

/* A follower may not have the members that the commit went by, but it relies on the leader too. */
static void check_synced_by_two(struct sim *sim, uint64_t index, uint64_t term)
{
    size_t copies = 0;
    VECTOR_EACH (machine, sim->machines)
        copies += machine->is_puppet || may_have_synced(machine, index, term);
    EXPECT_OR(copies >= 2, "a follower took entry %" PRIu64 " as committed too early", index);
    sim->tally[TALLY_INFERRED_COMMITS]++;
}

static void note_first_commit(struct sim_node *node, uint64_t index)
{
    struct log *log = consensus_log(node->node->consensus);
    if (consensus_role(node->node->consensus) == ROLE_LEADER)
        check_synced_by_majority(node, index, log_term(log, index));
    else if (members_count_voters(consensus_members(node->node->consensus)) > 1)
        check_synced_by_two(node->sim, index, log_term(log, index));
    node->sim->tally[TALLY_COMMITS]++;
    SIM_TELL_ACTORS(node->sim, after_commit, index, log_get(log, index));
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
        if (!*term)
            note_first_commit(node, index);
        *term = log_term(log, index);
    }
    node->seen_commit_index = commit_index;
}

/* Unless a test damages files, a check of replicas must find them whole and equal. */
static void check_finding(struct sim_node *node)
{
    const struct finding *finding = &node->node->checker.finding;
    if (!node->sim->options.has_sound_files || finding->index == node->seen_finding_index)
        return;
    node->seen_finding_index = finding->index;
    node->sim->tally[TALLY_REPLICA_CHECKS] += finding->index != 0;
    uint64_t *digest = SLOT(node->sim->digest_by_index, finding->index);
    EXPECT_OR(!finding->problem[0], "a check of a sound replica found: %s", finding->problem);
    EXPECT_OR(!*digest || *digest == finding->digest, "two replicas differ at entry %" PRIu64,
              finding->index);
    *digest = finding->digest;
}

void sim_check_invariants(struct sim_node *node)
{
    if (node->power.is_cut)
        return;
    check_vote(node);
    check_leader(node);
    check_commits(node);
    check_finding(node);
}

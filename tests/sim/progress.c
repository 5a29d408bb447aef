#include "sim/progress.h"

#include "sim/calls.h"

#define RETRY_MS 20

struct probe {
    struct sim_call call;
    bool has_written, has_read;
    uint64_t next_try_ms;
};

static void note_answer(struct sim_call *call)
{
    struct probe *probe = CONTAINER_OF(call, struct probe, call);
    if (!call->code)
        *(call->is_read ? &probe->has_read : &probe->has_written) = true;
}

/* True once the node has served both calls. */
static bool keep_probing(struct probe *probe, struct sim_node *node)
{
    if (probe->has_read || probe->call.node || node->sim->now_ms < probe->next_try_ms ||
        !sim_status(node).ready)
        return probe->has_read;
    probe->next_try_ms = node->sim->now_ms + RETRY_MS;
    probe->call.on_end = note_answer;
    if (probe->has_written)
        sim_read_start(node, &probe->call);
    else
        sim_put_start(node, &probe->call, "probe", 8);
    return false;
}

static void describe_nodes(struct sim *sim)
{
    VECTOR_EACH (node, sim->machines) {
        struct node_status status = sim_status(node);
        log_line(LOG_INFO,
                 "node %" PRIu64 " is %sready, in term %" PRIu64 " under node %" PRIu64
                 "; it has logged %" PRIu64 ", committed %" PRIu64 ", applied %" PRIu64
                 " and merged %" PRIu64,
                 node->id, status.ready ? "" : "not ", status.term, status.leader,
                 status.last_index, status.commit_index, status.applied_index, status.merged_index);
    }
}

/* Probes the set of nodes until any of them has answered. */
static void expect_answer(struct sim *sim, unsigned nodes, uint64_t limit_ms)
{
    struct probe probes[SIM_MAX_ID + 1] = {0};
    uint64_t deadline_ms = sim->now_ms + limit_ms;
    for (bool has_answered = false; !has_answered;) {
        if (sim->now_ms >= deadline_ms)
            describe_nodes(sim);
        EXPECT_OR(sim->now_ms < deadline_ms,
                  "no progress within %" PRIu64 " ms on the set of nodes %#x", limit_ms, nodes);
        sim_step_at_most_to(sim, deadline_ms);
        VECTOR_EACH (node, sim->machines)
            has_answered |= nodes & SIM_SET(node->id) && keep_probing(&probes[node->id], node);
    }
    VECTOR_EACH (node, sim->machines)
        if (probes[node->id].call.node)
            sim_call_abandon(&probes[node->id].call);
}

void progress_expect(struct sim *sim)
{
    expect_answer(sim, ~0U, PROGRESS_LIMIT_MS);
}

void progress_expect_of_all_members(struct sim *sim)
{
    const struct members members = *sim_status(sim_await_leader(sim)).members;
    VECTOR_EACH (member, members)
        expect_answer(sim, SIM_SET(member->id), SIM_PATIENCE_MS);
}

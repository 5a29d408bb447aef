#include "sim/sim.h"

#include <stdio.h>

#include "node/founding.h"
#include "sim/calls.h"

#define AMPLE_RETENTION_BYTES (256 * MIB)
#define FEW_SEEDS 4
#define MAX_TURNS_PER_STEP 1000

struct sim_address sim_address(uint64_t id)
{
    struct sim_address address;
    snprintf(address.text, sizeof address.text, "node%u:1", (unsigned)(uint8_t)id);
    return address;
}

struct sim_node *sim_add_machine(struct sim *sim, uint64_t id)
{
    ASSERT(id == sim->machines.count + 1 && id <= SIM_MAX_ID);
    sim->machines.count = id;
    struct sim_node *node = &sim->nodes[id];
    node->sim = sim;
    node->id = id;
    node->cluster_version = CLUSTER_VERSION;
    node->store = memory_store_open();
    memory_disk_init(&node->disk);
    consensus_prepare_disk(&node->disk.disk);
    sim_power_init(node);
    sim_host_init(node);
    sim_network_init(node);
    return node;
}

struct sim *sim_open(uint64_t seed, struct sim_options options)
{
    struct sim *sim = NEW(struct sim);
    sim->options = options;
    if (!options.election_timeout_ms)
        sim->options.election_timeout_ms = SIM_ELECTION_TIMEOUT_MS;
    sim->seed = sim->random.state = seed;
    sim->machines.items = &sim->nodes[1];
    sim->now_ms = 1;
    sim->max_delay_ms = 3;
    bulk_bytes = options.bulk_bytes ? options.bulk_bytes : USUAL_BULK_BYTES;
    sim_logging_start(seed);
    sim_speak_as(sim, 0);

    struct charter charter = {.cluster_version = CLUSTER_VERSION};
    for (uint64_t id = 1; id <= options.voters + options.standbys; id++)
        charter_add_member(&charter, bytes_of(sim_address(id).text), id <= options.voters);
    VECTOR_EACH (member, charter.members)
        cluster_found(sim_add_machine(sim, member->id)->store, SIM_EPOCH, &charter);
    return sim;
}

void sim_close(struct sim *sim)
{
    VECTOR_EACH (node, sim->machines)
        if (node->node)
            sim_crash(node);
    VECTOR_EACH (node, sim->machines) {
        sim_network_free(node);
        memory_store_close(node->store);
        memory_disk_free(&node->disk);
    }
    VECTOR_FREE(sim->leader_by_term);
    VECTOR_FREE(sim->committed_term_by_index);
    VECTOR_FREE(sim->digest_by_index);
    free(sim);
}

struct seed_range sim_seeds(uint64_t count)
{
    uint64_t first = number_from_environment("SEED", 1);
    return (struct seed_range){
        first, first + number_from_environment("CASES", getenv("SEED") ? 1 : count)};
}

void sim_try_seeds(struct sim_options options, void (*scenario)(struct sim *sim))
{
    struct seed_range seeds = sim_seeds(options.seeds ? options.seeds : FEW_SEEDS);
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++) {
        struct sim *sim = sim_open(seed, options);
        scenario(sim);
        sim_close(sim);
    }
}

static uint64_t tick_ms(const struct sim *sim)
{
    return sim->options.election_timeout_ms / 10;
}

void sim_start(struct sim_node *node)
{
    struct sim *sim = node->sim;
    size_t retention = sim->options.log_retention_bytes;
    ASSERT(!node->node);
    sim_speak_as(sim, node->id);
    node->node = node_open(&(struct node_options){
        .consensus = {.id = node->id,
                      .host = &node->host,
                      .disk = &node->disk.disk,
                      .network = &node->network,
                      .store = node->store,
                      .election_timeout_ms = sim->options.election_timeout_ms,
                      .log_retention_bytes = retention ? retention : AMPLE_RETENTION_BYTES},
        .limits = {.content = {.size_bytes = 64 * MIB, .depth = 128},
                   .message_bytes = 16 * MIB,
                   .history_ms = sim->options.history_ms},
        .cache_bytes = sim->options.cache_bytes,
        .cluster_version = node->cluster_version});
    node->next_tick_ms = sim->now_ms + random_below(&sim->random, tick_ms(sim));
    node->seen_commit_index = node->paused_until_ms = 0;
    node->needs_turn = true;
    sim_check_invariants(node);
    sim_speak_as(sim, 0);
    SIM_TELL_ACTORS(sim, after_start, node);
    if (node->power.is_cut)
        sim_crash(node);
}

void sim_start_all(struct sim *sim)
{
    VECTOR_EACH (node, sim->machines)
        if (!node->node && !node->is_puppet)
            sim_start(node);
}

void sim_crash(struct sim_node *node)
{
    struct sim *sim = node->sim;
    log_line(LOG_INFO, "crashing node %" PRIu64, node->id);
    sim->tally[TALLY_CRASHES]++;
    SIM_TELL_ACTORS(sim, before_crash, node);
    while (node->calls)
        sim_call_abandon(node->calls);
    sim_host_lose_power(node);
    node_close(node->node);
    sim_host_end_jobs(node);
    node->node = NULL;
    sim_power_restore(node);
    VECTOR_EACH (peer, sim->machines)
        sim_reset_link(sim, node->id, peer->id);
}

/* In the order of the real loop: input and finished jobs, the tick, then turns. */
static void step_node(struct sim_node *node)
{
    struct sim *sim = node->sim;
    sim_network_deliver(node);
    sim_host_run_jobs(node);
    if (sim->now_ms >= node->next_tick_ms && !node->power.is_cut) {
        node->next_tick_ms = sim->now_ms + tick_ms(sim);
        node->needs_turn = true;
        sim_speak_as(sim, node->id);
        node_tick(node->node);
        sim_check_invariants(node);
    }
    for (int turns = 0; node->needs_turn && !node->power.is_cut; turns++) {
        sim_speak_as(sim, node->id);
        EXPECT_OR(turns < MAX_TURNS_PER_STEP, "the loop spins");
        node->needs_turn = false;
        bool has_more = node_turn(node->node);
        node->needs_turn |= has_more;
        sim_check_invariants(node);
    }
    if (node->power.is_cut)
        sim_crash(node);
}

static uint64_t next_event_ms(const struct sim_node *node)
{
    if (!node->node)
        return node->is_puppet ? sim_network_next_frame_ms(node) : SIM_NEVER;
    if (node->needs_turn)
        return node->paused_until_ms;
    uint64_t frame_ms = sim_network_next_frame_ms(node), job_ms = sim_host_next_job_ms(node);
    return MAX(MIN(MIN(frame_ms, job_ms), node->next_tick_ms), node->paused_until_ms);
}

void sim_step_at_most_to(struct sim *sim, uint64_t limit_ms)
{
    uint64_t due_ms[SIM_MAX_ID + 1] = {0}, next_ms = sim_network_tend_links(sim);
    VECTOR_EACH (node, sim->machines) {
        due_ms[node->id] = next_event_ms(node);
        next_ms = MIN(next_ms, due_ms[node->id]);
    }
    sim->now_ms = MAX(sim->now_ms + 1, MIN(MIN(next_ms, sim->next_act_ms), limit_ms));
    VECTOR_EACH (node, sim->machines) {
        if (due_ms[node->id] <= sim->now_ms)
            (node->is_puppet ? sim_network_deliver : step_node)(node);
    }
    sim_speak_as(sim, 0);
    sim_actors_act(sim);
}

void sim_step(struct sim *sim)
{
    sim_step_at_most_to(sim, sim->now_ms + tick_ms(sim));
}

void sim_run(struct sim *sim, uint64_t duration_ms)
{
    for (uint64_t end_ms = sim->now_ms + duration_ms; sim->now_ms < end_ms;)
        sim_step_at_most_to(sim, end_ms);
}

struct sim_node *sim_any_machine(struct sim *sim)
{
    return &sim->machines.items[random_below(&sim->random, sim->machines.count)];
}

struct sim_node *sim_leader(struct sim *sim)
{
    struct sim_node *leader = NULL;
    VECTOR_EACH (node, sim->machines) {
        struct node_status status = node->node ? sim_status(node) : (struct node_status){0};
        if (status.role == ROLE_LEADER && status.ready &&
            (!leader || status.term > sim_status(leader).term))
            leader = node;
    }
    return leader;
}

struct sim_node *sim_await_leader(struct sim *sim)
{
    SIM_UNTIL(sim, sim_leader(sim));
    return sim_leader(sim);
}

struct sim_node *sim_boot(struct sim *sim)
{
    sim_start_all(sim);
    VECTOR_EACH (node, sim->machines)
        SIM_UNTIL(sim, !node->node || (sim_leader(sim) && sim_status(node).ready &&
                                       node_report(sim_leader(sim)->node, node->id)));
    return sim_leader(sim);
}

struct sim_node *sim_other(struct sim *sim, unsigned excluded)
{
    VECTOR_EACH (node, sim->machines)
        if (node->node && !(excluded & SIM_SET(node->id)))
            return node;
    fatal("no other node is up");
}

static bool is_replica(const struct sim_node *node, const struct sim_node *leader)
{
    return node->node && members_find(sim_status(leader).members, node->id);
}

static bool all_have_merged(struct sim *sim)
{
    const struct sim_node *leader = sim_leader(sim);
    VECTOR_EACH (node, sim->machines)
        if (!leader || (is_replica(node, leader) &&
                        sim_status(node).merged_index != sim_status(leader).last_index))
            return false;
    return true;
}

void sim_expect_equal_replicas(struct sim *sim)
{
    SIM_UNTIL(sim, all_have_merged(sim));
    const struct sim_node *leader = sim_leader(sim);
    VECTOR_EACH (node, sim->machines)
        EXPECT_OR(!is_replica(node, leader) || memory_stores_equal(node->store, leader->store),
                  "the stores of nodes %" PRIu64 " and %" PRIu64 " differ", node->id, leader->id);
}

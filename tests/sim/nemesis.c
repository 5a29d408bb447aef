#include "sim/nemesis.h"

#include "sim/admin.h"

#define MEAN_CALM_MS 400

struct nemesis {
    struct sim_companion companion;
    struct sim_companion *next;
    struct sim *sim;
    struct workload *workload;
    bool members_are_fixed;
};

/* The leader gets more than its share. */
static struct sim_node *pick_victim(struct sim *sim)
{
    struct sim_node *leader = sim_leader(sim);
    return leader && random_chance(&sim->random, 40)
               ? leader
               : &sim->nodes[1 + random_below(&sim->random, sim->machines.count)];
}

static void heal(struct nemesis *nemesis)
{
    workload_set_minority(nemesis->workload, 0);
    sim_heal(nemesis->sim);
}

static void cut_off_minority(struct nemesis *nemesis)
{
    struct sim *sim = nemesis->sim;
    unsigned side = 0;
    for (uint64_t i = 0; i < (sim->machines.count - 1) / 2; i++)
        side |= SIM_SET(pick_victim(sim)->id);
    heal(nemesis);
    sim_partition(sim, side);
    if (nemesis->members_are_fixed)
        workload_set_minority(nemesis->workload, side);
}

static void crash(struct sim_node *node)
{
    if (node->node)
        sim_crash(node);
}

/* Either may come first: the store can run out of room before the disk looks low. */
static void fill_disk(struct sim_node *node, unsigned percent)
{
    node->disk.space.is_low = random_chance(&node->sim->random, percent);
    memory_store_set_full(node->store, random_chance(&node->sim->random, percent));
}

static void repair_machines(struct sim *sim)
{
    VECTOR_EACH (node, sim->machines)
        fill_disk(node, 0);
    sim_start_all(sim);
}

static void strike(struct nemesis *nemesis)
{
    struct sim *sim = nemesis->sim;
    struct sim_node *victim = pick_victim(sim);
    uint64_t choice = random_below(&sim->random, 100);
    if (choice < 14) {
        crash(victim);
    } else if (choice < 16) {
        VECTOR_EACH (node, sim->machines)
            crash(node);
    } else if (choice < 26) {
        cut_off_minority(nemesis);
    } else if (choice < 31) {
        sim_block(sim, victim->id, pick_victim(sim)->id);
    } else if (choice < 45) {
        VECTOR_EACH (node, sim->machines)
            sim_reset_link(sim, victim->id, node->id);
    } else if (choice < 51) {
        victim->paused_until_ms = sim->now_ms + random_below(&sim->random, 1500);
    } else if (choice < 57) {
        victim->max_job_ms = random_chance(&sim->random, 40) ? 60 : 2;
    } else if (choice < 62) {
        sim->max_delay_ms = random_chance(&sim->random, 40) ? 50 : 3;
    } else if (choice < 66) {
        fill_disk(victim, 70);
    } else if (choice < 80) {
        heal(nemesis);
    } else {
        repair_machines(sim);
    }
}

static void step(struct sim_companion *companion)
{
    struct nemesis *nemesis = CONTAINER_OF(companion, struct nemesis, companion);
    nemesis->next->step(nemesis->next);
    if (!random_below(&nemesis->sim->random, MEAN_CALM_MS))
        strike(nemesis);
}

static void before_crash(struct sim_companion *companion, struct sim_node *node)
{
    struct sim_companion *next = CONTAINER_OF(companion, struct nemesis, companion)->next;
    next->before_crash(next, node);
}

struct workload_counts nemesis_run(struct sim *sim, uint64_t duration_ms,
                                   void (*meanwhile)(struct sim *sim))
{
    sim_start_all(sim);
    struct workload *workload = workload_start(sim);
    struct nemesis nemesis = {{step, before_crash}, sim->companion, sim, workload, !meanwhile};
    sim->companion = &nemesis.companion;
    for (uint64_t end_ms = sim->now_ms + duration_ms; sim->now_ms < end_ms; sim_step(sim))
        if (meanwhile)
            meanwhile(sim);

    sim->companion = nemesis.next;
    heal(&nemesis);
    repair_machines(sim);
    SIM_UNTIL(sim, admin_members_have_settled(sim) && !sim_status(sim_leader(sim)).disks_are_full);
    return workload_finish(workload);
}

#include "sim/nemesis.h"

#define USUAL_JOB_MS 2
#define USUAL_DELAY_MS 3
#define MAX_STRIKE_DELAY_MS 10
#define MAX_RESTART_MS 100
#define HOUR_MS 3600000

static struct random *random_of(struct nemesis *nemesis)
{
    return &nemesis->actor.sim->random;
}

/* The leader gets more than its share. */
static struct sim_node *pick_victim(struct sim *sim)
{
    struct sim_node *leader = sim_leader(sim);
    return leader && random_chance(&sim->random, 40) ? leader : sim_any_machine(sim);
}

static void heal_network(struct nemesis *nemesis)
{
    workload_set_minority(nemesis->workload, 0);
    sim_heal(nemesis->actor.sim);
}

static void crash(struct nemesis *nemesis, struct sim_node *victim)
{
    (void)nemesis;
    if (victim->node)
        sim_crash(victim);
}

static void restart(struct nemesis *nemesis, struct sim_node *victim)
{
    crash(nemesis, victim);
    sim_start(victim);
}

static void black_out(struct nemesis *nemesis, struct sim_node *victim)
{
    VECTOR_EACH (node, victim->sim->machines)
        crash(nemesis, node);
}

/* A log is restarted in the steps that follow a swap, so the longer fuses reach into that. */
static void set_fuse(struct nemesis *nemesis, struct sim_node *victim)
{
    struct random *random = random_of(nemesis);
    enum storage_step step = (enum storage_step)random_below(random, STORAGE_STEPS);
    uint64_t length = random_below(random, random_chance(random, 60) ? 2 : 12);
    /* Which node will need a copy cannot be told yet. */
    VECTOR_EACH (node, victim->sim->machines)
        if (node == victim || (step == STEP_SWAP_STORE && !node->power.fuse.is_set))
            node->power.fuse = (struct sim_fuse){.is_set = true, .step = step, .length = length};
}

static void end_shutdown(struct nemesis *nemesis)
{
    if (nemesis->leaver)
        crash(nemesis, nemesis->leaver);
}

static void shut_down(struct nemesis *nemesis, struct sim_node *victim)
{
    if (!victim->node)
        return;
    nemesis->leaver = victim;
    node_leave(victim->node);
}

static void cut_off_minority(struct nemesis *nemesis, struct sim_node *victim)
{
    struct sim *sim = victim->sim;
    unsigned side = SIM_SET(victim->id);
    for (uint64_t size = 1; size < (sim->options.voters - 1) / 2; size++)
        side |= SIM_SET(pick_victim(sim)->id);
    heal_network(nemesis);
    sim_partition(sim, side);
    if (nemesis->mix.members_are_fixed && sim->options.voters > 1)
        workload_set_minority(nemesis->workload, side);
    workload_read_on(nemesis->workload, victim); /* before it finds out */
    /* A leader keeps its log for a member whose link is still up, so this leads to more copies. */
    if (random_chance(&sim->random, 60))
        VECTOR_EACH (node, sim->machines)
            sim_reset_link(sim, victim->id, node->id);
}

/* On top of earlier ones, these also make bridges and rings. */
static void split(struct nemesis *nemesis, struct sim_node *victim)
{
    struct sim *sim = victim->sim;
    if (random_chance(random_of(nemesis), 40)) {
        sim_partition(sim, (unsigned)random_next(random_of(nemesis)));
        return;
    }
    uint64_t other = sim_any_machine(sim)->id;
    sim_block(sim, victim->id, other);
    sim_block(sim, other, victim->id);
}

static void block_one_way(struct nemesis *nemesis, struct sim_node *victim)
{
    bool is_deaf = random_chance(random_of(nemesis), 50);
    VECTOR_EACH (node, victim->sim->machines)
        if (random_chance(random_of(nemesis), 60))
            sim_block(victim->sim, (is_deaf ? node : victim)->id, (is_deaf ? victim : node)->id);
}

static void reset_links(struct nemesis *nemesis, struct sim_node *victim)
{
    VECTOR_EACH (node, victim->sim->machines)
        if (random_chance(random_of(nemesis), 70))
            sim_reset_link(victim->sim, victim->id, node->id);
}

static void slow_network(struct nemesis *nemesis, struct sim_node *victim)
{
    victim->sim->max_delay_ms = RANDOM_PICK(random_of(nemesis), 1, 15, 50, 200);
}

static void send_frames_astray(struct nemesis *nemesis, struct sim_node *victim)
{
    victim->sim->stray_percent = (unsigned)RANDOM_PICK(random_of(nemesis), 3, 15, 40);
}

static void pause_node(struct nemesis *nemesis, struct sim_node *victim)
{
    victim->sim->tally[TALLY_PAUSES]++;
    victim->paused_until_ms = victim->sim->now_ms + random_below(random_of(nemesis), 1500);
}

/* A monotonic clock can only jump ahead. */
static void jump_clock(struct nemesis *nemesis, struct sim_node *victim)
{
    struct random *random = random_of(nemesis);
    victim->sim->tally[TALLY_CLOCK_JUMPS]++;
    if (random_chance(random, 50))
        victim->wall_clock_error_ms =
            (int64_t)random_below(random, (uint64_t)2 * HOUR_MS) - HOUR_MS;
    else
        sim_skip_clock(victim, RANDOM_PICK(random, 100, 400, 2000, 10000));
}

static void slow_disk(struct nemesis *nemesis, struct sim_node *victim)
{
    victim->max_job_ms = RANDOM_PICK(random_of(nemesis), 0, 15, 60, 200);
}

/* Either may come first: the store can run out of room before the disk looks low. */
static void fill_one_disk(struct nemesis *nemesis, struct sim_node *victim)
{
    struct disk_space *space = &victim->disk.space;
    space->is_low = random_chance(random_of(nemesis), 70);
    space->is_exhausted = space->is_low && random_chance(random_of(nemesis), 30);
    memory_store_set_full(victim->store, random_chance(random_of(nemesis), 70));
}

/* Replicas grow alike, so their disks often fill together. */
static void fill_disks(struct nemesis *nemesis, struct sim_node *victim)
{
    bool fills_all = random_chance(random_of(nemesis), 30);
    VECTOR_EACH (node, victim->sim->machines)
        if (fills_all || node == victim)
            fill_one_disk(nemesis, node);
}

static const struct {
    const char *name;
    void (*inflict)(struct nemesis *nemesis, struct sim_node *victim);
} faults[FAULT_KINDS] = {
    [FAULT_CRASH] = {"crash", crash},
    [FAULT_RESTART] = {"restart", restart},
    [FAULT_BLACKOUT] = {"blackout", black_out},
    [FAULT_CRASH_AT_STEP] = {"crash at a step", set_fuse},
    [FAULT_SHUTDOWN] = {"shutdown", shut_down},
    [FAULT_MINORITY] = {"minority", cut_off_minority},
    [FAULT_SPLIT] = {"split", split},
    [FAULT_ONE_WAY] = {"one-way block", block_one_way},
    [FAULT_RESET] = {"reset", reset_links},
    [FAULT_SLOW_NETWORK] = {"slow network", slow_network},
    [FAULT_STRAY_FRAMES] = {"stray frames", send_frames_astray},
    [FAULT_PAUSE] = {"pause", pause_node},
    [FAULT_CLOCK_JUMP] = {"clock jump", jump_clock},
    [FAULT_SLOW_DISK] = {"slow disk", slow_disk},
    [FAULT_FULL_DISK] = {"full disk", fill_disks},
};

const char *fault_name(enum fault fault)
{
    return faults[fault].name;
}

/* Each thing that may be broken is mended with that chance. */
static void repair(struct nemesis *nemesis, unsigned percent)
{
    struct sim *sim = nemesis->actor.sim;
    log_line(LOG_INFO, "repairing");
    if (random_chance(&sim->random, percent))
        heal_network(nemesis);
    if (random_chance(&sim->random, percent)) {
        sim->max_delay_ms = USUAL_DELAY_MS;
        sim->stray_percent = 0;
    }
    VECTOR_EACH (node, sim->machines) {
        if (!random_chance(&sim->random, percent))
            continue;
        node->max_job_ms = USUAL_JOB_MS;
        node->disk.space.is_low = node->disk.space.is_exhausted = false;
        memory_store_set_full(node->store, false);
        if (!node->node)
            sim_start(node);
    }
}

static enum fault draw_fault(struct nemesis *nemesis)
{
    uint64_t total = 0;
    for (enum fault fault = 0; fault < FAULT_KINDS; fault++)
        total += nemesis->mix.weights[fault];
    uint64_t choice = random_below(random_of(nemesis), total);
    enum fault fault = 0;
    for (; choice >= nemesis->mix.weights[fault]; fault++)
        choice -= nemesis->mix.weights[fault];
    return fault;
}

static void strike(struct nemesis *nemesis)
{
    enum fault fault = draw_fault(nemesis);
    struct sim_node *victim = pick_victim(nemesis->actor.sim);
    log_line(LOG_INFO, "fault: %s, at node %" PRIu64, faults[fault].name, victim->id);
    faults[fault].inflict(nemesis, victim);
}

static void act(struct sim_actor *actor)
{
    struct nemesis *nemesis = CONTAINER_OF(actor, struct nemesis, actor);
    struct random *random = random_of(nemesis);
    end_shutdown(nemesis);
    if (nemesis->is_about_to_strike) {
        nemesis->is_about_to_strike = false;
        strike(nemesis);
    } else if (random_chance(random, nemesis->mix.repair_percent)) {
        repair(nemesis, 75);
    } else {
        /* A fault finds the most while calls are under way. */
        nemesis->is_about_to_strike = true;
        if (random_chance(random, 65))
            workload_burst(nemesis->workload);
    }
    sim_actor_wake(actor,
                   random_below(random, nemesis->is_about_to_strike ? MAX_STRIKE_DELAY_MS
                                                                    : 2 * nemesis->mix.gap_ms));
}

static void notice_crash(struct sim_actor *actor, struct sim_node *node)
{
    struct nemesis *nemesis = CONTAINER_OF(actor, struct nemesis, actor);
    if (nemesis->leaver == node)
        nemesis->leaver = NULL;
    /* A forgotten vote does harm only if its node is back before the election is over. */
    if (node->power.is_cut && random_chance(random_of(nemesis), 50))
        sim_actor_wake(&nemesis->supervisor, random_below(random_of(nemesis), MAX_RESTART_MS));
}

static void supervise(struct sim_actor *supervisor)
{
    sim_start_all(supervisor->sim);
}

void nemesis_start(struct nemesis *nemesis, struct sim *sim, struct workload *workload,
                   struct fault_mix mix)
{
    *nemesis = (struct nemesis){.actor = {.act = act, .before_crash = notice_crash},
                                .supervisor.act = supervise,
                                .workload = workload,
                                .mix = mix};
    sim_actor_join(sim, &nemesis->actor);
    sim_actor_join(sim, &nemesis->supervisor);
    sim_actor_wake(&nemesis->actor, 0);
}

void nemesis_finish(struct nemesis *nemesis)
{
    end_shutdown(nemesis);
    VECTOR_EACH (node, nemesis->actor.sim->machines) {
        node->power.fuse = (struct sim_fuse){0};
        node->paused_until_ms = 0;
    }
    repair(nemesis, 100);
    sim_actor_leave(&nemesis->actor);
    sim_actor_leave(&nemesis->supervisor);
}

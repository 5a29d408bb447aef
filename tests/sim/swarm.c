#include "sim/swarm.h"

#include "sim/archivist.h"
#include "sim/locksmith.h"
#include "sim/nemesis.h"
#include "sim/progress.h"
#include "sim/registrar.h"
#include "sim/reshuffler.h"
#include "sim/typist.h"

#define MOST_TYPISTS 4
#define MOST_ARCHIVISTS 3
#define MOST_LOCKSMITHS 4

struct plan {
    struct sim_options cluster;
    uint64_t duration_ms;
    struct fault_mix faults;
    uint64_t call_gap_ms, reshuffle_gap_ms;
    size_t typists;
    struct typist_habits habits;
    size_t archivists;
    struct archivist_habits archiving;
    size_t locksmiths;
    uint64_t locking_gap_ms, numbering_gap_ms; /* the latter is 0 for no registrar */
};

/* Each draw is a statement of its own, because C leaves the order within an initialiser open. */
static void draw_cluster(struct sim_options *cluster, struct random *random)
{
    cluster->voters = RANDOM_PICK(random, 1, 2, 3, 3, 3, 3, 3, 3, 4, 5, 5);
    cluster->standbys = random_chance(random, 15);
    cluster->log_retention_bytes = RANDOM_PICK(random, 256, 512, KIB, KIB, 4 * KIB, 16 * KIB);
    cluster->cache_bytes = RANDOM_PICK(random, 0, 4 * KIB, MIB, MIB);
    cluster->election_timeout_ms = RANDOM_PICK(random, 150, 300, 300, 300, 500);
    cluster->has_sound_files = true;
    cluster->has_stalls = random_chance(random, 30);
}

static void draw_faults(struct fault_mix *faults, struct random *random)
{
    faults->gap_ms = RANDOM_PICK(random, 40, 100, 200, 400);
    faults->repair_percent = (unsigned)RANDOM_PICK(random, 20, 35, 50);
    faults->members_are_fixed = random_chance(random, 60);
    unsigned percent = (unsigned)RANDOM_PICK(random, 20, 50, 90);
    for (enum fault fault = 0; fault < FAULT_KINDS; fault++)
        if (random_chance(random, percent))
            faults->weights[fault] = RANDOM_PICK(random, 1, 3, 9);
    faults->weights[FAULT_CRASH_AT_STEP] *= 3; /* it stands for many places */
    faults->weights[FAULT_BLACKOUT] = (faults->weights[FAULT_BLACKOUT] + 2) / 3;
    faults->weights[RANDOM_PICK(random, FAULT_CRASH, FAULT_CRASH_AT_STEP, FAULT_MINORITY)] += 2;
}

static void draw_habits(struct typist_habits *habits, struct random *random)
{
    habits->gap_ms = RANDOM_PICK(random, 50, 100, 200);
    habits->ttl_ms = RANDOM_PICK(random, SESSION_MIN_TTL_MS, SESSION_MIN_TTL_MS, 1500);
    habits->locking_percent = (unsigned)RANDOM_PICK(random, 0, 10, 30);
    habits->dozing_percent = (unsigned)RANDOM_PICK(random, 0, 5, 15);
    habits->roaming_percent = (unsigned)RANDOM_PICK(random, 0, 3, 10);
    habits->formatting_percent = (unsigned)RANDOM_PICK(random, 0, 25);
    habits->fencing_percent = (unsigned)RANDOM_PICK(random, 20, 80);
}

static void draw_archiving(struct archivist_habits *habits, struct random *random)
{
    habits->gap_ms = RANDOM_PICK(random, 60, 150, 300);
    habits->paste_bytes = RANDOM_PICK(random, 20, 500, 5000, 5000);
    habits->locking_percent = (unsigned)RANDOM_PICK(random, 0, 10, 30);
    habits->destroying_percent = (unsigned)RANDOM_PICK(random, 0, 2, 6);
    habits->json_percent = (unsigned)RANDOM_PICK(random, 0, 30, 90);
    /* Enough for a checkpoint of several parts. */
    if (random_chance(random, 1)) {
        habits->paste_bytes = 300 * KIB;
        habits->gap_ms = 500;
    }
}

static struct plan draw_plan(uint64_t seed)
{
    struct random random = {~seed}; /* the cluster draws from the seed itself */
    struct plan plan = {0};
    draw_cluster(&plan.cluster, &random);
    draw_faults(&plan.faults, &random);
    draw_habits(&plan.habits, &random);
    plan.duration_ms = random_chance(&random, 3) ? 30000 : random_between(&random, 3000, 14000);
    plan.call_gap_ms = RANDOM_PICK(&random, 15, 40, 100, 200);
    plan.reshuffle_gap_ms = RANDOM_PICK(&random, 50, 200, 600);
    plan.typists = RANDOM_PICK(&random, 0, 2, 2, 3, MOST_TYPISTS);
    plan.habits.waiting_percent = (unsigned)RANDOM_PICK(&random, 0, 50, 90);
    plan.habits.switching_percent = (unsigned)RANDOM_PICK(&random, 0, 0, 15);
    plan.cluster.history_ms = RANDOM_PICK(&random, 0, 0, 0, 200, 1000, 3000);
    plan.archivists = RANDOM_PICK(&random, 0, 1, 2, MOST_ARCHIVISTS);
    draw_archiving(&plan.archiving, &random);
    plan.locksmiths = RANDOM_PICK(&random, 0, 0, 0, 2, MOST_LOCKSMITHS);
    plan.locking_gap_ms = RANDOM_PICK(&random, 80, 250);
    plan.numbering_gap_ms = RANDOM_PICK(&random, 0, 0, 0, 40, 150);
    plan.cluster.bulk_bytes = RANDOM_PICK(&random, 0, 0, 60, 200, 1000);
    return plan;
}

static void describe(const struct plan *plan)
{
    log_line(LOG_INFO,
             "%zu voters and %zu standbys, %s; election timeout %" PRIu64
             " ms; %zu bytes of log; %zu typists; faults for %" PRIu64 " ms",
             plan->cluster.voters, plan->cluster.standbys,
             plan->faults.members_are_fixed ? "fixed" : "changing",
             plan->cluster.election_timeout_ms, plan->cluster.log_retention_bytes, plan->typists,
             plan->duration_ms);
    log_line(LOG_INFO,
             "%zu archivists, who paste up to %zu bytes; history is kept for %" PRIu64 " ms",
             plan->archivists, plan->archiving.paste_bytes, plan->cluster.history_ms);
    for (enum fault fault = 0; fault < FAULT_KINDS; fault++)
        if (plan->faults.weights[fault])
            log_line(LOG_INFO, "weight of %s: %" PRIu64, fault_name(fault),
                     plan->faults.weights[fault]);
}

static void play(struct sim *sim, const struct plan *plan)
{
    struct witness *witness = witness_start(sim);
    sim_start_all(sim);
    typists_prepare(sim);
    struct workload *workload = workload_start(sim);
    workload_set_pace(workload, plan->call_gap_ms);
    struct typist typists[MOST_TYPISTS];
    for (unsigned i = 0; i < plan->typists; i++)
        typist_start(&typists[i], witness, i, plan->habits);
    struct archivist archivists[MOST_ARCHIVISTS];
    for (unsigned i = 0; i < plan->archivists; i++)
        archivist_start(&archivists[i], witness, i, plan->archiving);
    struct locksmith locksmiths[MOST_LOCKSMITHS];
    for (unsigned i = 0; i < plan->locksmiths; i++)
        locksmith_start(&locksmiths[i], witness, i, plan->locking_gap_ms);
    struct registrar *registrar =
        plan->numbering_gap_ms ? registrar_start(sim, plan->numbering_gap_ms) : NULL;
    struct reshuffler reshuffler;
    reshuffler_start(&reshuffler, sim, plan->reshuffle_gap_ms);
    if (plan->faults.members_are_fixed)
        reshuffler_stop(&reshuffler);

    struct nemesis nemesis;
    nemesis_start(&nemesis, sim, workload, plan->faults);
    sim_run(sim, plan->duration_ms);
    reshuffler_stop(&reshuffler);
    nemesis_finish(&nemesis);
    progress_expect(sim);

    workload_stop(workload);
    for (size_t i = 0; i < plan->typists; i++)
        typist_stop(&typists[i]);
    for (size_t i = 0; i < plan->archivists; i++)
        archivist_finish(&archivists[i]);
    for (size_t i = 0; i < plan->locksmiths; i++)
        locksmith_finish(&locksmiths[i]);
    if (registrar)
        registrar_finish(registrar);
    reshuffler_finish(&reshuffler);
    progress_expect_of_all_members(sim);
    typists_finish(typists, plan->typists);
    /* Nobody renews any more, so a session that stays would stay for ever. */
    SIM_UNTIL(sim, !witness->state->sessions_by_id);
    workload_finish(workload);
    witness_finish(witness, sim_leader(sim)->store);
}

struct swarm_outcome swarm_run(uint64_t seed)
{
    struct plan plan = draw_plan(seed);
    struct sim *sim = sim_open(seed, plan.cluster);
    describe(&plan);
    play(sim, &plan);
    struct swarm_outcome outcome = {.simulated_ms = sim->now_ms, .trace = sim->trace};
    memcpy(outcome.tally, sim->tally, sizeof outcome.tally);
    sim_close(sim);
    return outcome;
}

void swarm_add_outcome(struct swarm_outcome *total, const struct swarm_outcome *outcome)
{
    total->simulated_ms += outcome->simulated_ms;
    total->trace ^= outcome->trace;
    for (enum tally tally = 0; tally < TALLY_KINDS; tally++)
        total->tally[tally] += outcome->tally[tally];
}

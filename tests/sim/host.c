/* A simulated machine's clock and workers. A job works after one delay, and ends after another. */
#include "sim/sim.h"

#define STALL_MS 12
#define LONG_JOB_MS 6
#define READINGS_PER_STALL 400

static struct sim_node *node_of(struct host *host)
{
    return CONTAINER_OF(host, struct sim_node, host);
}

void sim_skip_clock(struct sim_node *node, uint64_t skip_ms)
{
    node->clock_offset_ms += skip_ms;
    node->sim->skipped_ms += skip_ms;
}

static uint64_t monotonic_ms(struct host *host)
{
    struct sim_node *node = node_of(host);
    if (node->sim->options.has_stalls && !random_below(&node->sim->random, READINGS_PER_STALL))
        sim_skip_clock(node, STALL_MS);
    return node->sim->now_ms + node->clock_offset_ms;
}

static uint64_t wall_clock_ms(struct host *host)
{
    return SIM_EPOCH * 1000 + node_of(host)->sim->now_ms +
           (uint64_t)node_of(host)->wall_clock_error_ms;
}

static uint64_t draw_random(struct host *host)
{
    return random_next(&node_of(host)->sim->random);
}

static uint64_t draw_due_ms(struct sim_node *node)
{
    return node->sim->now_ms + random_below(&node->sim->random, node->max_job_ms + 1);
}

static void start_job(struct host *host, struct job *job)
{
    struct sim_node *node = node_of(host);
    VECTOR_PUSH(node->jobs, (struct sim_job){job, draw_due_ms(node), false, false});
}

static void start_long_job(struct host *host, struct job *job)
{
    struct sim_node *node = node_of(host);
    uint64_t due_ms = draw_due_ms(node) + random_below(&node->sim->random, LONG_JOB_MS);
    VECTOR_PUSH(node->jobs, (struct sim_job){job, due_ms, false, true});
}

void sim_host_init(struct sim_node *node)
{
    node->host = (struct host){monotonic_ms, wall_clock_ms, draw_random, start_job, start_long_job};
    node->max_job_ms = 2;
    /* No two machines' clocks agree. */
    node->clock_offset_ms = 10000 + random_below(&node->sim->random, 1000000);
}

uint64_t sim_host_next_job_ms(const struct sim_node *node)
{
    uint64_t due_ms = SIM_NEVER;
    VECTOR_EACH (job, node->jobs)
        due_ms = MIN(due_ms, job->due_ms);
    return node->jobs_are_stuck ? SIM_NEVER : due_ms;
}

void sim_host_run_jobs(struct sim_node *node)
{
    for (size_t i = 0; i < node->jobs.count && !node->jobs_are_stuck && !node->power.is_cut;) {
        struct sim_job job = node->jobs.items[i];
        if (job.due_ms > node->sim->now_ms) {
            i++;
            continue;
        }
        sim_speak_as(node->sim, node->id);
        if (job.has_worked) {
            VECTOR_REMOVE(node->jobs, i, 1);
            job.job->done(job.job);
            node->needs_turn = true;
            sim_check_invariants(node);
        } else {
            job.job->work(job.job);
            node->jobs.items[i] = (struct sim_job){job.job, draw_due_ms(node), true, job.is_long};
        }
    }
}

void sim_host_lose_power(struct sim_node *node)
{
    node->disk.tearing = &node->sim->random;
    VECTOR_EACH (job, node->jobs) {
        if (job->has_worked || job->is_long)
            continue;
        if (!node->jobs_are_stuck && random_chance(&node->sim->random, 70))
            job->job->work(job->job);
        else
            node->sim->tally[TALLY_LOST_WRITES]++;
    }
    node->disk.tearing = NULL;
    node->jobs_are_stuck = false;
}

void sim_host_end_jobs(struct sim_node *node)
{
    VECTOR_EACH (job, node->jobs)
        if (job->is_long)
            job->job->done(job->job);
    VECTOR_FREE(node->jobs);
}

#include "net/loop_host.h"

#include <time.h>

#include "base/crypto.h"

static uint64_t read_clock_ms(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static uint64_t monotonic_ms(struct host *host)
{
    (void)host;
    return read_clock_ms(CLOCK_MONOTONIC);
}

static uint64_t wall_clock_ms(struct host *host)
{
    (void)host;
    return read_clock_ms(CLOCK_REALTIME);
}

static uint64_t draw_random(struct host *host)
{
    uint64_t number;
    (void)host;
    random_fill(&number, sizeof number);
    return number;
}

static void on_work(uv_work_t *request)
{
    struct job *job = request->data;
    job->work(job);
}

static void on_done(uv_work_t *request, int status)
{
    struct job *job = request->data;
    ASSERT(status == 0);
    free(request);
    job->done(job);
}

static void start_job(struct host *host, struct job *job)
{
    uv_work_t *request = NEW(uv_work_t);
    request->data = job;
    uv_queue_work(CONTAINER_OF(host, struct loop_host, host)->loop, request, on_work, on_done);
}

void loop_host_init(struct loop_host *self, uv_loop_t *loop)
{
    *self = (struct loop_host){{monotonic_ms, wall_clock_ms, draw_random, start_job}, loop};
}

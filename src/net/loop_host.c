#include "net/loop_host.h"

#include <time.h>

#include "base/crypto.h"

#define WORKER_COUNT "6"
#define MAX_LONG_JOBS 2

struct work {
    uv_work_t request;
    struct loop_host *host;
};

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
    free(CONTAINER_OF(request, struct work, request));
    job->done(job);
}

static void queue(struct loop_host *self, struct job *job, uv_after_work_cb after)
{
    struct work *work = NEW(struct work);
    *work = (struct work){.request.data = job, .host = self};
    uv_queue_work(self->loop, &work->request, on_work, after);
}

static void start_job(struct host *host, struct job *job)
{
    queue(CONTAINER_OF(host, struct loop_host, host), job, on_done);
}

static void on_long_done(uv_work_t *request, int status)
{
    struct loop_host *self = CONTAINER_OF(request, struct work, request)->host;
    if (self->waiting.count) {
        queue(self, self->waiting.items[0], on_long_done);
        VECTOR_REMOVE(self->waiting, 0, 1);
    } else {
        self->long_jobs_running--;
        VECTOR_FREE(self->waiting);
    }
    on_done(request, status);
}

static void start_long_job(struct host *host, struct job *job)
{
    struct loop_host *self = CONTAINER_OF(host, struct loop_host, host);
    if (self->long_jobs_running == MAX_LONG_JOBS) {
        VECTOR_PUSH(self->waiting, job);
        return;
    }
    self->long_jobs_running++;
    queue(self, job, on_long_done);
}

void loop_host_init(struct loop_host *self, uv_loop_t *loop)
{
    setenv("UV_THREADPOOL_SIZE", WORKER_COUNT, true);
    *self = (struct loop_host){
        .host = {monotonic_ms, wall_clock_ms, draw_random, start_job, start_long_job},
        .loop = loop};
}

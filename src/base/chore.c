#include "base/chore.h"

#include "base/memory.h"

#define SLOW_TO_FREE_BYTES (8 * MIB)

size_t bulk_bytes = USUAL_BULK_BYTES;
_Thread_local struct host *freeing_host;

static void run(struct job *job)
{
    struct chore *chore = CONTAINER_OF(job, struct chore, job);
    chore->work(chore);
}

static void end(struct job *job)
{
    struct chore *chore = CONTAINER_OF(job, struct chore, job);
    chore->is_running = false;
    if (chore->is_dropped)
        chore->free(chore);
}

void chore_start(struct chore *chore, struct host *host, void (*work)(struct chore *chore))
{
    ASSERT(!chore->is_running);
    chore->work = work;
    chore->job = (struct job){run, end};
    chore->is_running = true;
    host->start_long_job(host, &chore->job);
}

void chore_drop(struct chore *chore)
{
    chore->is_dropped = true;
    if (!chore->is_running)
        chore->free(chore);
}

struct freeing {
    struct job job;
    void *memory;
};

static void free_memory(struct job *job)
{
    free(CONTAINER_OF(job, struct freeing, job)->memory);
}

static void end_freeing(struct job *job)
{
    free(CONTAINER_OF(job, struct freeing, job));
}

void chore_free_memory(void *memory, size_t size_bytes)
{
    if (size_bytes < SLOW_TO_FREE_BYTES || !freeing_host) {
        free(memory);
        return;
    }
    struct freeing *freeing = NEW(struct freeing);
    *freeing = (struct freeing){{free_memory, end_freeing}, memory};
    freeing_host->start_long_job(freeing_host, &freeing->job);
}

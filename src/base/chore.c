#include "base/chore.h"

#include "base/logging.h"

size_t bulk_bytes = USUAL_BULK_BYTES;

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

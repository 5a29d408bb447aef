/* instant_log: a log on a disk in memory, whose jobs are done by the time that they have started.
 */
#pragma once

#include "consensus/log.h"
#include "sim/memory_disk.h"

#define SEGMENT_BYTES 100

static inline void run_job(struct host *host, struct job *job)
{
    (void)host;
    job->work(job);
    job->done(job);
}

static inline void ignore(void *context)
{
    (void)context;
}

static inline struct log *open_at(struct memory_disk *disk, uint64_t index, uint64_t term)
{
    static struct host host = {.start_job = run_job};
    return log_open(&(struct log_options){&disk->disk, &host, SEGMENT_BYTES, ignore, NULL}, index,
                    term);
}

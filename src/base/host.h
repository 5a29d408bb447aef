/* host: the clock and the worker threads of the machine that a node runs on, real or simulated. */
#pragma once

#include <stdint.h>

/* Slow work, such as a sync. `work` runs off the loop, and then `done` on it. */
struct job {
    void (*work)(struct job *job);
    void (*done)(struct job *job);
};

struct host {
    uint64_t (*monotonic_ms)(struct host *host);
    uint64_t (*wall_clock_ms)(struct host *host);
    uint64_t (*random)(struct host *host);
    void (*start_job)(struct host *host, struct job *job);
    /* For work that keeps a core busy. No sync ever waits behind it. */
    void (*start_long_job)(struct host *host, struct job *job);
};

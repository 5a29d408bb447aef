/* loop_host: the real clocks, and libuv's worker threads. */
#pragma once

#include <uv.h>

#include "base/host.h"
#include "base/memory.h"

struct loop_host {
    struct host host;
    uv_loop_t *loop;
    VECTOR(struct job *) waiting; /* long jobs */
    size_t long_jobs_running;
};

void loop_host_init(struct loop_host *self, uv_loop_t *loop);

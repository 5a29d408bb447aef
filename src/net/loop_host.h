/* loop_host: the real clocks, and libuv's worker threads. */
#pragma once

#include <uv.h>

#include "base/host.h"

struct loop_host {
    struct host host;
    uv_loop_t *loop;
};

void loop_host_init(struct loop_host *self, uv_loop_t *loop);

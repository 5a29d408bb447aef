/* registrar: takes segments of one counter, and Snowflake ids, on all nodes at once. No number may
 * be given out twice, and the counter must add up. */
#pragma once

#include "sim/sim.h"

struct registrar *registrar_start(struct sim *sim, uint64_t gap_ms);

/* Waits for its calls to end, starts no other, and checks all that it was given. Frees it. */
void registrar_finish(struct registrar *registrar);

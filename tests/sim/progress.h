/* progress: checks that a cluster comes back once its faults have ended. */
#pragma once

#include "sim/sim.h"

#define PROGRESS_LIMIT_MS 5000

/* Within that limit, some node must acknowledge a new write and then answer a read. */
void progress_expect(struct sim *sim);

/* Each member must do the same, once it has caught up. */
void progress_expect_of_all_members(struct sim *sim);

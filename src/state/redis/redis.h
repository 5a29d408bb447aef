/* redis: the keys and scripts of the Redis port. */
#pragma once

#include "state/decide.h"

void redis_close(struct state *state);

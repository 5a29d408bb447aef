/* counter_jump: keeps a restore or a recovery from giving out an id again. */
#pragma once

#include "cli/command.h"
#include "state/state.h"

#define COUNTER_JUMP_OPTION                                                           \
    {                                                                                 \
        "counter-jump", "N", "add this to each counter; needed if the data holds any" \
    }

struct counter_jump {
    bool is_given;
    int64_t distance;
};

/* Ends the program if the option is malformed. */
struct counter_jump counter_jump_read(const struct invocation *invocation);

/* Fails if the state holds counters and no jump is given. The message is the end of a sentence
 * such as "the backup ...". */
bool counter_jump_check(struct counter_jump jump, struct state *state, struct error *error);

/* Also begins a generation of Snowflake ids. It changes only memory, for setup_refound to store. */
void counter_jump_make(struct counter_jump jump, struct state *state);

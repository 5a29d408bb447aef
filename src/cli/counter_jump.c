#include "cli/counter_jump.h"

#include <time.h>

#include "state/counters.h"
#include "state/id_leases.h"
#include "state/redis/restore.h"

struct counter_jump counter_jump_read(const struct invocation *invocation)
{
    const char *given = option_value(invocation, "counter-jump", NULL);
    return (struct counter_jump){
        given, given ? (int64_t)parse_number("--counter-jump", given, 0, INT64_MAX) : 0};
}

bool counter_jump_check(struct counter_jump jump, struct state *state, struct error *error)
{
    return jump.is_given || (!counters_count(state) && !redis_counters_jump(state, 0)) ||
           FAIL(error, ERR_CHANGE_REFUSED,
                "holds counters, which would give out again what they have given out since. With "
                "--counter-jump N, each rises by N: choose more than any can have risen");
}

void counter_jump_make(struct counter_jump jump, struct state *state)
{
    if (jump.distance) {
        counters_jump(state, jump.distance);
        redis_counters_jump(state, (uint64_t)jump.distance);
    }
    id_leases_begin_generation(state, (uint64_t)time(NULL) * 1000);
}

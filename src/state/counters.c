/* Placeholder for NAMES. */
#include "state/counters.h"

#include "state/alarms.h"
#include "state/applying.h"

int64_t counter_get(struct state *state, struct bytes name)
{
    (void)state, (void)name;
    return 0;
}

void effect_counter(struct effects *effects, struct bytes name, int64_t number)
{
    (void)effects, (void)name, (void)number;
}

void decide_count(struct decision *decision)
{
    decision_refuse(decision, ERR_NOT_SUPPORTED, "not built yet");
}

void decide_id_lease(struct decision *decision)
{
    decision_refuse(decision, ERR_NOT_SUPPORTED, "not built yet");
}

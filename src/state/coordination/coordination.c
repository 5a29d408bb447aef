/* Placeholder for COORD. */
#include "state/coordination/coordination.h"

#include "state/alarms.h"
#include "state/applying.h"

bool coordination_needs(struct state *state, struct bytes transaction_id)
{
    (void)state, (void)transaction_id;
    return 0;
}

void decide_coordination(struct decision *decision)
{
    decision_refuse(decision, ERR_NOT_SUPPORTED, "not built yet");
}

void decide_destination(struct decision *decision)
{
    decision_refuse(decision, ERR_NOT_SUPPORTED, "not built yet");
}

void ring_coordination(struct decision *decision, struct alarm alarm)
{
    (void)decision, (void)alarm;
}

void ring_forget_coordination(struct decision *decision, struct alarm alarm)
{
    (void)decision, (void)alarm;
}

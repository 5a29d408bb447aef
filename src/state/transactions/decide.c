#include "state/alarms.h"

void decide_transaction(struct decision *decision)
{
    decision_refuse(decision, ERR_NOT_SUPPORTED, "not built yet");
}

void ring_transaction(struct decision *decision, struct alarm alarm)
{
    (void)decision, (void)alarm;
}

void ring_forget_transaction(struct decision *decision, struct alarm alarm)
{
    (void)decision, (void)alarm;
}

/* Placeholder for NAMES. */
#include "state/applying.h"
#include "state/decide.h"

void decide_lock_name(struct decision *decision)
{
    decision_refuse(decision, ERR_NOT_SUPPORTED, "not built yet");
}

void decide_unlock_name(struct decision *decision)
{
    decision_refuse(decision, ERR_NOT_SUPPORTED, "not built yet");
}

void apply_named_lock(struct applying *applying)
{
    apply_require(applying->state, false);
}

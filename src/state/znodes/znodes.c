/* Placeholder for ZK. */
#include "state/znodes/znodes.h"

#include "state/alarms.h"
#include "state/applying.h"

void znodes_open(struct state *state)
{
    (void)state;
}

void znodes_close(struct state *state)
{
    (void)state;
}

void znodes_freeze(struct state *state, struct batch *batch)
{
    (void)state, (void)batch;
}

void znodes_end_session(struct state *state, const struct session *session)
{
    (void)state, (void)session;
}

void decide_znodes(struct decision *decision)
{
    decision_refuse(decision, ERR_NOT_SUPPORTED, "not built yet");
}

void ring_znode(struct decision *decision, struct alarm alarm)
{
    (void)decision, (void)alarm;
}

void apply_znodes(struct applying *applying)
{
    apply_require(applying->state, false);
}

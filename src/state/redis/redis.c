/* Placeholder for REDIS. */
#include "state/redis/redis.h"

#include "state/alarms.h"
#include "state/applying.h"

void redis_close(struct state *state)
{
    (void)state;
}

void decide_redis(struct decision *decision)
{
    decision_refuse(decision, ERR_NOT_SUPPORTED, "not built yet");
}

void ring_redis_key(struct decision *decision, struct alarm alarm)
{
    (void)decision, (void)alarm;
}

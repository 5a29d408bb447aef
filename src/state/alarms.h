/* alarms: deadlines in cluster time, for all that ends by itself and is not a session.
 *
 * They are records of the ledger. The leader rings each that is due in an entry of its own, which
 * also logs the time and takes the alarm away. A busy leader can be late, so a decision that
 * depends on a deadline compares it with the clock too. */
#pragma once

#include "state/decide.h"

#define ALARM_SUBJECT_MAX_BYTES 480

/* An alarm is known by all three. */
struct alarm {
    enum alarm_kind kind;
    uint64_t deadline_ms;
    struct bytes subject;
};

void effect_set_alarm(struct effects *effects, struct alarm alarm);
void effect_cancel_alarm(struct effects *effects, struct alarm alarm);

/* For apply. False if the key is not an alarm's. */
bool alarms_note_set(struct state *state, struct bytes key);

/* Whether cluster time must be logged often. Alarms that only forget records do not ask for it. */
bool alarms_need_clock(const struct state *state);

/* Decides one alarm that is due; there is no request. False if none is. */
bool alarms_ring_next(struct decision *decision);

typedef void alarm_handler(struct decision *decision, struct alarm alarm);
alarm_handler ring_redis_key, ring_znode, ring_transaction, ring_coordination,
    ring_forget_transaction, ring_forget_coordination;

#include "state/alarms.h"

#include "base/pack.h"
#include "state/keys.h"

/* A key is the record's kind, the alarm's kind, the deadline and the subject. */
#define DEADLINE_OFFSET 2
#define SUBJECT_OFFSET (DEADLINE_OFFSET + 8)

/* An alarm that was cancelled keeps the clock ticking for at most this long. */
#define REVIEW_MS 1000

static const struct {
    alarm_handler *ring;
    bool is_lazy;
} kinds[ALARM_KINDS] = {
    [ALARM_REDIS_KEY] = {ring_redis_key, false},
    [ALARM_ZNODE] = {ring_znode, false},
    [ALARM_TRANSACTION] = {ring_transaction, false},
    [ALARM_COORDINATION] = {ring_coordination, false},
    [ALARM_FORGET_TRANSACTION] = {ring_forget_transaction, true},
    [ALARM_FORGET_COORDINATION] = {ring_forget_coordination, true},
};

static struct bytes key_of(struct record_key *key, struct alarm alarm)
{
    ASSERT(alarm.subject.size <= ALARM_SUBJECT_MAX_BYTES);
    record_key_named(key, RECORD_ALARM, (struct bytes){&(char){(char)alarm.kind}, 1});
    record_key_add_number(key, alarm.deadline_ms);
    return record_key_add(key, alarm.subject);
}

static struct alarm alarm_of(struct bytes key)
{
    return (struct alarm){(uint8_t)key.data[1], bytes_get_number(key.data + DEADLINE_OFFSET, 8),
                          bytes_from(key, SUBJECT_OFFSET)};
}

void effect_set_alarm(struct effects *effects, struct alarm alarm)
{
    struct record_key key;
    struct buffer packed = {0};
    pack_array(&packed, 0);
    effect_record(effects, key_of(&key, alarm), &packed);
}

void effect_cancel_alarm(struct effects *effects, struct alarm alarm)
{
    struct record_key key;
    effect_record(effects, key_of(&key, alarm), NULL);
}

bool alarms_note_set(struct state *state, struct bytes key)
{
    if (key.size < SUBJECT_OFFSET || (uint8_t)key.data[1] >= ALARM_KINDS)
        return false;
    struct alarm alarm = alarm_of(key);
    uint64_t *earliest_ms = &state->earliest_alarms_ms[alarm.kind];
    *earliest_ms = MIN(*earliest_ms, alarm.deadline_ms);
    return true;
}

bool alarms_need_clock(const struct state *state)
{
    for (size_t kind = 0; kind < ALARM_KINDS; kind++)
        if (!kinds[kind].is_lazy && state->earliest_alarms_ms[kind] != UINT64_MAX)
            return true;
    return false;
}

/* Starting at the earliest spares it the deletions that have not been merged. */
static struct alarm find_first(struct state *state, enum alarm_kind kind)
{
    struct record_key key;
    struct alarm first = {kind, state->earliest_alarms_ms[kind], NO_BYTES};
    struct bytes from = key_of(&key, first);
    struct ledger_page page = ledger_list(state->ledger, &state->scratch,
                                          (struct bytes){from.data, DEADLINE_OFFSET}, from, 1);
    first.deadline_ms = UINT64_MAX;
    if (page.count)
        first = alarm_of(page.items[0].key);
    state->earliest_alarms_ms[kind] = first.deadline_ms;
    return first;
}

bool alarms_ring_next(struct decision *decision)
{
    struct state *state = decision->state;
    bool reviews = decision->clock_ms >= state->sweep.next_alarm_review_ms;
    if (reviews)
        state->sweep.next_alarm_review_ms = decision->clock_ms + REVIEW_MS;
    for (size_t kind = 0; kind < ALARM_KINDS; kind++) {
        uint64_t earliest_ms = state->earliest_alarms_ms[kind];
        if (earliest_ms == UINT64_MAX || (earliest_ms > decision->clock_ms && !reviews))
            continue;
        struct alarm alarm = find_first(state, kind);
        if (alarm.deadline_ms > decision->clock_ms)
            continue;
        effect_clock(decision->effects, decision->clock_ms);
        effect_cancel_alarm(decision->effects, alarm);
        kinds[kind].ring(decision, alarm);
        return true;
    }
    return false;
}

/* The date, as far as the cluster agrees on it. Retention deletes by the date, so one wall clock
 * that is wrong must not decide it, and neither must a jump that is soon taken back. */
#include "node/parts.h"

#define TOLERANCE_MS (60 * 1000ull)
#define PROBATION_MS (3600 * 1000ull)

uint64_t calendar_own_ms(struct node *node)
{
    struct calendar *calendar = &node->calendar;
    uint64_t wall_ms = node_wall_clock_ms(node),
             since_ms = node_now_ms(node) - calendar->believed_at_ms;
    uint64_t expected_ms = calendar->believed_ms + since_ms;
    if (calendar->believed_ms && wall_ms > expected_ms + TOLERANCE_MS && since_ms < PROBATION_MS)
        return expected_ms;
    calendar->believed_at_ms = node_now_ms(node);
    return calendar->believed_ms = wall_ms;
}

void calendar_tick(struct node *node)
{
    const struct members *members = consensus_members(node->consensus);
    uint64_t dates_ms[MEMBERS_MAX];
    size_t count = 0;
    VECTOR_EACH (member, *members) {
        const struct report *report = member->votes ? node_report(node, member->id) : NULL;
        if (report)
            dates_ms[count++] = report->date_ms;
    }
    node->calendar.agreed_ms = 0;
    for (size_t i = 0; i < count; i++) {
        size_t reached = 0;
        for (size_t j = 0; j < count; j++)
            reached += dates_ms[j] >= dates_ms[i];
        if (reached > members_count_voters(members) / 2)
            node->calendar.agreed_ms = MAX(node->calendar.agreed_ms, dates_ms[i]);
    }
}

uint64_t calendar_expiry_ms(const struct node *node)
{
    return MIN(node_wall_clock_ms(node), node->calendar.agreed_ms + TOLERANCE_MS);
}

uint64_t calendar_stamp_ms(const struct node *node, uint64_t wall_ms)
{
    return wall_ms + TOLERANCE_MS < node->calendar.agreed_ms ? node->calendar.agreed_ms : wall_ms;
}

#include "sim/queue_rules.h"

#include "sim/sim.h"

bool locks_meet(const struct lock *a, const struct lock *b)
{
    /* A lock's path is spelled in one way only, and no step is the start of another. */
    if (extent_is_path(&a->extent)) {
        size_t shared = MIN(a->extent.path.size, b->extent.path.size);
        return !shared || !memcmp(a->extent.path.data, b->extent.path.data, shared);
    }
    return MAX(a->extent.range.start, b->extent.range.start) <
           MIN(a->extent.range.end, b->extent.range.end);
}

static bool are_of_one_holder(const struct lock *a, const struct lock *b)
{
    return a->session == b->session && bytes_equal(a->owner, b->owner);
}

bool locks_exclude(const struct lock *a, const struct lock *b)
{
    return !are_of_one_holder(a, b) && !(a->is_shared && b->is_shared) && locks_meet(a, b);
}

/* One who waits for another lock of the same holder does not count: the two would deadlock. A
 * name's queue keeps its order even between those who could share it. */
static bool has_precedence(const struct lock *waiter, const struct lock *over, uint64_t its_ticket)
{
    if (waiter->fence >= its_ticket ||
        !(document_is_lock_name(over->document) || locks_exclude(waiter, over)))
        return false;
    VECTOR_EACH (held, over->document->locks)
        if (*held != over && are_of_one_holder(*held, over) && locks_meet(*held, waiter))
            return false;
    return true;
}

void queue_rules_see_grant(const struct lock *lock)
{
    VECTOR_EACH (waiter, lock->document->waiters)
        EXPECT_OR(!has_precedence(*waiter, lock, lock->ticket ? lock->ticket : lock->fence),
                  "fence %" PRIu64 " was granted ahead of ticket %" PRIu64, lock->fence,
                  (*waiter)->fence);
}

static bool has_reason_to_wait(const struct lock *waiter)
{
    VECTOR_EACH (held, waiter->document->locks)
        if (locks_exclude(*held, waiter))
            return true;
    VECTOR_EACH (other, waiter->document->waiters)
        if (has_precedence(*other, waiter, waiter->fence))
            return true;
    return false;
}

void queue_rules_check(const struct state *state)
{
    for (const struct lock *waiter = state->waiters; waiter; waiter = waiter->waiter_next) {
        EXPECT_OR(has_reason_to_wait(waiter), "ticket %" PRIu64 " waits for a free lock",
                  waiter->fence);
        EXPECT_OR(waiter->deadline_ms > state->meta.clock_ms,
                  "ticket %" PRIu64 " waits past its deadline", waiter->fence);
    }
}

/* allowance: a rate limit that lets a second's worth through at once. All zeros is a full one.
 *
 * Everything has a cost in time, such as a millisecond at 1,000 a second. */
#pragma once

#include "base/bytes.h"

#define NS_PER_MS 1000000ULL
#define NS_PER_SECOND 1000000000ULL

struct allowance {
    uint64_t full_at_ns;
};

static inline bool allowance_is_left(struct allowance allowance, uint64_t now_ns)
{
    return allowance.full_at_ns < now_ns + NS_PER_SECOND;
}

static inline bool allowance_is_full(struct allowance allowance, uint64_t now_ns)
{
    return allowance.full_at_ns <= now_ns;
}

static inline struct allowance allowance_empty(uint64_t now_ns)
{
    return (struct allowance){now_ns + NS_PER_SECOND};
}

/* It runs into debt by one cost at most. */
static inline void allowance_spend(struct allowance *allowance, uint64_t now_ns, uint64_t cost_ns)
{
    uint64_t from_ns = MIN(MAX(allowance->full_at_ns, now_ns), now_ns + NS_PER_SECOND);
    allowance->full_at_ns = MAX(allowance->full_at_ns, from_ns + cost_ns);
}

/* holding: runs a command while this program holds a lock. */
#pragma once

#include "cli/documents/errand.h"
#include "cli/holding/guard.h"

struct holding {
    rowlock_status (*take)(const struct errand *errand, rowlock_session *session, uint64_t wait_ms,
                           uint64_t *fence);
    uint64_t wait_ms;
    bool is_named;   /* otherwise the command is given the session, which its edits need */
    int busy_status; /* for when others hold the lock */
    struct guard_terms terms;
};

/* Returns the command's status, and ends the errand, whose client must not have been used yet. */
enum exit_status holding_run(struct errand *errand, const struct holding *holding);

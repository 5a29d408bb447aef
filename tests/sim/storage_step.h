/* storage_step: the synced changes that a node makes to its disk and its store. */
#pragma once

#include <stdbool.h>

enum storage_step {
    STEP_WRITE_VOTE,
    STEP_NOTE_NEWEST_SEGMENT,
    STEP_WRITE_LOG,
    STEP_TRUNCATE_SEGMENT,
    STEP_REMOVE_SEGMENT,
    STEP_MERGE,
    STEP_SWAP_STORE,
    STORAGE_STEPS
};

/* Is told before each step, and again after it. */
struct storage_watcher {
    void (*notice)(struct storage_watcher *watcher, enum storage_step step, bool is_done);
};

/* Carries out the statement as that step. The watcher may be NULL. */
#define STORAGE_STEP(watcher, step, statement)       \
    do {                                             \
        if (watcher)                                 \
            (watcher)->notice(watcher, step, false); \
        statement;                                   \
        if (watcher)                                 \
            (watcher)->notice(watcher, step, true);  \
    } while (0)

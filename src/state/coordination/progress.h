/* progress: how far a saga or a two-phase transaction has got, and its legal moves.
 *
 * One engine serves both. A step's stage says which of its calls is due, and no step enters a stage
 * twice, so a report that names the stage cannot be taken for one about another call. */
#pragma once

#include "base/value.h"

#define COORDINATION_MAX_STEPS 32

/* The numbers of both are stored. */
enum pattern {
    PATTERN_SAGA,
    PATTERN_TWO_PHASE
};

/* Of a step. Those marked * are also of the whole transaction. */
enum stage {
    STAGE_PENDING,
    STAGE_RUNNING, /* * the forward call is due */
    STAGE_PREPARED,
    STAGE_COMMITTING, /* * the confirming call is due */
    STAGE_COMMITTED,  /* * */
    STAGE_ABORTING,   /* * the undoing call is due */
    STAGE_ABORTED,    /* * */
    STAGE_SKIPPED
};

struct step_progress {
    enum stage stage;
    bool can_be_undone;
    uint64_t failures; /* of the call that is due */
    struct bytes problem;
};

/* All parts are borrowed. */
struct progress {
    struct bytes id, user;
    struct bytes serial; /* tells it from an earlier one with its id, which has been forgotten */
    struct bytes fingerprint, reason;
    enum pattern pattern;
    enum stage stage;
    bool retries_refusals;
    uint64_t time_ms;     /* of its submission, by the wall clock */
    uint64_t deadline_ms; /* of its first phase, in cluster time; or 0 */
    uint64_t plan_bytes;
    uint64_t nudges; /* requests to retry at once */
    size_t step_count;
    struct step_progress steps[COORDINATION_MAX_STEPS];
};

static inline bool stage_has_call(enum stage stage)
{
    return stage == STAGE_RUNNING || stage == STAGE_COMMITTING || stage == STAGE_ABORTING;
}

static inline bool progress_has_ended(const struct progress *progress)
{
    return !stage_has_call(progress->stage);
}

void progress_pack(struct buffer *out, const struct progress *progress);

/* Only for what we packed ourselves. */
void progress_unpack(struct arena *arena, struct bytes packed, struct progress *out);

void progress_begin(struct progress *progress);

/* The call that was due for this step has succeeded. */
void progress_complete_call(struct progress *progress, size_t step);

/* Only while it runs. */
void progress_turn_back(struct progress *progress, struct bytes reason);

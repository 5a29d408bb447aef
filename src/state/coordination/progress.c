#include "state/coordination/progress.h"

#include "base/pack.h"
#include "base/planted.h"

#define HEADER_FIELDS 12
#define STEP_FIELDS 4

void progress_pack(struct buffer *out, const struct progress *progress)
{
    pack_array(out, HEADER_FIELDS + 1);
    pack_string(out, progress->id);
    pack_string(out, progress->user);
    pack_string(out, progress->serial);
    pack_binary(out, progress->fingerprint);
    pack_string(out, progress->reason);
    pack_uint(out, progress->pattern);
    pack_uint(out, progress->stage);
    pack_bool(out, progress->retries_refusals);
    pack_uint(out, progress->time_ms);
    pack_uint(out, progress->deadline_ms);
    pack_uint(out, progress->plan_bytes);
    pack_uint(out, progress->nudges);
    pack_array(out, progress->step_count);
    for (size_t i = 0; i < progress->step_count; i++) {
        const struct step_progress *step = &progress->steps[i];
        pack_array(out, STEP_FIELDS);
        pack_uint(out, step->stage);
        pack_bool(out, step->can_be_undone);
        pack_uint(out, step->failures);
        pack_string(out, step->problem);
    }
}

static struct step_progress read_step(struct fields fields)
{
    struct step_progress step = {.stage = fields_small(&fields, STAGE_SKIPPED)};
    step.can_be_undone = fields_bool(&fields);
    step.failures = fields_uint(&fields);
    step.problem = fields_bytes(&fields);
    return step;
}

void progress_unpack(struct arena *arena, struct bytes packed, struct progress *out)
{
    struct fields fields = fields_unpack(arena, packed);
    out->id = fields_bytes(&fields);
    out->user = fields_bytes(&fields);
    out->serial = fields_bytes(&fields);
    out->fingerprint = fields_bytes(&fields);
    out->reason = fields_bytes(&fields);
    out->pattern = fields_small(&fields, PATTERN_TWO_PHASE);
    out->stage = fields_small(&fields, STAGE_ABORTED);
    out->retries_refusals = fields_bool(&fields);
    out->time_ms = fields_uint(&fields);
    out->deadline_ms = fields_uint(&fields);
    out->plan_bytes = fields_uint(&fields);
    out->nudges = fields_uint(&fields);
    struct fields steps = fields_array(&fields);
    out->step_count = MIN(steps.left, COORDINATION_MAX_STEPS);
    for (size_t i = 0; i < out->step_count; i++)
        out->steps[i] = read_step(fields_array(&steps));
}

static void enter(struct step_progress *step, enum stage stage)
{
    if (step->stage != stage)
        *step = (struct step_progress){.stage = stage, .can_be_undone = step->can_be_undone};
}

static void run_from(struct progress *progress, size_t next)
{
    if (next < progress->step_count) {
        enter(&progress->steps[next], STAGE_RUNNING);
        return;
    }
    progress->stage = progress->pattern == PATTERN_SAGA ? STAGE_COMMITTED : STAGE_COMMITTING;
    for (size_t i = 0; i < progress->step_count; i++)
        enter(&progress->steps[i], progress->stage);
}

static void end_if_confirmed(struct progress *progress)
{
    for (size_t i = 0; i < progress->step_count; i++)
        if (progress->steps[i].stage != STAGE_COMMITTED)
            return;
    progress->stage = STAGE_COMMITTED;
}

/* A refused step is undone too: another attempt at it, from a deposed leader or one that timed out,
 * may still be on its way. */
static void undo_next(struct progress *progress)
{
    bool is_any_due = false;
    for (size_t i = progress->step_count; i-- > 0;) {
        struct step_progress *step = &progress->steps[i];
        if (step->stage == STAGE_PENDING || step->stage == STAGE_ABORTED ||
            (PLANTED(UNANSWERED_NOT_UNDONE) && step->stage == STAGE_RUNNING))
            continue;
        enter(step, step->can_be_undone ? STAGE_ABORTING : STAGE_SKIPPED);
        is_any_due |= step->can_be_undone;
        if (is_any_due && progress->pattern == PATTERN_SAGA)
            return;
    }
    if (!is_any_due)
        progress->stage = STAGE_ABORTED;
}

void progress_begin(struct progress *progress)
{
    progress->stage = STAGE_RUNNING;
    run_from(progress, 0);
}

void progress_complete_call(struct progress *progress, size_t step)
{
    struct step_progress *done = &progress->steps[step];
    ASSERT(stage_has_call(done->stage) && done->stage == progress->stage);
    if (progress->stage == STAGE_RUNNING) {
        enter(done, progress->pattern == PATTERN_SAGA ? STAGE_COMMITTED : STAGE_PREPARED);
        run_from(progress, step + 1);
    } else if (progress->stage == STAGE_COMMITTING) {
        enter(done, STAGE_COMMITTED);
        end_if_confirmed(progress);
    } else {
        enter(done, STAGE_ABORTED);
        undo_next(progress);
    }
}

void progress_turn_back(struct progress *progress, struct bytes reason)
{
    ASSERT(progress->stage == STAGE_RUNNING);
    progress->stage = STAGE_ABORTING;
    progress->reason = reason;
    undo_next(progress);
}

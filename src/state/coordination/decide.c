/* Decides what becomes of a coordinated transaction: at its submission, after each call, at its
 * deadline, and when a user steps in. */
#include "state/coordination/coordination.h"

#include <inttypes.h>

#include "state/alarms.h"
#include "state/coordination/destinations.h"

#define KEPT_MS (24ULL * 3600 * 1000)
#define USER_MAX_UNFINISHED 10000
#define USER_MAX_PLAN_MIB 64

#define MALFORMED_REFUSAL "the coordinated transaction is malformed"

/* False if there is none. Otherwise it is also the result's body, until it is saved anew. */
static bool load(struct decision *decision, struct bytes id, struct progress *out)
{
    struct arena *arena = &decision->state->scratch;
    struct bytes packed = decision->result.body = coordination_find(decision->state, arena, id);
    if (packed.size)
        progress_unpack(arena, packed, out);
    return packed.size;
}

static void save(struct decision *decision, struct progress *progress)
{
    if (progress->deadline_ms && progress->stage != STAGE_RUNNING) {
        effect_cancel_alarm(decision->effects, (struct alarm){ALARM_COORDINATION,
                                                              progress->deadline_ms, progress->id});
        progress->deadline_ms = 0;
    }
    if (progress_has_ended(progress)) {
        coordination_close(decision, progress);
        effect_clock(decision->effects, decision->clock_ms);
        effect_set_alarm(
            decision->effects,
            (struct alarm){ALARM_FORGET_COORDINATION, decision->clock_ms + KEPT_MS, progress->id});
    }
    decision->result.body = coordination_save(decision, progress);
}

/* Frees `reason`. */
static void turn_back(struct decision *decision, struct progress *progress, struct buffer *reason)
{
    progress_turn_back(progress, buffer_move(reason, &decision->state->scratch));
    save(decision, progress);
}

static bool check_step(struct decision *decision, enum pattern pattern,
                       const struct planned_step *step)
{
    struct destination destination;
    struct error error;
    for (size_t call = 0; call < CALL_KINDS && !step->transaction.size; call++) {
        bool is_needed = call == CALL_FORWARD || pattern == PATTERN_TWO_PHASE;
        if ((is_needed || step->urls[call].size) &&
            !destination_find(decision->state, step->urls[call], true, &destination, &error))
            return decision_fail(decision, &error);
    }
    return true;
}

static bool read_plan(struct decision *decision, struct bytes packed, struct progress *progress)
{
    struct fields plan = fields_unpack(&decision->state->scratch, packed);
    progress->step_count = plan.left;
    if (!plan.left || plan.left > COORDINATION_MAX_STEPS)
        return REFUSE(decision, ERR_MESSAGE_BADLY_FORMED, MALFORMED_REFUSAL);
    for (size_t i = 0; i < progress->step_count; i++) {
        struct planned_step step = planned_step_read(&plan);
        if (plan.failed)
            return REFUSE(decision, ERR_MESSAGE_BADLY_FORMED, MALFORMED_REFUSAL);
        if (!check_step(decision, progress->pattern, &step))
            return false;
        progress->steps[i].can_be_undone = step.transaction.size || step.urls[CALL_UNDO].size;
    }
    return true;
}

static bool check_room(struct decision *decision, const struct progress *progress)
{
    if (decision->disks_are_full)
        return REFUSE(decision, ERR_DISK_FULL, DISK_FULL_REFUSAL);
    struct coordination_usage usage = coordination_usage_of(decision->state, progress->user);
    return (usage.count < USER_MAX_UNFINISHED &&
            usage.plan_bytes + progress->plan_bytes <= USER_MAX_PLAN_MIB * MIB) ||
           REFUSE(decision, ERR_QUOTA_EXCEEDED,
                  "a user can have %d unfinished coordinated transactions, of %d MiB in all",
                  USER_MAX_UNFINISHED, USER_MAX_PLAN_MIB);
}

static void submit(struct decision *decision, const struct coordination_request *request)
{
    struct state *state = decision->state;
    struct progress progress = {.id = request->id,
                                .user = decision->request.author.user,
                                .fingerprint = request->fingerprint,
                                .pattern = request->pattern,
                                .retries_refusals = request->retries_refusals,
                                .time_ms = decision->wall_clock_ms,
                                .plan_bytes = request->plan.size};
    if (!check_room(decision, &progress) || !read_plan(decision, request->plan, &progress))
        return;
    struct buffer serial = {0};
    buffer_printf(&serial, "%" PRIx64 "-%" PRIx64, state->meta.epoch, state->meta.index);
    progress.serial = buffer_move(&serial, &state->scratch);
    if (request->timeout_ms) {
        progress.deadline_ms = decision->clock_ms + request->timeout_ms;
        effect_clock(decision->effects, decision->clock_ms);
        effect_set_alarm(decision->effects,
                         (struct alarm){ALARM_COORDINATION, progress.deadline_ms, progress.id});
    }
    coordination_open(decision, &progress, request->plan);
    progress_begin(&progress);
    save(decision, &progress);
}

static void time_out(struct decision *decision, struct progress *progress)
{
    struct buffer reason = {0};
    for (size_t i = 0; i < progress->step_count; i++) {
        const struct step_progress *step = &progress->steps[i];
        if (step->stage == STAGE_RUNNING)
            buffer_printf(&reason, "the time ran out at step %zu%s%.*s", i,
                          step->problem.size ? ": " : "", BYTES_ARGS(step->problem));
    }
    turn_back(decision, progress, &reason);
}

static bool is_overdue(const struct decision *decision, const struct progress *progress)
{
    return progress->deadline_ms && progress->deadline_ms <= decision->clock_ms;
}

/* A report may come from a deposed leader. It still states a fact, if its call is still due. */
static void take_report(struct decision *decision, const struct coordination_request *report,
                        struct progress *progress)
{
    struct step_progress *step = &progress->steps[report->step];
    if (!bytes_equal(report->serial, progress->serial) || report->step >= progress->step_count ||
        step->stage != report->stage || !stage_has_call(step->stage))
        return;
    if (is_overdue(decision, progress)) {
        time_out(decision, progress);
    } else if (report->verb == COORDINATE_SUCCEEDED) {
        progress_complete_call(progress, report->step);
        save(decision, progress);
    } else if (report->verb == COORDINATE_REFUSED && step->stage == STAGE_RUNNING &&
               !progress->retries_refusals) {
        struct buffer reason = {0};
        buffer_printf(&reason, "step %zu was refused: %.*s", report->step,
                      BYTES_ARGS(report->problem));
        turn_back(decision, progress, &reason);
    } else {
        step->failures++;
        step->problem = report->problem;
        save(decision, progress);
    }
}

static void abort_by_request(struct decision *decision, struct progress *progress)
{
    if (progress->stage == STAGE_RUNNING) {
        struct buffer reason = {0};
        buffer_printf(&reason, "aborted by %.*s", BYTES_ARGS(decision->request.author.user));
        turn_back(decision, progress, &reason);
    } else if (progress->stage == STAGE_COMMITTING || progress->stage == STAGE_COMMITTED) {
        decision_refuse(decision, ERR_TRANSACTION_COMMITTED, "the decision to commit is made");
    }
}

/* Nobody else could end a transaction that is prepared on our own documents. */
static bool holds_own_locks(struct decision *decision, const struct progress *progress, size_t step)
{
    struct planned_step planned;
    return progress->pattern == PATTERN_TWO_PHASE &&
           coordination_find_step(decision->state, progress->id, step, &planned) &&
           planned.transaction.size;
}

static void resolve(struct decision *decision, struct progress *progress, size_t step)
{
    enum stage stage = step < progress->step_count ? progress->steps[step].stage : STAGE_PENDING;
    bool is_due = stage == STAGE_COMMITTING || stage == STAGE_ABORTING;
    bool is_settled = stage == STAGE_ABORTED ||
                      (stage == STAGE_COMMITTED &&
                       (progress->stage == STAGE_COMMITTING || progress->stage == STAGE_COMMITTED));
    if (is_due && !holds_own_locks(decision, progress, step)) {
        progress_complete_call(progress, step);
        save(decision, progress);
    } else if (!is_settled) {
        decision_refuse(decision, ERR_CHANGE_REFUSED,
                        "step %zu waits for no commit or undo that can be settled by hand", step);
    }
}

static enum right right_needed(const struct decision *decision,
                               const struct coordination_request *request,
                               const struct progress *progress)
{
    bool is_own = bytes_equal(progress->user, decision->request.author.user);
    return is_own && request->verb < COORDINATE_RESOLVE ? RIGHT_EDIT : RIGHT_OWN;
}

static void decide_on_known(struct decision *decision, const struct coordination_request *request,
                            struct progress *progress)
{
    if (request->verb == COORDINATE_SUBMIT) {
        if (!bytes_equal(progress->user, decision->request.author.user) ||
            !bytes_equal(progress->fingerprint, request->fingerprint))
            decision_refuse(decision, ERR_IDEMPOTENCY_KEY_REUSED,
                            "the id was used for another transaction");
        return;
    }
    if (!decision_require(decision, right_needed(decision, request, progress),
                          SERVICE_TRANSACTIONS))
        return;
    if (request->verb == COORDINATE_ABORT) {
        abort_by_request(decision, progress);
    } else if (request->verb == COORDINATE_RESOLVE) {
        resolve(decision, progress, request->step);
    } else if (request->verb != COORDINATE_RETRY) {
        take_report(decision, request, progress);
    } else if (!progress_has_ended(progress)) {
        progress->nudges++;
        save(decision, progress);
    }
}

void decide_coordination(struct decision *decision)
{
    struct coordination_request request;
    struct progress progress;
    if (!decision_require(decision, RIGHT_EDIT, SERVICE_TRANSACTIONS))
        return;
    if (!coordination_request_unpack(&decision->state->scratch, decision->request.text, &request))
        decision_refuse(decision, ERR_MESSAGE_BADLY_FORMED, MALFORMED_REFUSAL);
    else if (load(decision, request.id, &progress))
        decide_on_known(decision, &request, &progress);
    else if (request.verb == COORDINATE_SUBMIT)
        submit(decision, &request);
    else
        decision_refuse(decision, ERR_NOT_FOUND, NO_COORDINATION_REFUSAL);
    if (decision->result.code || request.verb >= COORDINATE_SUCCEEDED)
        decision->result.body = NO_BYTES;
}

void ring_coordination(struct decision *decision, struct alarm alarm)
{
    struct progress progress;
    if (load(decision, alarm.subject, &progress) && is_overdue(decision, &progress))
        time_out(decision, &progress);
}

void ring_forget_coordination(struct decision *decision, struct alarm alarm)
{
    coordination_forget(decision, alarm.subject);
}

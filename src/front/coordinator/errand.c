#include "front/coordinator/errand.h"

#include "front/coordinator/submission.h"
#include "front/outgoing/courier.h"
#include "front/transaction/call.h"

#define HTTP_CONFLICT 409

struct errand {
    struct front *front;
    struct bytes id, user, serial; /* they follow in the same allocation */
    enum pattern pattern;
    size_t step;
    enum stage stage;
    unsigned failures;

    /* It is always at one of these four. */
    struct delivery *delivery;
    struct transaction_call *own_call;
    bool is_reporting;
    uv_timer_t pause;

    struct node_write report;
};

static void make_call(struct errand *errand);

static enum call_kind call_of(const struct errand *errand)
{
    return errand->stage == STAGE_RUNNING      ? CALL_FORWARD
           : errand->stage == STAGE_COMMITTING ? CALL_CONFIRM
                                               : CALL_UNDO;
}

static void on_pause_over(uv_timer_t *timer)
{
    make_call(CONTAINER_OF(timer, struct errand, pause));
}

static void back_off(struct errand *errand)
{
    uv_timer_start(&errand->pause, on_pause_over,
                   courier_backoff_ms(errand->front, ++errand->failures), 0);
}

/* A report that moves the step on is announced first, which ends the errand before this. */
static void on_reported(struct node_write *write, const struct result *result)
{
    struct errand *errand = CONTAINER_OF(write, struct errand, report);
    (void)result;
    errand->is_reporting = false;
    back_off(errand);
}

static void report(struct errand *errand, enum coordination_verb verb, struct bytes problem)
{
    struct front *front = errand->front;
    /* What is left of a full disk is for entries that end something. */
    if (verb == COORDINATE_FAILED && node_status(front->options.node).disks_are_full) {
        back_off(errand);
        return;
    }
    struct buffer packed = {0};
    problem.size = MIN(problem.size, COORDINATION_PROBLEM_MAX_BYTES);
    coordination_request_pack(&packed, &(struct coordination_request){.verb = verb,
                                                                      .id = errand->id,
                                                                      .step = errand->step,
                                                                      .stage = errand->stage,
                                                                      .serial = errand->serial,
                                                                      .problem = problem});
    errand->report = (struct node_write){.on_result = on_reported, .stream = ++front->last_stream};
    errand->is_reporting = true;
    node_write_start(front->options.node, &errand->report,
                     &(struct request){.kind = REQUEST_COORDINATE,
                                       .granted = RIGHT_OWN,
                                       .text = buffer_bytes(&packed)});
    buffer_free(&packed);
}

static void on_delivered(void *context, const struct delivery_outcome *outcome)
{
    struct errand *errand = context;
    errand->delivery = NULL;
    if (!outcome->problem)
        report(errand, COORDINATE_SUCCEEDED, NO_BYTES);
    else
        report(errand, outcome->status == HTTP_CONFLICT ? COORDINATE_REFUSED : COORDINATE_FAILED,
               bytes_of(outcome->problem));
}

static void call_participant(struct errand *errand, const struct planned_step *step)
{
    const char *phase = phase_name(errand->pattern, call_of(errand));
    enum parcel_kind kind =
        errand->stage == STAGE_RUNNING ? PARCEL_FIRST_PHASE : PARCEL_SECOND_PHASE;
    struct buffer id = {0}, headers = {0};
    buffer_printf(&id, "%.*s:%zu:%s", BYTES_ARGS(errand->id), errand->step, phase);
    buffer_printf(&headers,
                  "Rowlock-Transaction: %.*s\r\nRowlock-Step: %zu\r\nRowlock-Phase: %s\r\n"
                  "Idempotency-Key: %.*s\r\n",
                  BYTES_ARGS(errand->id), errand->step, phase, BYTES_ARGS(id));
    errand->delivery =
        courier_post(errand->front, &(struct parcel){.kind = kind,
                                                     .url = step->urls[call_of(errand)],
                                                     .id = buffer_bytes(&id),
                                                     .headers = buffer_bytes(&headers),
                                                     .body = step->payload,
                                                     .on_done = on_delivered,
                                                     .context = errand});
    buffer_free(&id);
    buffer_free(&headers);
}

static bool may_pass(enum error_code code)
{
    return code == ERR_NO_QUORUM || code == ERR_OUTCOME_UNKNOWN || code == ERR_QUOTA_EXCEEDED ||
           code == ERR_DISK_FULL;
}

static void on_own_call_done(void *context, const struct result *result)
{
    struct errand *errand = context;
    errand->own_call = NULL;
    if (!result->code) {
        report(errand, COORDINATE_SUCCEEDED, NO_BYTES);
        return;
    }
    struct buffer problem = {0};
    buffer_printf(&problem, "%s: %.*s", error_name(result->code), BYTES_ARGS(result->message));
    report(errand, may_pass(result->code) ? COORDINATE_FAILED : COORDINATE_REFUSED,
           buffer_bytes(&problem));
    buffer_free(&problem);
}

static void call_own_documents(struct errand *errand, const struct planned_step *step)
{
    static const enum participant_verb verbs[][CALL_KINDS] = {
        [PATTERN_SAGA] = {[CALL_FORWARD] = PARTICIPANT_RUN, [CALL_UNDO] = PARTICIPANT_UNDO},
        [PATTERN_TWO_PHASE] = {PARTICIPANT_PREPARE, PARTICIPANT_COMMIT, PARTICIPANT_ABORT}};
    struct buffer id = {0};
    coordination_add_step_id(&id, errand->id, errand->serial, errand->step);
    errand->own_call = transaction_call_start(
        errand->front, &(struct participant_call){
                           .verb = verbs[errand->pattern][call_of(errand)],
                           .id = buffer_bytes(&id),
                           .user = errand->user,
                           .steps = call_of(errand) == CALL_FORWARD ? step->transaction : NO_BYTES,
                           .on_done = on_own_call_done,
                           .context = errand});
    buffer_free(&id);
}

static void make_call(struct errand *errand)
{
    struct planned_step step;
    /* A plan never changes. If it is gone, the end is in the log, and may or may not commit. */
    if (!coordination_find_step(node_documents(errand->front->options.node), errand->id,
                                errand->step, &step))
        back_off(errand);
    else if (step.transaction.size)
        call_own_documents(errand, &step);
    else
        call_participant(errand, &step);
}

struct errand *errand_start(struct front *front, const struct progress *progress, size_t step)
{
    struct errand *errand =
        allocate(sizeof *errand + progress->id.size + progress->user.size + progress->serial.size);
    *errand = (struct errand){.front = front,
                              .pattern = progress->pattern,
                              .step = step,
                              .stage = progress->steps[step].stage};
    char *place = (char *)(errand + 1);
    errand->id = bytes_place(&place, progress->id);
    errand->user = bytes_place(&place, progress->user);
    errand->serial = bytes_place(&place, progress->serial);
    uv_timer_init(front->options.streams->loop, &errand->pause);
    make_call(errand);
    return errand;
}

bool errand_is_due(const struct errand *errand, const struct progress *progress)
{
    return progress->steps[errand->step].stage == errand->stage;
}

void errand_hurry(struct errand *errand)
{
    errand->failures = 0;
    if (uv_is_active((uv_handle_t *)&errand->pause))
        uv_timer_start(&errand->pause, on_pause_over, 0, 0);
}

static void free_errand(uv_handle_t *pause)
{
    free(CONTAINER_OF(pause, struct errand, pause));
}

void errand_cancel(struct errand *errand)
{
    if (errand->delivery)
        courier_cancel(errand->delivery);
    if (errand->own_call)
        transaction_call_cancel(errand->own_call);
    if (errand->is_reporting)
        node_write_cancel(errand->front->options.node, &errand->report);
    uv_close((uv_handle_t *)&errand->pause, free_errand);
}

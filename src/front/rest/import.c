/* POST /v1/import: edits from another system's history, at their own versions.
 *
 * One read finds which of them the cluster lacks, so a request can be repeated. The rest go out as
 * writes of one stream. Each names the edit that it follows, so after one fails the rest do too. */
#include "front/rest/import.h"

#include <inttypes.h>

#include "front/rest/exchange.h"

#define WINDOW_WRITES 1024
#define TURN_BYTES (2 * MIB)

struct import_write {
    struct node_write write;
    struct exchange *exchange;
    struct import_run *run;
    bool is_pending;
};

struct import {
    struct import_batch batch;
    struct import_write *writes; /* one for each edit */
    uint64_t stream;
    size_t pending, written;
    bool may_start_more;
};

static void cancel_writes(struct exchange *exchange)
{
    struct import *import = exchange->work;
    for (size_t i = 0; import->pending; i++) {
        if (!import->writes[i].is_pending)
            continue;
        node_write_cancel(exchange->node, &import->writes[i].write);
        import->pending--;
    }
}

static void free_import(struct exchange *exchange)
{
    struct import *import = exchange->work;
    cancel_writes(exchange);
    import_batch_free(&import->batch);
    free(import->writes);
    free(import);
}

static void refuse_run(struct exchange *exchange, struct import_run *run, enum error_code code,
                       struct bytes reason)
{
    run->refusal = code;
    run->reason = arena_clone(&exchange->arena, reason);
}

static void refuse_edit(struct exchange *exchange, struct import_run *run,
                        const struct request *edit, const struct result *refusal)
{
    struct buffer reason = {0};
    buffer_printf(&reason, "its edit at version %" PRIu64 " is refused, with all that follow: %.*s",
                  edit->version, BYTES_ARGS(refusal->message));
    refuse_run(exchange, run, refusal->code, buffer_bytes(&reason));
    buffer_free(&reason);
}

static void on_result(struct node_write *write, const struct result *result)
{
    struct import_write *ours = CONTAINER_OF(write, struct import_write, write);
    struct exchange *exchange = ours->exchange;
    struct import *import = exchange->work;
    struct import_run *run = ours->run;
    const struct request *edit = &run->edits[run->answered++];
    ours->is_pending = false;
    import->pending--;
    import->written += !result->code;
    import->may_start_more = true;
    /* A mismatch may come from the late writes of an earlier attempt. Only a new read can tell. */
    bool is_overtaken = result->code == ERR_VERSION_MISMATCH && !run->refusal;
    if (is_overtaken || result->code == ERR_NO_QUORUM || result->code == ERR_OUTCOME_UNKNOWN) {
        cancel_writes(exchange);
        respond_failure(exchange, ERR_OUTCOME_UNKNOWN,
                        is_overtaken ? "a document changed meanwhile; send the edits again"
                                     : "no answer came from a quorum; send the edits again");
    } else if (result->code && !run->refusal) {
        refuse_edit(exchange, run, edit, result);
    }
}

static void start_write(struct exchange *exchange, struct import_run *run)
{
    struct import *import = exchange->work;
    const struct request *edit = &run->edits[run->started];
    struct error error;
    if (!node_admits(exchange->node, edit, &error)) {
        struct result refusal = result_of_error(&error);
        refuse_edit(exchange, run, edit, &refusal);
        return;
    }
    struct import_write *write = &import->writes[edit - import->batch.edits];
    *write = (struct import_write){
        {.on_result = on_result, .stream = import->stream}, exchange, run, true};
    run->started++;
    import->pending++;
    node_write_start_from(exchange->node, &write->write, edit, exchange->cargo);
}

static void write_problem(struct json *json, const struct import *import,
                          const struct import_run *run)
{
    json_open(json, '{');
    JSON_UINT(json, "index", (uint64_t)(run->edits - import->batch.edits));
    JSON_STRING(json, "code",
                bytes_of(error_name(run->refusal ? run->refusal : ERR_HISTORY_TRIMMED)));
    JSON_STRING(json, "detail",
                run->refusal ? run->reason
                             : BYTES("the cluster has it already, but not all of its history, so "
                                     "some edits could not be compared"));
    json_close(json, '}');
}

static void send_answer(struct exchange *exchange)
{
    const struct import *import = exchange->work;
    struct json *json = &exchange->json;
    size_t present = 0;
    json_open(json, '{');
    JSON_OPEN(json, "problems", '[');
    for (const struct import_run *run = import->batch.runs; run; run = run->hh.next) {
        present += run->present;
        if (run->refusal || run->is_trimmed)
            write_problem(json, import, run);
    }
    json_close(json, ']');
    JSON_UINT(json, "present", present);
    JSON_UINT(json, "written", import->written);
    json_close(json, '}');
    respond(exchange, 200, CONTENT_JSON);
}

/* One write may always be under way, so that a congested node still gets to the end. */
static bool has_room(const struct exchange *exchange, size_t size_bytes)
{
    const struct import *import = exchange->work;
    return !import->pending ||
           (import->pending < WINDOW_WRITES && node_has_room_for(exchange->node, size_bytes));
}

static bool go_on(struct exchange *exchange)
{
    struct import *import = exchange->work;
    if (!import->may_start_more)
        return false;
    size_t started_bytes = 0;
    for (struct import_run *run = import->batch.runs; run; run = run->hh.next) {
        while (!run->refusal && run->started < run->count) {
            size_t size_bytes = request_weight_bytes(&run->edits[run->started]);
            if (!has_room(exchange, size_bytes))
                break;
            start_write(exchange, run);
            if ((started_bytes += size_bytes) > TURN_BYTES)
                return true;
        }
    }
    import->may_start_more = false;
    if (!import->pending)
        send_answer(exchange);
    return true;
}

static void look(struct node_read *read, struct state *state)
{
    struct exchange *exchange = CONTAINER_OF(read, struct exchange, read);
    struct import *import = exchange->work;
    for (struct import_run *run = import->batch.runs; run; run = run->hh.next) {
        struct error error;
        run->refusal = NO_ERROR;
        if (!import_run_compare(run, state, &error))
            refuse_run(exchange, run, error.code, bytes_of(error.message));
        run->started = run->answered = run->present;
    }
}

static void begin_writes(struct exchange *exchange)
{
    struct import *import = exchange->work;
    import->writes = must_have(calloc(import->batch.count + 1, sizeof *import->writes));
    import->stream = ++exchange->client->front->last_stream;
    import->may_start_more = true;
    exchange->go_on = go_on;
}

static bool read_batch(struct study *study)
{
    struct import *import = study->exchange->work;
    value body;
    return study_parse_body(study, &body) &&
           import_batch_read(study->arena, &body, &import->batch, &study->error);
}

static void compare(struct exchange *exchange)
{
    exchange_read(exchange, look, begin_writes);
}

void post_import(struct exchange *exchange)
{
    exchange->work = NEW(struct import);
    exchange->free_work = free_import;
    exchange_study(exchange, read_batch, compare);
}

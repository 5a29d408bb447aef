/* The REST routes of coordinated transactions. Each but the list answers with the record, and may
 * first wait for its end. */
#include "base/crypto.h"
#include "front/coordinator/coordinator.h"
#include "front/coordinator/submission.h"
#include "front/outgoing/destination_routes.h"

#define MAX_WAIT_MS 60000
#define DRAWN_ID_BYTES 12

struct wait {
    struct exchange *exchange;
    uint64_t deadline_ms;
    struct bytes id;
    struct buffer record; /* the newest packed progress that is known to have committed */
    struct subscriber subscriber;
    struct topic *topic;
    struct node_read refresh;
    struct bytes seen; /* by a read that is not done */
    bool is_refreshing;
};

static struct bytes stage_name(enum stage stage)
{
    static const char *const names[] = {
        [STAGE_PENDING] = "pending",     [STAGE_RUNNING] = "running",
        [STAGE_PREPARED] = "prepared",   [STAGE_COMMITTING] = "committing",
        [STAGE_COMMITTED] = "committed", [STAGE_ABORTING] = "aborting",
        [STAGE_ABORTED] = "aborted",     [STAGE_SKIPPED] = "skipped"};
    return bytes_of(names[stage]);
}

static void write_record(struct json *json, const struct progress *progress)
{
    json_open(json, '{');
    JSON_STRING(json, "id", progress->id);
    JSON_STRING(json, "pattern", bytes_of(pattern_name(progress->pattern)));
    JSON_STRING(json, "state", stage_name(progress->stage));
    JSON_STRING(json, "user", progress->user);
    JSON_UINT(json, "time", progress->time_ms);
    if (progress->reason.size)
        JSON_STRING(json, "reason", progress->reason);
    JSON_OPEN(json, "steps", '[');
    for (size_t i = 0; i < progress->step_count; i++) {
        const struct step_progress *step = &progress->steps[i];
        json_open(json, '{');
        JSON_STRING(json, "state", stage_name(step->stage));
        if (step->failures) {
            JSON_UINT(json, "attempts", step->failures);
            JSON_STRING(json, "error", step->problem);
        }
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

static bool is_out_of_time(const struct wait *wait)
{
    const struct front *front = wait->exchange->client->front;
    return front->is_draining || front_now_ms(front) >= wait->deadline_ms;
}

/* Returns true if it has answered. */
static bool answer_if_over(struct wait *wait)
{
    struct exchange *exchange = wait->exchange;
    struct arena *scratch = &exchange->client->front->scratch;
    struct progress progress;
    if (exchange->answered || wait->is_refreshing)
        return false;
    arena_clear(scratch);
    progress_unpack(scratch, buffer_bytes(&wait->record), &progress);
    if (!progress_has_ended(&progress) && !is_out_of_time(wait))
        return false;
    write_record(&exchange->json, &progress);
    respond(exchange, progress_has_ended(&progress) ? 200 : 202, CONTENT_JSON);
    return true;
}

static void learn(struct wait *wait, struct bytes record)
{
    if (record.size) {
        wait->record.size = 0;
        buffer_add(&wait->record, record);
    }
    answer_if_over(wait);
}

static void look_to_refresh(struct node_read *read, struct state *state)
{
    struct wait *wait = CONTAINER_OF(read, struct wait, refresh);
    wait->seen = coordination_find(state, &wait->exchange->arena, wait->id);
}

/* A failure is not told: the request has been carried out, and an error would deny that. */
static void on_refreshed(struct node_read *read, const struct error *error)
{
    struct wait *wait = CONTAINER_OF(read, struct wait, refresh);
    wait->is_refreshing = false;
    learn(wait, error ? NO_BYTES : wait->seen);
}

static void refresh(struct wait *wait)
{
    if (wait->is_refreshing)
        return;
    wait->is_refreshing = true;
    wait->refresh = (struct node_read){.look = look_to_refresh, .on_done = on_refreshed};
    node_read_start(wait->exchange->node, &wait->refresh);
}

static void hear(struct subscriber *subscriber, struct news *news)
{
    struct wait *wait = CONTAINER_OF(subscriber, struct wait, subscriber);
    if (news->kind == NEWS_GAP)
        refresh(wait);
    else
        learn(wait, news->text);
}

static bool answer_if_late(struct exchange *exchange)
{
    return is_out_of_time(exchange->work) && answer_if_over(exchange->work);
}

/* Announcements have come exactly as far as `record`, so none is missed. */
static void follow(struct exchange *exchange, struct bytes record, bool may_be_old)
{
    struct wait *wait = exchange->work;
    struct progress progress;
    progress_unpack(&exchange->arena, record, &progress);
    wait->id = arena_clone(&exchange->arena, progress.id);
    wait->topic = topic_hold(coordinator_topics(exchange->client->front), wait->id);
    topic_join(wait->topic, &wait->subscriber);
    exchange->go_on = answer_if_late;
    exchange->is_queued = true;
    if (may_be_old && !progress_has_ended(&progress))
        refresh(wait);
    learn(wait, record);
}

static void free_wait(struct exchange *exchange)
{
    struct wait *wait = exchange->work;
    if (wait->is_refreshing)
        node_read_cancel(exchange->node, &wait->refresh);
    if (wait->topic) {
        topic_leave(wait->topic, &wait->subscriber);
        topic_release(wait->topic);
    }
    buffer_free(&wait->record);
}

static bool begin_wait(struct exchange *exchange, struct bytes id, struct error *error)
{
    struct bytes asked = http_query_value(exchange->request->query, "wait");
    uint64_t wait_ms = 0;
    if (asked.size && (!bytes_to_number(asked, &wait_ms) || wait_ms > MAX_WAIT_MS))
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "wait must be from 0 to %d milliseconds",
                    MAX_WAIT_MS);
    struct wait *wait = exchange->work = arena_allocate(&exchange->arena, sizeof *wait);
    *wait = (struct wait){.exchange = exchange,
                          .deadline_ms = front_now_ms(exchange->client->front) + wait_ms,
                          .id = id,
                          .subscriber.hear = hear};
    exchange->free_work = free_wait;
    return coordination_id_check(id, error);
}

/* A receipt gives the record as it was the first time. */
static void on_written(struct exchange *exchange, const struct result *result)
{
    follow(exchange, result->body, exchange_is_repeatable(exchange));
}

static void ask(struct exchange *exchange, const struct coordination_request *wanted)
{
    struct error error;
    if (!begin_wait(exchange, wanted->id, &error)) {
        respond_error(exchange, &error);
        return;
    }
    struct buffer packed = {0};
    coordination_request_pack(&packed, wanted);
    struct request request = {.kind = REQUEST_COORDINATE, .text = buffer_bytes(&packed)};
    access_grant_service(&exchange->identity, SERVICE_TRANSACTIONS, exchange->arguments[0],
                         &request);
    exchange_write(exchange, &request, on_written);
    buffer_free(&packed);
}

static void submit(struct exchange *exchange, struct bytes id)
{
    struct coordination_request request = {.verb = COORDINATE_SUBMIT, .id = id};
    struct error error;
    value body;
    if (exchange->request->body.size > SUBMISSION_MAX_BYTES)
        respond_failure(exchange, ERR_LIMIT_EXCEEDED, "the body is larger than 1 MiB");
    if (exchange->answered || !exchange_parse_body(exchange, &body))
        return;
    if (submission_read(&exchange->identity, &exchange->arena, &body, &request, &error))
        ask(exchange, &request);
    else
        respond_error(exchange, &error);
}

static void put_coordinated(struct exchange *exchange)
{
    submit(exchange, exchange->arguments[0]);
}

/* In hex, since a command line would take a leading hyphen for an option. */
static void post_coordinated(struct exchange *exchange)
{
    uint8_t random[DRAWN_ID_BYTES];
    struct buffer id = {0};
    random_fill(random, sizeof random);
    for (size_t i = 0; i < sizeof random; i++)
        buffer_printf(&id, "%02x", random[i]);
    submit(exchange, buffer_move(&id, &exchange->arena));
}

static void post_retry(struct exchange *exchange)
{
    ask(exchange,
        &(struct coordination_request){.verb = COORDINATE_RETRY, .id = exchange->arguments[0]});
}

static void post_abort(struct exchange *exchange)
{
    ask(exchange,
        &(struct coordination_request){.verb = COORDINATE_ABORT, .id = exchange->arguments[0]});
}

static void post_resolve(struct exchange *exchange)
{
    value body;
    if (!exchange_parse_body(exchange, &body))
        return;
    const value *step = value_get(&body, "step");
    if (value_is_count(step) && step->via.u64 < COORDINATION_MAX_STEPS)
        ask(exchange, &(struct coordination_request){.verb = COORDINATE_RESOLVE,
                                                     .id = exchange->arguments[0],
                                                     .step = step->via.u64});
    else
        respond_failure(exchange, ERR_MESSAGE_BADLY_FORMED, "step must be a step's number, from 0");
}

static void look_at_record(struct node_read *read, struct state *state)
{
    struct wait *wait = CONTAINER_OF(read, struct exchange, read)->work;
    look_to_refresh(&wait->refresh, state);
}

static void on_record_read(struct exchange *exchange)
{
    const struct wait *wait = exchange->work;
    if (wait->seen.size)
        follow(exchange, wait->seen, false);
    else
        respond_failure(exchange, ERR_NOT_FOUND, NO_COORDINATION_REFUSAL);
}

static void get_coordinated(struct exchange *exchange)
{
    struct error error;
    if (begin_wait(exchange, exchange->arguments[0], &error))
        exchange_read(exchange, look_at_record, on_record_read);
    else
        respond_error(exchange, &error);
}

static bool describe_list(struct exchange *exchange, struct state *state, struct error *error)
{
    const value *query = exchange->work;
    struct json *json = &exchange->json;
    struct bytes after = value_bytes(value_get(query, "after"));
    size_t limit;
    bool with_ended;
    if (!read_page_limit(query, &limit, error) || !read_switch(query, "all", &with_ended, error) ||
        !label_check(after, "after", COORDINATION_ID_MAX_BYTES, error))
        return false;
    struct coordination_page page =
        coordination_list(state, &exchange->arena, after, limit, with_ended);
    json_open(json, '{');
    JSON_OPEN(json, "transactions", '[');
    VECTOR_EACH (packed, page) {
        struct progress progress;
        progress_unpack(&exchange->arena, *packed, &progress);
        write_record(json, &progress);
    }
    json_close(json, ']');
    JSON_KEY(json, "next");
    if (page.next.size)
        json_string(json, page.next);
    else
        json_null(json);
    json_close(json, '}');
    return true;
}

static void get_list(struct exchange *exchange)
{
    exchange->work = arena_allocate(&exchange->arena, sizeof(value));
    if (exchange_parse_query(exchange, exchange->work))
        exchange_describe(exchange, describe_list);
}

const struct route coordinator_routes[] = {
    {"GET", "/v1/coordinated", TRANSACTIONS_VIEWER, false, get_list},
    {"POST", "/v1/coordinated", TRANSACTIONS_EDITOR, true, post_coordinated},
    {"GET", "/v1/coordinated/*", TRANSACTIONS_VIEWER, false, get_coordinated},
    {"PUT", "/v1/coordinated/*", TRANSACTIONS_EDITOR, true, put_coordinated},
    {"POST", "/v1/coordinated/*/retry", TRANSACTIONS_EDITOR, false, post_retry},
    {"POST", "/v1/coordinated/*/abort", TRANSACTIONS_EDITOR, false, post_abort},
    {"POST", "/v1/coordinated/*/resolve", TRANSACTIONS_EDITOR, false, post_resolve},
    {"GET", "/v1/destinations", ADMIN, false, get_destinations},
    {"PUT", "/v1/destinations/*", ADMIN, false, put_destination},
    {"DELETE", "/v1/destinations/*", ADMIN, false, delete_destination},
    {0},
};

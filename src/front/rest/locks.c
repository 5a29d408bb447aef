/* A document's locks. A request that waits is answered when the document's topic says how. */
#include "front/rest/locks.h"

#include "front/named_lock_request.h"

struct wait {
    struct subscriber subscriber;
    struct exchange *exchange;
    struct topic *topic;
    uint64_t ticket, ttl_ms; /* 0 until it is in the queue */
};

static bool describe_locks(struct exchange *exchange, struct state *state, struct error *error)
{
    struct json *json = &exchange->json;
    struct snapshot *snapshot = &exchange->snapshot;
    snapshot_take(snapshot, state, exchange->document_key, false, true);
    if (!snapshot->type)
        return FAIL(error, ERR_DOC_DOES_NOT_EXIST, NO_DOCUMENT_REFUSAL);
    json_open(json, '{');
    JSON_UINT(json, "v", snapshot->version);
    render_mode(json, snapshot->is_strict);
    JSON_OPEN(json, "locks", '[');
    VECTOR_EACH (lock, snapshot->locks) {
        json_open(json, '{');
        render_lock(json, lock);
        render_lock_extent(json, lock);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
    return true;
}

void get_locks(struct exchange *exchange)
{
    exchange_describe(exchange, describe_locks);
}

static void respond_granted(struct exchange *exchange, uint64_t session_id, uint64_t ttl_ms)
{
    write_session(exchange, session_id, ttl_ms);
    json_close(&exchange->json, '}');
    respond(exchange, 201, CONTENT_JSON);
}

static void hear(struct subscriber *subscriber, struct news *news)
{
    struct wait *wait = CONTAINER_OF(subscriber, struct wait, subscriber);
    struct exchange *exchange = wait->exchange;
    if (exchange->answered)
        return;
    if (news->kind == NEWS_GAP)
        respond_failure(exchange, ERR_OUTCOME_UNKNOWN, WAIT_LOST_REFUSAL);
    if (news->kind != NEWS_LOCK || news->lock.ticket != wait->ticket)
        return;
    if (news->event != LOCK_HELD) {
        struct error failure = failure_of_wait(wait->topic, news);
        respond_error(exchange, &failure);
        return;
    }
    json_open(&exchange->json, '{');
    write_granted_wait(&exchange->json, wait->topic, news);
    respond_granted(exchange, news->lock.session_id, wait->ttl_ms);
}

static void free_wait(struct exchange *exchange)
{
    struct wait *wait = exchange->work;
    if (wait->ticket)
        topic_leave(wait->topic, &wait->subscriber);
    topic_release(wait->topic);
}

static void on_decided(struct exchange *exchange, const struct result *result)
{
    struct wait *wait = exchange->work;
    if (result->fence) {
        json_open(&exchange->json, '{');
        write_granted_result(&exchange->json, result);
        respond_granted(exchange, result->session_id, result->ttl_ms);
        return;
    }
    wait->ticket = result->number;
    wait->ttl_ms = result->ttl_ms;
    topic_join(wait->topic, &wait->subscriber);
    exchange->is_queued = true;
}

static void prepare_wait(struct exchange *exchange, struct bytes topic_key)
{
    struct wait *wait = exchange->work = arena_allocate(&exchange->arena, sizeof *wait);
    *wait = (struct wait){.subscriber.hear = hear,
                          .exchange = exchange,
                          .topic = topic_hold(node_topics(exchange->node), topic_key)};
    exchange->free_work = free_wait;
}

struct request exchange_begin_lock(const struct exchange *exchange)
{
    return (struct request){.document_key = exchange->document_key,
                            .ttl_ms = exchange->client->front->options.session_ttl_ms,
                            .needs_session =
                                http_header(exchange->request, "Rowlock-Session").size > 0};
}

void exchange_lock(struct exchange *exchange, struct request *request, struct bytes topic_key)
{
    if (request->lock.wait_ms && !exchange_check_session(exchange))
        return;
    if (!request->needs_session)
        exchange_draw_session(exchange);
    if (request->lock.wait_ms)
        prepare_wait(exchange, topic_key);
    exchange_write(exchange, request, on_decided);
}

void post_lock(struct exchange *exchange)
{
    struct request request = exchange_begin_lock(exchange);
    struct error error;
    value body;
    if (!exchange_parse_body(exchange, &body))
        return;
    if (lock_request_read(&exchange->arena, &body, &request, &error))
        exchange_lock(exchange, &request, exchange->document_key);
    else
        respond_error(exchange, &error);
}

void delete_lock(struct exchange *exchange)
{
    struct request request = {.document_key = exchange->document_key};
    struct error error;
    value query;
    bool breaks;
    if (!exchange_parse_query(exchange, &query))
        return;
    if (!read_switch(&query, "break", &breaks, &error) ||
        !read_fence_text(exchange->arguments[2], &request.fence, &error)) {
        respond_error(exchange, &error);
        return;
    }
    request.kind = breaks ? REQUEST_BREAK_LOCK : REQUEST_UNLOCK;
    if (breaks || exchange_check_session(exchange))
        exchange_write(exchange, &request, respond_done);
}

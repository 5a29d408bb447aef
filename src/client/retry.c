/* When to ask again, whom, and what is known of a write's outcome in the end. */
#include "client/api.h"

#include "base/crypto.h"

#define LEARNING_INTERVAL_MS 30000
#define RELEARNING_MS 1000
#define FIRST_PAUSE_MS 25
#define LONGEST_PAUSE_MS 500
#define CANCEL_CHECK_MS 50

struct effort {
    rowlock *client;
    struct call *call;
    uint64_t deadline_ms, pause_ms;
    uint64_t streamed_bytes; /* the most of any attempt */
    size_t dead_ends;
};

static bool is_passing(enum error_code code)
{
    return code == ERR_UNREACHABLE || code == ERR_NO_QUORUM || code == ERR_OUTCOME_UNKNOWN;
}

static bool is_throttled(const struct call *call)
{
    return call->status == HTTP_TOO_MANY_REQUESTS && call->retry_after_ms;
}

/* False, at once, if that would go past the deadline. */
static bool wait_until(const struct effort *effort, uint64_t time_ms)
{
    const atomic_bool *is_cancelled = effort->call->is_cancelled;
    if (time_ms > effort->deadline_ms)
        return false;
    for (uint64_t now_ms; !is_cancelled || !*is_cancelled;) {
        if ((now_ms = client_now_ms()) >= time_ms)
            return true;
        client_sleep(MIN(time_ms - now_ms, CANCEL_CHECK_MS));
    }
    return false;
}

/* At random, or all clients would come back together. */
static uint64_t next_pause_ms(struct effort *effort)
{
    uint16_t dice;
    random_fill(&dice, sizeof dice);
    effort->pause_ms = MIN(MAX(2 * effort->pause_ms, FIRST_PAUSE_MS), LONGEST_PAUSE_MS);
    return effort->pause_ms / 2 + dice % (effort->pause_ms / 2);
}

static bool wait_out_throttle(struct effort *effort)
{
    return wait_until(effort,
                      client_now_ms() + effort->call->retry_after_ms + next_pause_ms(effort));
}

bool api_call(rowlock *client, struct call *call, struct error *error)
{
    struct effort effort = {client, call, .deadline_ms = client_now_ms() + client->timeout_ms};
    VECTOR_EACH (url, client->urls) {
        do
            if (api_call_node(client, url->data, call, error))
                return true;
        while (is_throttled(call) && wait_out_throttle(&effort));
        if (error->code != ERR_UNREACHABLE && error->code != ERR_NO_QUORUM)
            break;
    }
    return false;
}

static bool claim_learning(rowlock *client)
{
    pthread_mutex_lock(&client->mutex);
    bool is_due = !client->only_given_urls && client_now_ms() >= client->endpoints.next_learning_ms;
    if (is_due)
        client->endpoints.next_learning_ms = client_now_ms() + LEARNING_INTERVAL_MS;
    pthread_mutex_unlock(&client->mutex);
    return is_due;
}

/* False if the node is no use for the call either. A proxy that hides the route is no obstacle. */
static bool learn(struct effort *effort, const char *url, struct error *error)
{
    rowlock *client = effort->client;
    struct call *call = effort->call;
    struct call question = {"GET",
                            "/v1/endpoints",
                            call->arena,
                            .limit_ms = call->limit_ms,
                            .silence_ms = MIN(call->silence_ms, API_SILENCE_MS),
                            .is_cancelled = call->is_cancelled};
    bool has_learnt = api_call_node(client, url, &question, error);
    bool is_usable = has_learnt || (question.status / 100 == 4 && !is_throttled(&question));
    pthread_mutex_lock(&client->mutex);
    if (has_learnt) {
        endpoints_learn(&client->endpoints, url, question.reached,
                        value_get(&question.answer, "endpoints"), client_now_ms());
        client->endpoints.has_answered = true;
    } else {
        client->endpoints.next_learning_ms = is_usable ? client_now_ms() + RELEARNING_MS : 0;
    }
    pthread_mutex_unlock(&client->mutex);
    if (!is_usable) {
        call->answer = question.answer;
        call->status = question.status;
        call->retry_after_ms = question.retry_after_ms;
        call->was_sent = question.was_sent;
        call->was_abandoned = question.was_abandoned;
    }
    return is_usable;
}

/* Waiting will not help with an address that has never led anywhere, or that leads to something
 * else than Rowlock. */
static bool is_dead_end(const struct endpoints *endpoints, const struct call *call)
{
    if (!call->status)
        return !call->was_sent && !endpoints->has_answered;
    return value_is_null(&call->answer) && call->status < 500 && call->status != 408 &&
           call->status != HTTP_TOO_MANY_REQUESTS;
}

/* Returns false if no address is worth another try. */
static bool note_failure(struct effort *effort, const char *url, uint64_t started_ms)
{
    struct endpoints *endpoints = &effort->client->endpoints;
    uint64_t now_ms = client_now_ms();
    pthread_mutex_lock(&effort->client->mutex);
    endpoints_note_failure(endpoints, url, now_ms - started_ms, effort->call->retry_after_ms,
                           now_ms);
    endpoints->next_learning_ms = MIN(endpoints->next_learning_ms, now_ms + RELEARNING_MS);
    effort->dead_ends = is_dead_end(endpoints, effort->call) ? effort->dead_ends + 1 : 0;
    bool has_hope = effort->dead_ends < endpoints->known.count;
    pthread_mutex_unlock(&effort->client->mutex);
    return has_hope;
}

static void note_success(rowlock *client, const char *url)
{
    pthread_mutex_lock(&client->mutex);
    endpoints_note_success(&client->endpoints, url);
    pthread_mutex_unlock(&client->mutex);
}

/* Whether a refusal speaks for earlier attempts too. Those of the leader are stored under the
 * idempotency key. Those about the token, the load or the disk come before anyone looks at that. */
static bool settles_outcome(const struct call *call)
{
    static const long statuses[] = {400, 404, 409, 410, 412, 423};
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        if (call->status == statuses[i])
            return !value_is_null(&call->answer);
    return false;
}

static bool await_turn(struct effort *effort, struct endpoint *endpoint, bool is_first)
{
    pthread_mutex_lock(&effort->client->mutex);
    uint64_t now_ms = client_now_ms();
    *endpoint = endpoints_pick(&effort->client->endpoints, now_ms);
    pthread_mutex_unlock(&effort->client->mutex);
    if (!is_first && now_ms < endpoint->rests_until_ms)
        now_ms += next_pause_ms(effort);
    return wait_until(effort, MAX(now_ms, endpoint->barred_until_ms));
}

/* Takes note of an attempt that failed, and returns whether to make another. */
static bool may_go_on(struct effort *effort, const struct endpoint *endpoint, uint64_t started_ms,
                      struct error *error)
{
    struct call *call = effort->call;
    call->may_have_committed |= error->code == ERR_OUTCOME_UNKNOWN;
    if (call->was_abandoned)
        return false;
    if (is_throttled(call))
        return wait_out_throttle(effort);
    /* Through a tunnel, a learnt address can lead to another cluster. */
    if (error->code == ERR_UNAUTHORIZED && !endpoint->is_given && !endpoint->has_served)
        error->code = ERR_UNREACHABLE;
    if (is_passing(error->code) || call->status == 503)
        return note_failure(effort, endpoint->url, started_ms);
    note_success(effort->client, endpoint->url);
    call->may_have_committed &= !settles_outcome(call);
    return false;
}

bool api_persist(rowlock *client, api_attempt *attempt, struct call *call, uint64_t patience_ms,
                 struct error *error)
{
    struct effort effort = {client, call, .deadline_ms = client_now_ms() + patience_ms};
    struct endpoint endpoint;
    error_set(error, ERR_UNREACHABLE, "every node has asked to be left alone for now");
    for (bool is_first = true; await_turn(&effort, &endpoint, is_first); is_first = false) {
        uint64_t started_ms = client_now_ms();
        if ((!claim_learning(client) || learn(&effort, endpoint.url, error)) &&
            attempt(client, endpoint.url, call, error)) {
            note_success(client, endpoint.url);
            return true;
        }
        if (call->streamed_bytes > effort.streamed_bytes) {
            effort.streamed_bytes = call->streamed_bytes;
            effort.deadline_ms = client_now_ms() + patience_ms;
        }
        if (!may_go_on(&effort, &endpoint, started_ms, error))
            break;
    }
    if (call->may_have_committed)
        error->code = ERR_OUTCOME_UNKNOWN;
    return false;
}

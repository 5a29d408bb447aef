/* ids: draws batches of Snowflake ids, or segments of a new counter, and checks that none repeats.
 */
#include <inttypes.h>

#include "calls.h"

struct span {
    uint64_t first, last;
};

static VECTOR(struct span) spans;

static void ask_for_snowflakes(struct caller *caller)
{
    buffer_printf(caller_draft(caller),
                  "{\"a\":\"ids\",\"id\":1,\"kind\":\"snowflake\",\"count\":%" PRIu64 "}",
                  caller->run->options->batch);
    caller_send_message(caller);
}

static bool on_snowflakes(struct caller *caller)
{
    value message = caller_parse(caller);
    const value *ids = value_get(&message, "ids");
    if (!value_is(ids, MSGPACK_OBJECT_ARRAY) || ids->via.array.size != caller->run->options->batch)
        caller_reject(caller, "not a whole batch");
    struct span span = {caller_read_count(caller, ids->via.array.ptr), 0};
    for (size_t i = 0; i < ids->via.array.size; i++) {
        uint64_t id = caller_read_count(caller, &ids->via.array.ptr[i]);
        if (id <= span.last)
            caller_reject(caller, "the ids do not rise");
        span.last = id;
    }
    VECTOR_PUSH(spans, span);
    return true;
}

static void ask_for_segment(struct caller *caller)
{
    const struct options *options = caller->run->options;
    buffer_printf(caller_draft(caller),
                  "{\"a\":\"count\",\"id\":1,\"name\":\"%s\",\"count\":%" PRIu64 "}", options->name,
                  options->batch);
    caller_send_message(caller);
}

static bool on_segment(struct caller *caller)
{
    value message = caller_parse(caller);
    struct span span = {caller_read_count(caller, value_get(&message, "first")),
                        caller_read_count(caller, value_get(&message, "last"))};
    if (span.last - span.first + 1 != caller->run->options->batch)
        caller_reject(caller, "not a whole segment");
    VECTOR_PUSH(spans, span);
    return true;
}

static int compare_spans(const void *a, const void *b)
{
    uint64_t left = ((const struct span *)a)->first, right = ((const struct span *)b)->first;
    return (left > right) - (left < right);
}

/* One node's batches do not interleave, and a counter's segments leave no gap either. */
static void verify_spans(struct run_of_calls *run)
{
    qsort(spans.items, spans.count, sizeof(struct span), compare_spans);
    uint64_t last = 0;
    VECTOR_EACH (span, spans) {
        if (span->first <= last || (run->kind == &SEGMENTS && span->first != last + 1))
            fatal("a batch starts at %" PRIu64 ", and the one before ends at %" PRIu64, span->first,
                  last);
        last = span->last;
    }
    VECTOR_FREE(spans);
}

const struct kind_of_call SNOWFLAKES = {"snowflakes",       OVER_WEBSOCKET, NULL,
                                        ask_for_snowflakes, on_snowflakes,  verify_spans};
const struct kind_of_call SEGMENTS = {"segments",      OVER_WEBSOCKET, NULL,
                                      ask_for_segment, on_segment,     verify_spans};

#include "front/coordinator/submission.h"

#include "base/crypto.h"
#include "base/pack.h"
#include "front/outgoing/destination_routes.h"
#include "front/outgoing/target.h"
#include "front/transaction/call.h"

#define TWO_PHASE_TIMEOUT_MS 30000

static const struct {
    const char *name;
    const char *phases[CALL_KINDS], *aliases[CALL_KINDS];
} patterns[] = {
    [PATTERN_SAGA] = {"saga", {"action", NULL, "compensate"}, {0}},
    [PATTERN_TWO_PHASE] = {"two-phase",
                           {"prepare", "commit", "abort"},
                           {"try", "confirm", "cancel"}},
};

struct reading {
    const struct identity *identity;
    struct arena *arena;
    enum pattern pattern;
    struct error *error;
};

const char *pattern_name(enum pattern pattern)
{
    return patterns[pattern].name;
}

const char *phase_name(enum pattern pattern, enum call_kind call)
{
    return patterns[pattern].phases[call];
}

static bool is_word(const value *given, const char *word)
{
    return bytes_equal(value_bytes(given), bytes_of(word));
}

static const value *member(const value *holder, const char *name)
{
    return name ? value_get(holder, name) : NULL;
}

static size_t count_present(const value *holder, const char *const *names, size_t name_count)
{
    size_t count = 0;
    for (size_t i = 0; i < name_count; i++)
        count += member(holder, names[i]) != NULL;
    return count;
}

static bool read_url(const struct reading *reading, const value *step, enum call_kind call,
                     struct bytes *out)
{
    const char *name = phase_name(reading->pattern, call);
    const char *alias = patterns[reading->pattern].aliases[call];
    const value *given = member(step, name);
    if (given && member(step, alias))
        return FAIL(reading->error, ERR_MESSAGE_BADLY_FORMED, "give %s or %s, but not both", name,
                    alias);
    if (member(step, alias))
        given = member(step, name = alias);
    if (reading->pattern == PATTERN_SAGA && call != CALL_FORWARD && value_is_null(given))
        return true;
    struct buffer url = {0};
    bool is_valid = target_normalize(value_bytes(given), name, &url, reading->error);
    *out = buffer_move(&url, reading->arena);
    return is_valid;
}

static bool read_participant(const struct reading *reading, const value *step,
                             struct planned_step *out)
{
    const value *payload = value_get(step, "payload");
    size_t known = (payload != NULL) +
                   count_present(step, patterns[reading->pattern].phases, CALL_KINDS) +
                   count_present(step, patterns[reading->pattern].aliases, CALL_KINDS);
    /* A misspelled `compensate` would otherwise show only once it was needed. */
    if (known != step->via.map.size)
        return FAIL(reading->error, ERR_MESSAGE_BADLY_FORMED, "it can have only %s and payload",
                    reading->pattern == PATTERN_SAGA ? "action, compensate"
                                                     : "prepare, commit, abort");
    for (size_t call = 0; call < CALL_KINDS; call++)
        if (!read_url(reading, step, call, &out->urls[call]))
            return false;
    struct buffer text = {0};
    json_value(&(struct json){.out = &text},
               payload ? payload : &(value){.type = MSGPACK_OBJECT_NIL});
    out->payload = buffer_move(&text, reading->arena);
    return true;
}

static bool read_step(const struct reading *reading, const value *step, struct planned_step *out)
{
    const value *transaction = value_get(step, "transaction");
    if (!value_is(step, MSGPACK_OBJECT_MAP))
        return FAIL(reading->error, ERR_MESSAGE_BADLY_FORMED, "it must be an object");
    if (!transaction)
        return read_participant(reading, step, out);
    if (step->via.map.size > 1 || !value_is(transaction, MSGPACK_OBJECT_MAP))
        return FAIL(reading->error, ERR_MESSAGE_BADLY_FORMED,
                    "transaction must be an object, and the step's only member");
    return transaction_read(reading->identity, reading->arena, transaction, true, &out->transaction,
                            reading->error);
}

static bool pack_plan(const struct reading *reading, const value *steps, struct buffer *out)
{
    size_t count = value_is(steps, MSGPACK_OBJECT_ARRAY) ? steps->via.array.size : 0;
    if (!count || count > COORDINATION_MAX_STEPS)
        return FAIL(reading->error, count ? ERR_LIMIT_EXCEEDED : ERR_MESSAGE_BADLY_FORMED,
                    "steps must be an array of 1 to %d", COORDINATION_MAX_STEPS);
    pack_array(out, count);
    for (size_t i = 0; i < count; i++) {
        struct planned_step step = {0};
        if (!read_step(reading, &steps->via.array.ptr[i], &step)) {
            struct error cause = *reading->error;
            return FAIL(reading->error, cause.code, "step %zu: %s", i, cause.message);
        }
        planned_step_pack(out, &step);
    }
    return true;
}

static bool read_terms(const value *body, struct coordination_request *out, struct error *error)
{
    static const char *const members[] = {"pattern", "recovery", "timeout", "steps"};
    const value *pattern = value_get(body, "pattern"), *recovery = value_get(body, "recovery");
    if (count_present(body, members, COUNT_OF(members)) != body->via.map.size)
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED,
                    "the body can have only pattern, recovery, timeout and steps");
    bool is_saga = is_word(pattern, pattern_name(PATTERN_SAGA));
    if (!is_saga && !is_word(pattern, pattern_name(PATTERN_TWO_PHASE)))
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "pattern must be saga or two-phase");
    out->pattern = is_saga ? PATTERN_SAGA : PATTERN_TWO_PHASE;
    out->retries_refusals = is_word(recovery, "retry");
    if (!value_is_null(recovery) &&
        (!is_saga || (!out->retries_refusals && !is_word(recovery, "compensate"))))
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED,
                    "recovery is for a saga, and must be compensate or retry");
    out->timeout_ms = is_saga ? 0 : TWO_PHASE_TIMEOUT_MS;
    return read_positive(body, "timeout", COORDINATION_MAX_TIMEOUT_MS, &out->timeout_ms, error);
}

/* Of what the body means, since a client that sends it again may order its members anew. */
static struct bytes fingerprint_of(struct arena *arena, const value *body)
{
    char *digest = arena_allocate(arena, SHA256_BYTES);
    struct buffer packed = {0};
    pack_canonical(&packed, body);
    sha256(buffer_bytes(&packed), digest);
    buffer_free(&packed);
    return (struct bytes){digest, COORDINATION_FINGERPRINT_BYTES};
}

bool submission_read(const struct identity *identity, struct arena *arena, const value *body,
                     struct coordination_request *out, struct error *error)
{
    if (!read_terms(body, out, error))
        return false;
    struct buffer plan = {0};
    bool is_valid = pack_plan(&(struct reading){identity, arena, out->pattern, error},
                              value_get(body, "steps"), &plan);
    out->plan = buffer_move(&plan, arena);
    out->fingerprint = fingerprint_of(arena, body);
    return is_valid;
}

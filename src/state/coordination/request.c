/* The forms in which requests and plans travel. */
#include "state/coordination/coordination.h"

#include "base/pack.h"

#define REQUEST_FIELDS 11

void planned_step_pack(struct buffer *out, const struct planned_step *step)
{
    pack_array(out, CALL_KINDS + 2);
    pack_binary(out, step->transaction);
    for (size_t i = 0; i < CALL_KINDS; i++)
        pack_string(out, step->urls[i]);
    pack_binary(out, step->payload);
}

struct planned_step planned_step_read(struct fields *plan)
{
    struct fields fields = fields_array(plan);
    struct planned_step step = {.transaction = fields_bytes(&fields)};
    for (size_t i = 0; i < CALL_KINDS; i++)
        step.urls[i] = fields_bytes(&fields);
    step.payload = fields_bytes(&fields);
    plan->failed |= fields.failed;
    return step;
}

bool coordination_id_check(struct bytes id, struct error *error)
{
    bool is_valid = id.size && id.size <= COORDINATION_ID_MAX_BYTES;
    for (size_t i = 0; is_valid && i < id.size; i++)
        is_valid = isalnum((uint8_t)id.data[i]) || (id.data[i] && strchr("-_:", id.data[i]));
    return is_valid ||
           FAIL(error, ERR_MESSAGE_BADLY_FORMED,
                "the id must have 1 to %d letters, digits, hyphens, underscores and colons",
                COORDINATION_ID_MAX_BYTES);
}

void coordination_request_pack(struct buffer *out, const struct coordination_request *request)
{
    pack_array(out, REQUEST_FIELDS);
    pack_uint(out, request->verb);
    pack_string(out, request->id);
    pack_uint(out, request->pattern);
    pack_bool(out, request->retries_refusals);
    pack_uint(out, request->timeout_ms);
    pack_binary(out, request->fingerprint);
    pack_binary(out, request->plan);
    pack_uint(out, request->step);
    pack_uint(out, request->stage);
    pack_string(out, request->serial);
    pack_string(out, request->problem);
}

bool coordination_request_unpack(struct arena *arena, struct bytes packed,
                                 struct coordination_request *out)
{
    struct error error;
    struct fields fields = fields_unpack(arena, packed);
    out->verb = fields_small(&fields, COORDINATE_FAILED);
    out->id = fields_bytes(&fields);
    out->pattern = fields_small(&fields, PATTERN_TWO_PHASE);
    out->retries_refusals = fields_bool(&fields);
    out->timeout_ms = fields_small(&fields, COORDINATION_MAX_TIMEOUT_MS);
    out->fingerprint = fields_bytes(&fields);
    out->plan = fields_bytes(&fields);
    out->step = fields_small(&fields, COORDINATION_MAX_STEPS - 1);
    out->stage = fields_small(&fields, STAGE_SKIPPED);
    out->serial = fields_bytes(&fields);
    out->problem = fields_bytes(&fields);
    return !fields.failed && coordination_id_check(out->id, &error) &&
           out->fingerprint.size <= COORDINATION_FINGERPRINT_BYTES &&
           out->problem.size <= COORDINATION_PROBLEM_MAX_BYTES;
}

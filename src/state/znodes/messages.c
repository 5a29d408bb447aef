#include "state/znodes/messages.h"

#include "base/pack.h"

#define STEP_FIELDS 5

void znode_request_begin(struct buffer *out, enum znode_action action, uint64_t connection,
                         size_t step_count)
{
    pack_array(out, 2 + step_count * STEP_FIELDS);
    pack_uint(out, action);
    pack_uint(out, connection);
}

void znode_step_pack(struct buffer *out, const struct znode_step *step)
{
    pack_uint(out, step->kind);
    pack_binary(out, step->path);
    pack_binary(out, step->data);
    pack_bool(out, step->has_null_data);
    pack_int(out, step->number);
}

struct znode_step znode_step_read(struct fields *request)
{
    struct znode_step step = {.kind = fields_small(request, STEP_FAIL)};
    step.path = fields_bytes(request);
    step.data = fields_bytes(request);
    step.has_null_data = fields_bool(request);
    step.number = (int32_t)fields_int(request);
    request->failed |= step.data.size > (step.has_null_data ? 0 : ZNODE_MAX_DATA_BYTES);
    return step;
}

uint64_t znode_owner_of(const char *session_key)
{
    return bytes_get_number(session_key, 8) >> 2 | 1ULL << 62;
}

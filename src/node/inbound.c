/* Hands the leader the writes that other nodes send it. */
#include "node/parts.h"

bool inbound_receive(struct node *node, uint64_t peer, enum frame_type type, struct fields *fields)
{
    uint64_t term = fields_uint(fields), boot = fields_uint(fields);
    uint64_t counter = fields_uint(fields), stream = fields_uint(fields);
    struct bytes packed = fields_bytes(fields);
    if (fields->failed || type != FRAME_FORWARD)
        return false;
    struct shared *request = shared_new();
    buffer_add(&request->buffer, packed);
    leader_take(node, term, (struct origin){peer, boot, counter}, stream, request);
    shared_release(request);
    return true;
}

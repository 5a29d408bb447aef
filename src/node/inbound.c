/* Hands the leader the writes that other nodes send it, whole or as uploads.
 *
 * It keeps one upload for each peer: until that is forwarded, abandoned or followed by the next,
 * its term ends, or nothing of it has come for as long as its write waits. */
#include "node/parts.h"

/* Raft could not carry a larger entry. */
#define MAX_UPLOAD_BYTES UINT32_MAX

static void hand_over(struct node *node, uint64_t term, struct origin origin, uint64_t stream,
                      struct buffer packed)
{
    struct shared *request = shared_new();
    request->buffer = packed;
    leader_take(node, term, origin, stream, request);
    shared_release(request);
}

static bool take_forward(struct node *node, uint64_t peer, struct fields *fields)
{
    uint64_t term = fields_uint(fields), boot = fields_uint(fields);
    uint64_t counter = fields_uint(fields), stream = fields_uint(fields);
    struct buffer packed = {0};
    buffer_add(&packed, fields_bytes(fields));
    if (fields->failed)
        buffer_free(&packed);
    else
        hand_over(node, term, (struct origin){peer, boot, counter}, stream, packed);
    return !fields->failed;
}

static void drop(struct node *node, struct arrival *arrival)
{
    buffer_free(&arrival->packed_request);
    *arrival = node->arrivals.items[--node->arrivals.count];
}

static struct arrival *find_of_peer(struct node *node, uint64_t peer)
{
    VECTOR_EACH (arrival, node->arrivals)
        if (arrival->peer == peer)
            return arrival;
    return NULL;
}

static struct arrival *find(struct node *node, const struct arrival *named)
{
    struct arrival *arrival = find_of_peer(node, named->peer);
    return arrival && arrival->term == named->term && arrival->boot == named->boot &&
                   arrival->id == named->id
               ? arrival
               : NULL;
}

static struct arrival *begin(struct node *node, const struct arrival *named)
{
    struct arrival *earlier = find_of_peer(node, named->peer);
    if (earlier)
        drop(node, earlier);
    VECTOR_PUSH(node->arrivals, *named);
    return &VECTOR_LAST(node->arrivals);
}

static bool take_piece(struct node *node, struct arrival named, struct fields *fields)
{
    named.size_bytes = fields_uint(fields);
    uint64_t offset = fields_uint(fields);
    struct bytes piece = fields_bytes(fields);
    if (fields->failed || named.size_bytes > MAX_UPLOAD_BYTES || offset > named.size_bytes ||
        piece.size > named.size_bytes - offset)
        return false;
    if (!node->leader.term || named.term != node->leader.term)
        return true;
    struct arrival *arrival = find(node, &named);
    if (!arrival)
        arrival = begin(node, &named);
    if (arrival->size_bytes != named.size_bytes)
        return false;
    if (offset == arrival->packed_request.size)
        buffer_add_piece(&arrival->packed_request, piece, arrival->size_bytes);
    arrival->deadline_ms = node_now_ms(node) + node_patience_ms(arrival->size_bytes);
    FRAME_SEND(node->options.consensus.network, named.peer, FRAME_UPLOAD, UPLOAD_CONFIRM,
               named.term, named.boot, named.id, arrival->packed_request.size);
    return true;
}

/* Without its upload it is a repeat, or so late that its origin is left to give up. */
static bool take_uploaded(struct node *node, const struct arrival *named, struct fields *fields)
{
    uint64_t counter = fields_uint(fields), stream = fields_uint(fields);
    struct arrival *arrival = find(node, named);
    if (fields->failed || !arrival || arrival->packed_request.size < arrival->size_bytes)
        return !fields->failed;
    struct buffer packed = arrival->packed_request;
    arrival->packed_request = (struct buffer){0};
    drop(node, arrival);
    hand_over(node, named->term, (struct origin){named->peer, named->boot, counter}, stream,
              packed);
    return true;
}

static bool take_confirmation(struct node *node, const struct arrival *named, struct fields *fields)
{
    uint64_t size_bytes = fields_uint(fields);
    if (!fields->failed && named->boot == node->outbound.boot)
        upload_confirm(node, named->peer, named->id, size_bytes);
    return !fields->failed;
}

bool inbound_receive(struct node *node, uint64_t peer, enum frame_type type, struct fields *fields)
{
    if (type != FRAME_UPLOAD)
        return type == FRAME_FORWARD && take_forward(node, peer, fields);
    enum upload_step step = fields_small(fields, UPLOAD_ABANDON);
    struct arrival named = {.peer = peer, .term = fields_uint(fields)};
    named.boot = fields_uint(fields);
    named.id = fields_uint(fields);
    if (step == UPLOAD_PIECE)
        return take_piece(node, named, fields);
    if (step == UPLOAD_FORWARD)
        return take_uploaded(node, &named, fields);
    if (step == UPLOAD_CONFIRM)
        return take_confirmation(node, &named, fields);
    struct arrival *abandoned = fields->failed ? NULL : find(node, &named);
    if (abandoned)
        drop(node, abandoned);
    return !fields->failed;
}

void inbound_tick(struct node *node)
{
    for (size_t i = node->arrivals.count; i-- > 0;) {
        struct arrival *arrival = &node->arrivals.items[i];
        if (arrival->term != node->leader.term || arrival->deadline_ms <= node_now_ms(node))
            drop(node, arrival);
    }
}

void inbound_close(struct node *node)
{
    VECTOR_EACH (arrival, node->arrivals)
        buffer_free(&arrival->packed_request);
    VECTOR_FREE(node->arrivals);
}

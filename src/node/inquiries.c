/* The requests that the leader has taken, until each is decided.
 *
 * Most are decided from the inbox at the first try. One that needs more goes to the slow queue,
 * and so do the later ones of its stream. */
#include "node/parts.h"

#include "base/planted.h"
#include "state/draft.h"

#define HEAVY_WEIGHT_BYTES (8 * MIB)

struct stream_name {
    uint64_t node, boot, stream;
};

/* A request that waits to be decided. */
struct inquiry {
    struct stream_name from;
    uint64_t counter, taken_ms;
    struct shared *packed_request;
    struct slow_stream *stream; /* while it is in the slow queue */
    struct inquiry *prev, *next;
    size_t weight_bytes; /* how large a request would take as long */
    uint64_t announced_round;

    bool wants_draft, has_had_draft;
    struct bulk *bulk;
    struct bytes awaited_key; /* of a document that a draft holds, or that is being loaded */
    bool has_awaited_text;    /* only once, since a small cache may drop it again */
};

enum progress {
    SETTLED,
    NEEDS_TURN, /* the inquiry says how to go on */
    WAITS       /* for something else, and other streams may pass it */
};

/* A stream with requests in the slow queue, where its later ones have to follow. */
struct slow_stream {
    UT_hash_handle hh;
    struct stream_name name;
    size_t waiting;
    uint64_t passed_round; /* in which one of them had to wait */
    bool is_given_up;      /* for the rest of the term, so that no later request overtakes */
};

static bool is_repeat(struct leader *leader, struct origin origin)
{
    VECTOR_EACH (last, leader->last_taken) {
        if (last->node != origin.node)
            continue;
        if (last->boot == origin.boot && origin.counter <= last->counter)
            return !PLANTED(FORWARD_REPEATED);
        *last = origin;
        return false;
    }
    VECTOR_PUSH(leader->last_taken, origin);
    return false;
}

void leader_take(struct node *node, uint64_t term, struct origin origin, uint64_t stream,
                 struct shared *packed_request)
{
    struct leader *leader = &node->leader;
    if (!leader->term || term != leader->term || is_repeat(leader, origin))
        return;
    struct inquiry *inquiry = NEW(struct inquiry);
    inquiry->from = (struct stream_name){origin.node, origin.boot, stream};
    inquiry->counter = origin.counter;
    inquiry->taken_ms = node_now_ms(node);
    inquiry->packed_request = shared_hold(packed_request);
    inquiry->weight_bytes = packed_request->buffer.size;
    inquiry->wants_draft = packed_request->buffer.size >= bulk_bytes;
    DL_APPEND(leader->inbox, inquiry);
}

static void free_inquiry(struct node *node, struct inquiry *inquiry)
{
    if (inquiry->bulk)
        bulk_end(node, inquiry->bulk);
    shared_release(inquiry->packed_request);
    free(inquiry);
}

static void answer(struct node *node, const struct inquiry *inquiry, const struct result *result,
                   uint64_t time_ms)
{
    result_pack(&node->leader.result, result);
    leader_append_entry(
        node, (struct origin){inquiry->from.node, inquiry->from.boot, inquiry->counter}, time_ms);
}

static bool may_draft(const struct node *node, const struct inquiry *inquiry)
{
    return node->state->charter.cluster_version >= BULK_VERSION && !inquiry->has_had_draft;
}

static void give_up_draft(struct node *node, struct inquiry *inquiry)
{
    bulk_end(node, inquiry->bulk);
    inquiry->bulk = NULL;
    inquiry->has_had_draft = true;
}

/* True while the inquiry has to wait for its draft. */
static bool awaits_draft(struct node *node, struct inquiry *inquiry)
{
    if (!inquiry->wants_draft || !may_draft(node, inquiry))
        return false;
    /* Those that have waited get theirs first. */
    if (!inquiry->bulk && inquiry->stream)
        inquiry->bulk = bulk_begin(node, inquiry->packed_request);
    if (!inquiry->bulk || !bulk_advance(node, inquiry->bulk))
        return true;
    if (!bulk_draft(inquiry->bulk)->sheets.count)
        give_up_draft(node, inquiry);
    return false;
}

static bool awaits_document(struct node *node, struct inquiry *inquiry,
                            const struct request *request)
{
    struct bytes key = request->document_key;
    /* A transaction waits for all that it will hold at once, and for no other, so no two drafts
     * wait for each other. */
    for (size_t i = 0; inquiry->bulk && i < bulk_draft(inquiry->bulk)->sheets.count; i++) {
        struct bytes own = draft_document_key(bulk_draft(inquiry->bulk), i);
        if (bulk_holds(node, inquiry->bulk, own))
            key = own;
    }
    if (!bulk_holds(node, inquiry->bulk, key)) {
        if (inquiry->has_awaited_text || !request_needs_text(request->kind) ||
            node_has_at_hand(node, key))
            return false;
        inquiry->has_awaited_text = true;
        bulk_ask_to_load(node, key);
    }
    inquiry->awaited_key = key;
    return true;
}

static bool still_awaits_document(struct node *node, struct inquiry *inquiry)
{
    struct bytes key = inquiry->awaited_key;
    if (key.size && !bulk_holds(node, inquiry->bulk, key) && !document_find(node->state, key)->load)
        inquiry->awaited_key = NO_BYTES;
    return inquiry->awaited_key.size;
}

/* If so, the request waits a turn, in which the others hear of it. */
static bool asks_for_time(struct node *node, struct inquiry *inquiry)
{
    if (!inquiry->bulk && !inquiry->announced_round &&
        consensus_ask_for_time(node->consensus, inquiry->weight_bytes))
        inquiry->announced_round = node->leader.round;
    return inquiry->announced_round == node->leader.round;
}

static enum progress note_unfinished(struct node *node, struct inquiry *inquiry,
                                     const struct decision *decision)
{
    if (decision->awaits_draft) {
        bulk_take_over(node, inquiry->bulk);
        return WAITS;
    }
    struct shared *rest = shared_new();
    request_pack(&rest->buffer, &decision->request);
    if (inquiry->bulk)
        give_up_draft(node, inquiry);
    shared_release(inquiry->packed_request);
    inquiry->packed_request = rest;
    if (decision->request.is_heavy) {
        inquiry->wants_draft = decision->may_draft;
        inquiry->weight_bytes = MAX(inquiry->weight_bytes, HEAVY_WEIGHT_BYTES);
        inquiry->announced_round = 0;
    }
    return NEEDS_TURN;
}

static bool read_request(struct node *node, const struct inquiry *inquiry,
                         struct decision *decision)
{
    if (inquiry->bulk) {
        decision->draft = bulk_draft(inquiry->bulk);
        decision->request = decision->draft->request;
        decision->sheet = decision->draft->sheets.items;
    } else if (!request_unpack(&node->state->scratch,
                               buffer_bytes(&inquiry->packed_request->buffer),
                               &decision->request)) {
        return false;
    }
    decision->may_draft =
        may_draft(node, inquiry) && request_may_be_drafted(decision->request.kind);
    return true;
}

static enum progress settle(struct node *node, struct inquiry *inquiry, uint64_t clock_ms)
{
    if (still_awaits_document(node, inquiry) || awaits_draft(node, inquiry))
        return WAITS;
    if (asks_for_time(node, inquiry))
        return NEEDS_TURN;
    struct decision decision;
    struct standing standing;
    leader_begin_decision(node, &decision, clock_ms);
    bool is_known = read_request(node, inquiry, &decision);
    if (is_known && awaits_document(node, inquiry, &decision.request))
        return WAITS;
    if (request_is_about_cluster(decision.request.kind)) {
        steward_describe(node, &standing);
        decision.standing = &standing;
    }
    if (is_known)
        decide(&decision);
    else
        decision_refuse(&decision, ERR_NOT_SUPPORTED, "the leader does not know this request");
    if (decision.unfinished)
        return note_unfinished(node, inquiry, &decision);

    answer(node, inquiry, &decision.result, decision.wall_clock_ms);
    if (decision.request.kind == REQUEST_HAND_OVER && decision.result.number)
        consensus_hand_over(node->consensus, decision.result.number);
    return SETTLED;
}

static struct slow_stream *find_slow_stream(struct leader *leader, const struct inquiry *inquiry)
{
    struct slow_stream *stream;
    HASH_FIND(hh, leader->slow_streams, &inquiry->from, sizeof inquiry->from, stream);
    return stream;
}

static void add_slow(struct leader *leader, struct inquiry *inquiry)
{
    struct slow_stream *stream = find_slow_stream(leader, inquiry);
    if (!stream) {
        stream = NEW(struct slow_stream);
        stream->name = inquiry->from;
        HASH_ADD(hh, leader->slow_streams, name, sizeof stream->name, stream);
    }
    stream->waiting++;
    inquiry->stream = stream;
    DL_APPEND(leader->slow, inquiry);
}

static void drop_slow(struct node *node, struct inquiry *inquiry)
{
    struct leader *leader = &node->leader;
    struct slow_stream *stream = inquiry->stream;
    if (--stream->waiting == 0 && !stream->is_given_up) {
        TABLE_DELETE(hh, leader->slow_streams, stream);
        free(stream);
    }
    DL_DELETE(leader->slow, inquiry);
    free_inquiry(node, inquiry);
}

/* Its origin has stopped waiting, and takes more requests. If these were all decided, slow work
 * could pile up without bound. */
static bool give_up_if_late(struct node *node, const struct inquiry *inquiry, uint64_t now_ms)
{
    static const struct error late = {ERR_NO_QUORUM, "the leader was too busy to get to it"};
    struct slow_stream *stream = inquiry->stream;
    uint64_t limit_ms =
        2 * (uint64_t)NODE_PATIENCE_MS + inquiry->packed_request->buffer.size / (4 * KIB);
    if (!stream->is_given_up && now_ms - inquiry->taken_ms <= limit_ms)
        return false;
    stream->is_given_up = stream->name.stream != LASTING_STREAM;
    struct decision decision;
    leader_begin_decision(node, &decision, 0);
    decision_fail(&decision, &late);
    answer(node, inquiry, &decision.result, decision.wall_clock_ms);
    return true;
}

/* No merge can make room before the staged edits have ended. */
static bool has_room_for(struct node *node, const struct inquiry *inquiry)
{
    return leader_has_room(node) || (leader_has_room_to_stage(node) && inquiry->bulk &&
                                     bulk_is_staging(node, inquiry->bulk));
}

static void work_on_slow(struct node *node, uint64_t clock_ms)
{
    uint64_t round = node->leader.round, now_ms = node_now_ms(node);
    bool has_time = true;
    struct inquiry *inquiry, *next;
    DL_FOREACH_SAFE (node->leader.slow, inquiry, next) {
        if (inquiry->stream->passed_round == round)
            continue;
        /* Others' turns are long, and must not starve a draft of its short ones. */
        enum progress progress = WAITS;
        if ((has_time || inquiry->bulk) && has_room_for(node, inquiry))
            progress =
                give_up_if_late(node, inquiry, now_ms) ? SETTLED : settle(node, inquiry, clock_ms);
        if (progress == SETTLED)
            drop_slow(node, inquiry);
        else
            inquiry->stream->passed_round = round;
        if (progress != WAITS) {
            node->more_to_do = true;
            has_time = has_time && progress == SETTLED && node_has_time(node);
        }
    }
}

/* Each queue gets at least one request's worth of every turn. */
void inquiries_work(struct node *node, uint64_t clock_ms)
{
    struct leader *leader = &node->leader;
    leader->round++;
    for (bool first = true;
         leader->inbox && leader_has_room(node) && (first || node_has_time(node)); first = false) {
        struct inquiry *inquiry = leader->inbox;
        DL_DELETE(leader->inbox, inquiry);
        if (find_slow_stream(leader, inquiry) || settle(node, inquiry, clock_ms) != SETTLED)
            add_slow(leader, inquiry);
        else
            free_inquiry(node, inquiry);
    }
    if (leader->slow)
        work_on_slow(node, clock_ms);
}

void inquiries_drop(struct node *node)
{
    struct leader *leader = &node->leader;
    while (leader->slow)
        drop_slow(node, leader->slow);
    for (struct slow_stream *stream; (stream = leader->slow_streams); free(stream))
        TABLE_DELETE(hh, leader->slow_streams, stream);
    struct inquiry *inquiry, *next;
    DL_FOREACH_SAFE (leader->inbox, inquiry, next)
        free_inquiry(node, inquiry);
    VECTOR_FREE(leader->last_taken);
}

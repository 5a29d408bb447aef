/* Keeps large edits and documents from holding up the others. The leader drafts an edit in a
 * chore, stages it piece by piece, and commits it once the members have prepared its result.
 * Meanwhile other requests for that one document wait. */
#include "node/parts.h"

#include "state/draft.h"
#include "state/keys.h"
#include "state/staging.h"

/* A draft takes several times the memory of its request, so only one may be huge. */
#define MAX_DRAFTS 4
#define HUGE_BYTES (4 * MIB)

#define MOST_PIECES 256

/* No more is staged until a merge has taken this much. Followers may lag by some more. */
#define MAX_UNMERGED_BYTES (64 * MIB)
#define FOLLOWERS_SLACK 3
#define MERGE_NOW_BYTES (16 * MIB)

/* How long the others get to be ready: this long, and twice what the leader took. */
#define LEAST_WAIT_MS 30

struct bulk {
    struct draft *draft;
    struct bytes held_key; /* of its document, once the draft has started */
    size_t logged_bytes;
    uint64_t last_index, earlier_index; /* of its last two pieces */
    uint64_t end_index, ended_ms, deadline_ms;
    VECTOR(uint64_t) ready_ids;
    struct bulk *prev, *next;
};

static bool is_huge(const struct shared *packed_request)
{
    return packed_request->buffer.size >= HUGE_BYTES;
}

struct bulk *bulk_begin(struct node *node, struct shared *packed_request)
{
    size_t count = 0;
    for (const struct bulk *other = node->leader.bulks; other; other = other->next)
        if (++count == MAX_DRAFTS ||
            (is_huge(packed_request) && is_huge(other->draft->packed_request)))
            return NULL;
    struct bulk *bulk = NEW(struct bulk);
    bulk->draft = draft_new(node->options.consensus.host, packed_request);
    DL_APPEND(node->leader.bulks, bulk);
    return bulk;
}

struct draft *bulk_draft(const struct bulk *bulk)
{
    return bulk->draft;
}

bool bulk_holds(const struct node *node, const struct bulk *own, struct bytes document_key)
{
    for (const struct bulk *bulk = node->leader.bulks; bulk; bulk = bulk->next)
        if (bulk != own && bulk->held_key.size && bytes_equal(bulk->held_key, document_key))
            return true;
    return false;
}

static struct staging *staging_of(struct node *node, const struct bulk *bulk)
{
    return bulk->logged_bytes ? document_find(node->state, bulk->held_key)->staging : NULL;
}

bool bulk_is_staging(struct node *node, const struct bulk *bulk)
{
    return staging_of(node, bulk);
}

static void withdraw(struct node *node, struct bulk *bulk)
{
    if (node->leader.term && staging_of(node, bulk)) {
        effect_drop_staging(&node->leader.effects, bulk->held_key);
        leader_append_own_entry(node);
    }
    bulk->logged_bytes = bulk->ready_ids.count = bulk->end_index = bulk->deadline_ms = 0;
}

bool bulk_has_taken_over(struct node *node, struct bulk *bulk)
{
    if (bulk->draft->chore.is_running) {
        withdraw(node, bulk);
        bulk->held_key = bulk->draft->request.document_key;
    }
    node->more_to_do |= bulk->draft->awaits_staging;
    return bulk->draft->chore.is_running || bulk->draft->awaits_staging;
}

static size_t unmerged_bytes(const struct node *node)
{
    return node->state->staged.applied_bytes - node->state->staged.merged_bytes;
}

static void stage_piece(struct node *node, struct bulk *bulk)
{
    struct bytes rest = bytes_from(buffer_bytes(&bulk->draft->packed_edit), bulk->logged_bytes);
    size_t piece_bytes =
        MIN(rest.size, MAX(bulk_bytes, bulk->draft->packed_edit.size / MOST_PIECES));
    /* With only two pieces in flight, no other entry waits for long behind them. */
    if ((!bulk->logged_bytes && unmerged_bytes(node) >= MAX_UNMERGED_BYTES) ||
        bulk->earlier_index > consensus_commit_index(node->consensus))
        return;
    bulk->earlier_index = bulk->last_index;
    bulk->last_index = node->state->meta.index + 1;
    effect_stage_piece(&node->leader.effects, bulk->held_key,
                       (struct bytes){rest.data, piece_bytes});
    if (piece_bytes == rest.size) {
        effect_end_staging(&node->leader.effects, bulk->held_key, bulk->draft->row_id_count);
        bulk->end_index = bulk->last_index;
        bulk->ended_ms = node_now_ms(node);
    }
    leader_append_own_entry(node);
    bulk->logged_bytes += piece_bytes;
    node->more_to_do = true;
}

static bool are_others_ready(struct node *node, const struct bulk *bulk)
{
    VECTOR_EACH (member, *consensus_members(node->consensus)) {
        bool is_awaited = member->id != node->options.consensus.id && node_report(node, member->id);
        VECTOR_EACH (id, bulk->ready_ids)
            is_awaited &= *id != member->id;
        if (is_awaited)
            return false;
    }
    return true;
}

bool bulk_advance(struct node *node, struct bulk *bulk)
{
    struct draft *draft = bulk->draft;
    if (draft->chore.is_running)
        return false;
    draft->is_staged = false;
    draft->awaits_staging = draft->awaits_staging &&
                            draft_is_current(draft, document_find(node->state, bulk->held_key));
    if (!draft->awaits_staging)
        return true;
    const struct staging *staging = staging_of(node, bulk);
    if (!staging)
        withdraw(node, bulk); /* a check may have dropped it */
    if (!bulk->end_index)
        stage_piece(node, bulk);
    /* The others begin only once the last piece has committed. */
    if (!staging || !staging->is_ready || bulk->end_index > consensus_commit_index(node->consensus))
        return false;

    uint64_t now_ms = node_now_ms(node);
    if (!bulk->deadline_ms)
        bulk->deadline_ms = now_ms + LEAST_WAIT_MS + 2 * (now_ms - bulk->ended_ms);
    if (!are_others_ready(node, bulk)) {
        if (now_ms < bulk->deadline_ms)
            return false;
        consensus_ask_for_time(node->consensus, draft->packed_edit.size);
    }
    draft->awaits_staging = false;
    return draft->is_staged = true;
}

void bulk_end(struct node *node, struct bulk *bulk)
{
    withdraw(node, bulk);
    draft_drop(bulk->draft);
    VECTOR_FREE(bulk->ready_ids);
    DL_DELETE(node->leader.bulks, bulk);
    free(bulk);
}

bool node_has_at_hand(struct node *node, struct bytes document_key)
{
    return document_is_at_hand(node->state, document_find(node->state, document_key));
}

/* The others will need it too, to apply the edit. */
void bulk_ask_to_load(struct node *node, struct bytes document_key)
{
    struct network *network = node->options.consensus.network;
    if (node->state->charter.cluster_version < BULK_VERSION)
        return;
    VECTOR_EACH (member, *consensus_members(node->consensus)) {
        struct buffer *out = member->id == node->options.consensus.id
                                 ? NULL
                                 : frame_begin(network, member->id, FRAME_LOAD, 1);
        if (!out)
            continue;
        pack_binary(out, document_key);
        network->end(network, member->id);
    }
}

bool bulk_receive(struct node *node, uint64_t peer, enum frame_type type, struct fields *fields)
{
    if (type == FRAME_LOAD) {
        struct bytes key = fields_bytes(fields);
        if (fields->failed || !key.size || key.size > DOCUMENT_KEY_MAX_BYTES || !key.data[0])
            return false;
        node_has_at_hand(node, key);
        return true;
    }
    uint64_t end_index = fields_uint(fields);
    for (struct bulk *bulk = node->leader.bulks; bulk; bulk = bulk->next)
        if (end_index && bulk->end_index == end_index && bulk->ready_ids.count < MEMBERS_MAX)
            VECTOR_PUSH(bulk->ready_ids, peer);
    return !fields->failed;
}

bool bulk_lets_apply(const struct node *node)
{
    return unmerged_bytes(node) < FOLLOWERS_SLACK * MAX_UNMERGED_BYTES;
}

void bulk_turn(struct node *node)
{
    uint64_t leader = consensus_leader(node->consensus);
    for (struct staging *staging = node->state->stagings; staging; staging = staging->next)
        if (staging_prepare(node->state, staging, node->options.consensus.host) && leader &&
            !node->leader.term)
            FRAME_SEND(node->options.consensus.network, leader, FRAME_READY, staging->end_index);
    if (unmerged_bytes(node) >= MERGE_NOW_BYTES)
        node_store_at(node, node->state->meta.index);
}

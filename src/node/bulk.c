/* Keeps large edits and documents from holding up the others. The leader drafts a request's edits
 * in a chore, stages them piece by piece, and commits them once the members have prepared the
 * results. Meanwhile other requests for those documents wait. */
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

/* How far a sheet is staged. It is kept apart, since the draft's chore may be using the sheet. */
struct consignment {
    struct bytes held_key; /* of its document, once the sheet has started */
    size_t logged_bytes;
    uint64_t end_index;
    VECTOR(uint64_t) ready_ids;
};

struct bulk {
    struct draft *draft;
    VECTOR(struct consignment) consignments; /* one for each sheet */
    bool awaits_staging;                /* nothing else kept the last decision from committing */
    uint64_t last_index, earlier_index; /* of its last two pieces */
    uint64_t ended_ms, deadline_ms;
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
    for (const struct bulk *bulk = node->leader.bulks; bulk && document_key.size; bulk = bulk->next)
        VECTOR_EACH (each, bulk->consignments)
            if (bulk != own && bytes_equal(each->held_key, document_key))
                return true;
    return false;
}

static struct staging *staging_of(struct node *node, const struct consignment *consignment)
{
    return consignment->logged_bytes ? document_find(node->state, consignment->held_key)->staging
                                     : NULL;
}

bool bulk_is_staging(struct node *node, const struct bulk *bulk)
{
    VECTOR_EACH (each, bulk->consignments)
        if (staging_of(node, each))
            return true;
    return false;
}

static void withdraw(struct node *node, struct bulk *bulk)
{
    VECTOR_EACH (each, bulk->consignments) {
        if (node->leader.term && staging_of(node, each))
            effect_drop_staging(&node->leader.effects, each->held_key);
        each->logged_bytes = each->ready_ids.count = each->end_index = 0;
    }
    if (node->leader.term)
        leader_append_own_entry(node);
    bulk->deadline_ms = 0;
}

void bulk_take_over(struct node *node, struct bulk *bulk)
{
    struct draft *draft = bulk->draft;
    bool awaits_text = false;
    for (size_t i = 0; i < draft->sheets.count; i++) {
        const struct sheet *sheet = &draft->sheets.items[i];
        if (i == bulk->consignments.count)
            VECTOR_PUSH(bulk->consignments, (struct consignment){0});
        if (sheet->starts)
            bulk->consignments.items[i].held_key = sheet->request->document_key;
        if (sheet->awaits_text)
            bulk_ask_to_load(node, sheet->request->document_key);
        awaits_text |= sheet->awaits_text;
    }
    if (draft_start_work(draft) || awaits_text)
        withdraw(node, bulk);
    else
        bulk->awaits_staging = true;
    node->more_to_do |= !draft->chore.is_running;
}

static size_t unmerged_bytes(const struct node *node)
{
    return node->state->staged.applied_bytes - node->state->staged.merged_bytes;
}

/* Each edit ends in an entry of its own, by which the members say that they are ready. */
static size_t stage_part(struct node *node, struct consignment *consignment,
                         const struct sheet *sheet, size_t most_bytes)
{
    struct bytes part = bytes_from(buffer_bytes(&sheet->packed_edit), consignment->logged_bytes);
    bool is_last = part.size <= most_bytes;
    part.size = MIN(part.size, most_bytes);
    effect_stage_piece(&node->leader.effects, consignment->held_key, part, sheet->packed_edit.size);
    if (is_last) {
        effect_end_staging(&node->leader.effects, consignment->held_key, sheet->row_id_count);
        consignment->end_index = node->state->meta.index + 1;
    }
    leader_append_own_entry(node);
    consignment->logged_bytes += part.size;
    return part.size;
}

static void stage_piece(struct node *node, struct bulk *bulk, size_t piece_bytes)
{
    /* With only two pieces in flight, no other entry waits for long behind them. */
    if ((unmerged_bytes(node) >= MAX_UNMERGED_BYTES && !bulk_is_staging(node, bulk)) ||
        bulk->earlier_index > consensus_commit_index(node->consensus))
        return;
    for (size_t i = 0; piece_bytes && i < bulk->consignments.count; i++) {
        struct consignment *consignment = &bulk->consignments.items[i];
        const struct sheet *sheet = &bulk->draft->sheets.items[i];
        if (sheet->is_needed && !consignment->end_index)
            piece_bytes -= stage_part(node, consignment, sheet, piece_bytes);
    }
    bulk->earlier_index = bulk->last_index;
    bulk->last_index = node->state->meta.index;
    bulk->ended_ms = node_now_ms(node);
    node->more_to_do = true;
}

static bool are_others_ready(struct node *node, const struct consignment *consignment)
{
    VECTOR_EACH (member, *consensus_members(node->consensus)) {
        bool is_awaited = member->id != node->options.consensus.id && node_report(node, member->id);
        VECTOR_EACH (id, consignment->ready_ids)
            is_awaited &= *id != member->id;
        if (is_awaited)
            return false;
    }
    return true;
}

/* How far all the edits are that the last decision needed. */
struct survey {
    size_t size_bytes;
    bool is_outdated, is_dropped, is_logged, is_ready_here, is_ready_everywhere;
};

static struct survey survey_of(struct node *node, const struct bulk *bulk)
{
    struct survey survey = {.is_logged = true, .is_ready_here = true, .is_ready_everywhere = true};
    for (size_t i = 0; i < bulk->consignments.count; i++) {
        const struct consignment *consignment = &bulk->consignments.items[i];
        const struct sheet *sheet = &bulk->draft->sheets.items[i];
        if (!sheet->is_needed)
            continue;
        const struct staging *staging = staging_of(node, consignment);
        survey.size_bytes += sheet->packed_edit.size;
        survey.is_outdated |=
            !sheet_is_current(sheet, document_find(node->state, consignment->held_key));
        survey.is_dropped |= consignment->logged_bytes && !staging;
        survey.is_logged &= staging && consignment->end_index;
        survey.is_ready_here &= staging && staging->is_ready;
        survey.is_ready_everywhere &= are_others_ready(node, consignment);
    }
    return survey;
}

/* True once the edits can commit. */
static bool stage(struct node *node, struct bulk *bulk, const struct survey *survey)
{
    if (survey->is_dropped)
        withdraw(node, bulk); /* by a check of the replicas */
    if (!survey->is_logged)
        stage_piece(node, bulk, MAX(bulk_bytes, survey->size_bytes / MOST_PIECES));
    /* The others begin only once the last piece has committed. */
    if (!survey->is_ready_here || bulk->last_index > consensus_commit_index(node->consensus))
        return false;

    uint64_t now_ms = node_now_ms(node);
    if (!bulk->deadline_ms)
        bulk->deadline_ms = now_ms + LEAST_WAIT_MS + 2 * (now_ms - bulk->ended_ms);
    if (!survey->is_ready_everywhere) {
        if (now_ms < bulk->deadline_ms)
            return false;
        consensus_ask_for_time(node->consensus, survey->size_bytes);
    }
    return true;
}

bool bulk_advance(struct node *node, struct bulk *bulk)
{
    if (bulk->draft->chore.is_running)
        return false;
    VECTOR_EACH (sheet, bulk->draft->sheets)
        if (sheet->awaits_text && document_find(node->state, sheet->request->document_key)->load)
            return false;
    bool is_staged = false;
    if (bulk->awaits_staging) {
        struct survey survey = survey_of(node, bulk);
        is_staged = !survey.is_outdated;
        if (is_staged && !stage(node, bulk, &survey))
            return false;
    }
    VECTOR_EACH (sheet, bulk->draft->sheets) {
        sheet->is_staged = is_staged && sheet->is_needed;
        sheet->is_needed = sheet->awaits_text = false;
    }
    bulk->awaits_staging = false;
    return true;
}

void bulk_end(struct node *node, struct bulk *bulk)
{
    withdraw(node, bulk);
    draft_drop(bulk->draft);
    VECTOR_EACH (each, bulk->consignments)
        VECTOR_FREE(each->ready_ids);
    VECTOR_FREE(bulk->consignments);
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
        VECTOR_EACH (each, bulk->consignments)
            if (end_index && each->end_index == end_index && each->ready_ids.count < MEMBERS_MAX)
                VECTOR_PUSH(each->ready_ids, peer);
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

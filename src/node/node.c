#include "node/parts.h"

#include <inttypes.h>

#include "base/planted.h"
#include "state/document.h"

/* What an entry costs in memory until it is merged, beside its payload. */
#define UNMERGED_OVERHEAD_BYTES 256

const struct error node_no_quorum = {ERR_NO_QUORUM, "this node cannot reach a quorum"};

struct manifest manifest_of(const struct meta *meta)
{
    return (struct manifest){meta->index, meta->term, meta->members_index, meta->members};
}

static void check_cluster_version(const struct node *node)
{
    if (node->state->charter.cluster_version > node->options.cluster_version)
        fatal("the cluster's data has a newer format: it is at cluster version %" PRIu64
              ", and this program supports only %" PRIu64,
              node->state->charter.cluster_version, node->options.cluster_version);
}

static void open_state(struct node *node)
{
    node->state = state_open(node->options.consensus.store, &node->gate.listener);
    node->state_is_void = false;
    check_cluster_version(node);
}

static void start_from_store(struct node *node)
{
    open_state(node);
    struct manifest manifest = manifest_of(&node->state->meta);
    node->consensus = consensus_open(&node->options.consensus, &manifest);
    node->gate.index = manifest.index;
    node->gate.term = manifest.term;
    gate_discard(node); /* tickets do not outlast consensus */
}

static void stop(struct node *node)
{
    leader_resign(node);
    gate_discard(node);
    merger_reset(node);
    consensus_close(node->consensus);
    state_close(node->state);
}

struct node *node_open(const struct node_options *options)
{
    struct node *node = NEW(struct node);
    struct host *host = options->consensus.host;
    node->options = *options;
    node->outbound.boot = host->random(host);
    node->last_ready_ms = node_now_ms(node);
    arena_init(&node->scratch);
    gate_init(node);
    start_from_store(node);
    reports_tick(node);
    return node;
}

void node_close(struct node *node)
{
    presence_close(node);
    stop(node);
    checker_stop(node);
    inbound_close(node);
    VECTOR_FREE(node->gate.queue);
    VECTOR_FREE(node->reports.others);
    arena_free(&node->scratch);
    free(node);
}

bool node_has_time(struct node *node)
{
    bool spent = node_now_ms(node) - node->turn_started_ms >= TURN_BUDGET_MS;
    node->more_to_do |= spent;
    return !spent;
}

void node_apply_next(struct node *node)
{
    merger_freeze_for_check(node);
    struct entry entry = log_get(consensus_log(node->consensus), node->state->meta.index + 1);
    uint64_t weight_bytes = ledger_weight_bytes(node->state->ledger);
    size_t staged_bytes = node->state->staged.applied_bytes;
    if (entry.type == ENTRY_MEMBERS)
        state_apply_members(node->state, entry.term, entry.payload);
    else
        gate_hold_result(node, state_apply(node->state, entry.term, entry.payload));
    /* Staged edits have a limit of their own, so that they make no keystroke wait for a merge. */
    staged_bytes = node->state->staged.applied_bytes - staged_bytes;
    merger_count(node, (int64_t)(entry.payload.size - staged_bytes + UNMERGED_OVERHEAD_BYTES) +
                           (int64_t)(ledger_weight_bytes(node->state->ledger) - weight_bytes));
    check_cluster_version(node);
}

static void follow_leadership(struct node *node)
{
    uint64_t term =
        consensus_role(node->consensus) == ROLE_LEADER ? consensus_term(node->consensus) : 0;
    if (term == node->leader.term)
        return;
    if (node->leader.term) {
        log_line(LOG_INFO, "no longer the leader of term %" PRIu64, node->leader.term);
        leader_resign(node);
        const struct meta *applied = &node->state->meta;
        node->state_is_void |=
            applied->index > node->gate.index &&
            (applied->index > consensus_commit_index(node->consensus) ||
             log_term(consensus_log(node->consensus), applied->index) != applied->term);
    }
    if (node->state_is_void)
        gate_discard(node);
    if (term)
        log_line(LOG_INFO, "elected leader of term %" PRIu64, term);
    node->leader.term = term;
}

/* As after a restart, except that clients have heard up to the gate's index already. */
static void rebuild_state(struct node *node)
{
    merger_reset(node);
    state_close(node->state);
    open_state(node);
    while (node->state->meta.index < node->gate.index)
        node_apply_next(node);

    /* A client may have been let in by a link or a membership that has not committed. */
    struct topic *rights = topic_hold(&node->topics, RIGHTS_TOPIC);
    topic_publish(rights, &(struct news){.kind = NEWS_RIGHTS_ENDED});
    topic_release(rights);
}

static void adopt_copy(struct node *node, struct store *copy)
{
    struct store *store = node->options.consensus.store;
    struct meta meta;
    meta_load(&meta, copy);
    meta_free(&meta);
    if (meta.index <= consensus_commit_index(node->consensus)) {
        store->close_successor(store, copy, false);
        return;
    }
    log_line(LOG_INFO, "continuing from the copy of the store, at entry %" PRIu64, meta.index);
    stop(node);
    store->close_successor(store, copy, true);
    start_from_store(node);

    /* The entries that were skipped may have answered our writes, and had news. */
    outbound_expire(node, UINT64_MAX);
    if (PLANTED(GAP_UNANNOUNCED))
        return;
    for (struct topic *topic = node->topics.table; topic; topic = topic->hh.next)
        topic_publish(topic, &(struct news){.kind = NEWS_GAP});
}

/* A new leader cannot merge before it has committed, for which it must apply everything. Nor can
 * anyone merge before the staged edits have ended. */
static bool may_apply(const struct node *node)
{
    return node->leader.term || node->state->stagings ||
           (merger_has_room(node) && bulk_lets_apply(node));
}

static void apply_entries(struct node *node)
{
    uint64_t last = node->leader.term ? log_last_index(consensus_log(node->consensus))
                                      : consensus_commit_index(node->consensus);
    while (node->state->meta.index < last && may_apply(node) && node_has_time(node))
        node_apply_next(node);
}

bool node_turn(struct node *node)
{
    node->turn_started_ms = node_now_ms(node);
    node->more_to_do = false;
    follow_leadership(node);
    reports_turn(node);
    if (node->merger.stage != MERGE_WRITING) {
        /* A check would take the files that are replaced under it to be damaged. */
        struct store *copy = node->checker.index ? NULL : consensus_take_copy(node->consensus);
        if (copy)
            adopt_copy(node, copy);
        if (node->state_is_void)
            rebuild_state(node);
    }
    if (!node->state_is_void) {
        apply_entries(node);
        gate_release(node);
        presence_turn(node);
        outbound_send(node);
        bulk_turn(node);
        leader_work(node);
        if (!node->state->stagings)
            merger_turn(node);
        documents_evict(node->state, node->options.cache_bytes);
        node->more_to_do |= documents_load(node->state);
    }
    consensus_flush(node->consensus);

    const struct node_read *read = node->gate.unlooked;
    return node->more_to_do || (node->gate.unlooked_stale && !node->state_is_void) ||
           (read && !read->index && !node->state_is_void &&
            consensus_read_index(node->consensus, read->ticket));
}

void node_tick(struct node *node)
{
    consensus_tick(node->consensus);
    reports_tick(node);
    calendar_tick(node);
    steward_tick(node);
    if (node_status(node).ready)
        node->last_ready_ms = node_now_ms(node);
    outbound_expire(node, node_now_ms(node));
    inbound_tick(node);
    gate_tick(node);
    presence_tick(node);
}

bool node_receive(struct node *node, uint64_t peer, struct bytes frame)
{
    arena_clear(&node->scratch);
    struct fields fields = fields_unpack(&node->scratch, frame);
    enum frame_type type = fields_small(&fields, FRAME_TYPES - 1);
    if (fields.failed)
        return false;
    if (type < FRAME_FORWARD)
        return consensus_receive(node->consensus, peer, type, &fields);
    if (type == FRAME_REPORT)
        return reports_receive(node, peer, &fields);
    if (type == FRAME_REMOVED)
        return node->is_removed = true;
    if (type >= FRAME_PRESENCE && type <= FRAME_PRESENCE_CONFIRM)
        return presence_receive(node, peer, type, &fields);
    if (type == FRAME_READY || type == FRAME_LOAD)
        return bulk_receive(node, peer, type, &fields);
    return inbound_receive(node, peer, type, &fields);
}

void node_link_up(struct node *node, uint64_t peer)
{
    consensus_link_up(node->consensus, peer);
    reports_link_up(node, peer);
    presence_link_up(node, peer);
    if (peer == node->outbound.sent_to)
        outbound_resend(node, false);
}

struct edit *node_edit(struct node *node, struct bytes document_key, uint64_t version)
{
    return document_edit(node->state, document_find(node->state, document_key), version);
}

struct topics *node_topics(struct node *node)
{
    return &node->topics;
}

const struct state *node_state(const struct node *node)
{
    return node->state;
}

struct state *node_documents(struct node *node)
{
    return node->state;
}

const struct node_counters *node_counters(const struct node *node)
{
    return &node->counters;
}

void node_leave(struct node *node)
{
    node->is_leaving = true;
    node->leader.next_handover_ms = 0;
    reports_send(node);
}

uint64_t node_applied_index(const struct node *node)
{
    return node->gate.index;
}

struct node_status node_status(const struct node *node)
{
    struct node_status status = {.id = node->options.consensus.id,
                                 .term = consensus_term(node->consensus),
                                 .leader = consensus_leader(node->consensus),
                                 .role = consensus_role(node->consensus),
                                 .last_index = log_last_index(consensus_log(node->consensus)),
                                 .disks_are_full = node->reports.cluster_is_full,
                                 .is_removed = node->is_removed,
                                 .commit_index = consensus_commit_index(node->consensus),
                                 .applied_index = node->gate.index,
                                 .merged_index = node->state->merged_index,
                                 .members = consensus_members(node->consensus)};
    status.ready =
        status.leader && status.term == node->gate.term && !consensus_needs_copy(node->consensus);
    status.cut_off = !status.ready && node_now_ms(node) - node->last_ready_ms >= NODE_PATIENCE_MS;
    return status;
}

/* Takes this node's writes to the leader, so that each is decided at most once.
 *
 * A write is sent for one term: that of the last entry through the gate. Within it, the leader
 * drops repeats. Once an entry of a later term is through, a write that has no result can never
 * commit, and is sent again. */
#include "node/parts.h"

#define CONGESTED_BYTES (32 * MIB)
#define OVERHEAD_BYTES 256

/* Leaves room on the link for heartbeats. */
#define MAX_BACKLOG_BYTES (2 * MIB)

void node_write_start(struct node *node, struct node_write *write, const struct request *request)
{
    struct outbound *outbound = &node->outbound;
    write->packed_request = shared_new();
    request_pack(&write->packed_request->buffer, request);
    write->counter = ++outbound->counter;
    write->deadline_ms = node_now_ms(node) + NODE_PATIENCE_MS;
    write->maybe_decided = false;
    DL_APPEND(outbound->writes, write);
    outbound->bytes += write->packed_request->buffer.size + OVERHEAD_BYTES;
    if (!outbound->unsent)
        outbound->unsent = write;
}

void node_write_cancel(struct node *node, struct node_write *write)
{
    struct outbound *outbound = &node->outbound;
    if (outbound->unsent == write)
        outbound->unsent = write->next;
    DL_DELETE(outbound->writes, write);
    outbound->bytes -= write->packed_request->buffer.size + OVERHEAD_BYTES;
    shared_release(write->packed_request);
}

bool node_admits(const struct node *node, const struct request *request, struct error *error)
{
    /* Only the leader can tell whether a resend or a retry has committed. */
    return !node->reports.cluster_is_full || !request_adds_content(request->kind) ||
           request->is_resend || request->receipt.size ||
           FAIL(error, ERR_DISK_FULL, DISK_FULL_REFUSAL);
}

static void finish(struct node *node, struct node_write *write, const struct result *result)
{
    static const uint64_t bounds_ms[WRITE_LATENCY_BUCKETS - 1] = WRITE_LATENCY_BOUNDS_MS;
    struct node_counters *counters = &node->counters;
    uint64_t latency_ms = node_now_ms(node) + NODE_PATIENCE_MS - write->deadline_ms;
    size_t bucket = 0;
    while (bucket < COUNT_OF(bounds_ms) && latency_ms > bounds_ms[bucket])
        bucket++;
    counters->write_latencies[bucket]++;
    counters->write_latency_sum_ms += latency_ms;
    ++*(!result->code                         ? &counters->writes_committed
        : result->code == ERR_OUTCOME_UNKNOWN ? &counters->writes_unknown
                                              : &counters->writes_refused);

    node_write_cancel(node, write);
    write->on_result(write, result);
}

bool node_is_congested(const struct node *node)
{
    return node->outbound.bytes > CONGESTED_BYTES;
}

static bool forward(struct node *node, uint64_t leader, const struct node_write *write)
{
    struct network *network = node->options.consensus.network;
    struct origin origin = {node->options.consensus.id, node->outbound.boot, write->counter};
    if (leader == origin.node) {
        leader_take(node, node->gate.term, origin, write->stream, write->packed_request);
        return true;
    }
    if (network->backlog(network, leader) > MAX_BACKLOG_BYTES)
        return false;
    struct buffer *out = frame_begin(network, leader, FRAME_FORWARD, 5);
    pack_uint(out, node->gate.term);
    pack_uint(out, origin.boot);
    pack_uint(out, origin.counter);
    pack_uint(out, write->stream);
    pack_binary(out, buffer_bytes(&write->packed_request->buffer));
    network->end(network, leader);
    return true;
}

void outbound_send(struct node *node)
{
    struct outbound *outbound = &node->outbound;
    uint64_t leader = outbound->unsent ? consensus_leader(node->consensus) : 0;
    if (!leader || consensus_term(node->consensus) != node->gate.term)
        return;
    outbound->sent_to = leader;
    for (; outbound->unsent && forward(node, leader, outbound->unsent);
         outbound->unsent = outbound->unsent->next)
        outbound->unsent->maybe_decided = true;
}

void outbound_resend(struct node *node, bool after_election)
{
    node->outbound.unsent = node->outbound.writes;
    for (struct node_write *write = node->outbound.writes; write && after_election;
         write = write->next)
        write->maybe_decided = false;
}

void outbound_complete(struct node *node, uint64_t counter, struct bytes packed_result)
{
    struct node_write *write = node->outbound.writes;
    while (write && write->counter < counter)
        write = write->next;
    if (!write || write->counter != counter)
        return;
    struct result result;
    arena_clear(&node->scratch);
    result_unpack(&node->scratch, packed_result, &result);
    finish(node, write, &result);
}

void outbound_expire(struct node *node, uint64_t now_ms)
{
    static const struct error unknown = {
        ERR_OUTCOME_UNKNOWN, "no answer came from a quorum; the write may still commit"};
    uint64_t last_counter = node->outbound.counter; /* a callback may start more */
    for (struct node_write *write; (write = node->outbound.writes) &&
                                   write->deadline_ms <= now_ms &&
                                   write->counter <= last_counter;) {
        struct result result = result_of_error(write->maybe_decided ? &unknown : &node_no_quorum);
        finish(node, write, &result);
    }
}

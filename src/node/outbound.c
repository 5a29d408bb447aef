/* Takes this node's writes to the leader, so that each is decided at most once.
 *
 * A write is sent for one term: that of the last entry through the gate. Within it, the leader
 * drops repeats. Once an entry of a later term is through, a write that has no result can never
 * commit, and is sent again.
 *
 * Counters must reach the leader in order. So that others can overtake a large write, it gets its
 * counter only once it has been packed and uploaded, and a new one after an election. The later
 * writes of its stream wait in its lane, and get theirs when it has ended. */
#include "node/parts.h"

/* These leave out the largest write. */
#define CONGESTED_BYTES (32 * MIB)
#define ROOM_BESIDE_LARGEST_BYTES (8 * MIB)

#define ROOM_FOR_LARGE_BYTES (16 * MIB)
#define OVERHEAD_BYTES 256

/* Leaves room on the link for heartbeats. */
#define MAX_BACKLOG_BYTES (2 * MIB)

struct packing {
    struct chore chore;
    struct cargo *cargo;
    struct arena small_parts;
    struct request request;
    struct buffer packed;
};

static void pack(struct chore *chore)
{
    struct packing *packing = CONTAINER_OF(chore, struct packing, chore);
    request_pack(&packing->packed, &packing->request);
}

static void free_packing(struct chore *chore)
{
    struct packing *packing = CONTAINER_OF(chore, struct packing, chore);
    buffer_free(&packing->packed);
    cargo_release(packing->cargo);
    arena_free(&packing->small_parts);
    free(packing);
}

static void set_size(struct outbound *outbound, struct node_write *write, size_t size_bytes)
{
    outbound->bytes += size_bytes - write->size_bytes;
    write->size_bytes = size_bytes;
}

static bool is_packed(struct outbound *outbound, struct node_write *write)
{
    struct packing *packing = write->packing;
    if (packing && !packing->chore.is_running) {
        write->packed_request = shared_new();
        write->packed_request->buffer = packing->packed;
        set_size(outbound, write, packing->packed.size + OVERHEAD_BYTES);
        packing->packed = (struct buffer){0};
        chore_drop(&packing->chore);
        write->packing = NULL;
    }
    return !write->packing;
}

static void give_counter(struct outbound *outbound, struct node_write *write)
{
    write->counter = ++outbound->counter;
    DL_APPEND(outbound->writes, write);
    if (!outbound->unsent)
        outbound->unsent = write;
}

static void take_counter(struct outbound *outbound, struct node_write *write)
{
    if (outbound->unsent == write)
        outbound->unsent = write->next;
    DL_DELETE(outbound->writes, write);
}

/* Its patience begins here. A large one also has to wait for the uploads before its own. */
static void set_off(struct node *node, struct node_write *write)
{
    struct outbound *outbound = &node->outbound;
    size_t size_bytes = write->size_bytes;
    if (write->is_large) {
        for (const struct node_write *ahead = outbound->large; ahead; ahead = ahead->next)
            size_bytes += ahead->size_bytes;
        write->lane->first = write;
        write->lane->upload_id = 0;
        DL_APPEND(outbound->large, write);
    } else {
        write->lane = NULL;
        give_counter(outbound, write);
    }
    write->deadline_ms = write->is_doomed ? 0 : node_now_ms(node) + node_patience_ms(size_bytes);
}

static void enqueue(struct node *node, struct node_write *write, size_t size_bytes)
{
    struct outbound *outbound = &node->outbound;
    write->started_ms = node_now_ms(node);
    write->is_large = size_bytes >= bulk_bytes;
    set_size(outbound, write, size_bytes + OVERHEAD_BYTES);
    HASH_FIND(hh, outbound->lanes, &write->stream, sizeof write->stream, write->lane);
    if (write->lane) {
        DL_APPEND(write->lane->followers, write);
        return;
    }
    if (write->is_large) {
        write->lane = NEW(struct lane);
        write->lane->stream = write->stream;
        HASH_ADD(hh, outbound->lanes, stream, sizeof write->stream, write->lane);
    }
    set_off(node, write);
}

void node_write_start_from(struct node *node, struct node_write *write,
                           const struct request *request, struct cargo *cargo)
{
    *write = (struct node_write){.on_result = write->on_result, .stream = write->stream};
    size_t size_bytes = cargo ? request_weight_bytes(request) : 0;
    if (cargo && size_bytes >= bulk_bytes) {
        struct packing *packing = write->packing = NEW(struct packing);
        *packing = (struct packing){
            .chore.free = free_packing, .cargo = cargo_hold(cargo), .request = *request};
        arena_init(&packing->small_parts);
        request_keep_small_parts(&packing->request, &packing->small_parts);
        chore_start(&packing->chore, cargo->host, pack);
    } else {
        write->packed_request = shared_new();
        request_pack(&write->packed_request->buffer, request);
        size_bytes = write->packed_request->buffer.size;
    }
    enqueue(node, write, size_bytes);
}

void node_write_start(struct node *node, struct node_write *write, const struct request *request)
{
    node_write_start_from(node, write, request, NULL);
}

/* Lets the followers go, up to the next large one. */
static void advance_lane(struct node *node, struct lane *lane)
{
    lane->first = NULL;
    for (struct node_write *write; !lane->first && (write = lane->followers);) {
        DL_DELETE(lane->followers, write);
        set_off(node, write);
    }
    if (lane->first)
        return;
    TABLE_DELETE(hh, node->outbound.lanes, lane);
    free(lane);
}

void node_write_cancel(struct node *node, struct node_write *write)
{
    struct outbound *outbound = &node->outbound;
    bool leads_lane = write->lane && write->lane->first == write;
    if (write->counter)
        take_counter(outbound, write);
    else if (leads_lane)
        DL_DELETE(outbound->large, write);
    else if (write->lane)
        DL_DELETE(write->lane->followers, write);
    if (leads_lane) {
        upload_abandon(node, write);
        advance_lane(node, write->lane);
    }
    set_size(outbound, write, 0);
    if (write->packing)
        chore_drop(&write->packing->chore);
    else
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
    uint64_t latency_ms = node_now_ms(node) - write->started_ms;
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

static size_t bytes_beside_largest(const struct outbound *outbound)
{
    size_t largest = 0;
    for (const struct lane *lane = outbound->lanes; lane; lane = lane->hh.next)
        largest = MAX(largest, lane->first->size_bytes);
    return outbound->bytes - largest;
}

bool node_is_congested(const struct node *node)
{
    return node->outbound.bytes > CONGESTED_BYTES &&
           bytes_beside_largest(&node->outbound) > CONGESTED_BYTES;
}

bool node_has_room_for(const struct node *node, size_t size_bytes)
{
    const struct outbound *outbound = &node->outbound;
    if (size_bytes < bulk_bytes)
        return !node_is_congested(node);
    return outbound->bytes + outbound->reserved_bytes <= ROOM_FOR_LARGE_BYTES ||
           (!outbound->reserved_bytes &&
            bytes_beside_largest(outbound) + size_bytes <= ROOM_BESIDE_LARGEST_BYTES);
}

void node_reserve_room(struct node *node, int64_t size_bytes)
{
    node->outbound.reserved_bytes += (size_t)size_bytes;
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
    if (write->lane && write->lane->upload_id)
        return FRAME_SEND(network, leader, FRAME_UPLOAD, UPLOAD_FORWARD, node->gate.term,
                          origin.boot, write->lane->upload_id, origin.counter, write->stream);
    struct buffer *out = frame_begin(network, leader, FRAME_FORWARD, 5);
    pack_uint(out, node->gate.term);
    pack_uint(out, origin.boot);
    pack_uint(out, origin.counter);
    pack_uint(out, write->stream);
    pack_binary(out, buffer_bytes(&write->packed_request->buffer));
    network->end(network, leader);
    return true;
}

/* Returns one that can be forwarded now, if there is any. */
static struct node_write *advance_large(struct node *node, uint64_t leader)
{
    struct node_write *write = node->outbound.large;
    while (write && !is_packed(&node->outbound, write))
        write = write->next;
    bool goes_whole =
        leader == node->options.consensus.id || node->state->charter.cluster_version < BULK_VERSION;
    return !write || goes_whole ? write : upload_advance(node, leader, write);
}

void outbound_send(struct node *node)
{
    struct outbound *outbound = &node->outbound;
    uint64_t leader = outbound->unsent || outbound->large ? consensus_leader(node->consensus) : 0;
    if (!leader || consensus_term(node->consensus) != node->gate.term)
        return;
    outbound->sent_to = leader;
    for (;;) {
        for (; outbound->unsent && forward(node, leader, outbound->unsent);
             outbound->unsent = outbound->unsent->next)
            outbound->unsent->maybe_decided = true;
        /* The leader keeps one upload of ours, so the next must not overtake the last's forward. */
        struct node_write *large = outbound->unsent ? NULL : advance_large(node, leader);
        if (!large)
            return;
        DL_DELETE(outbound->large, large);
        give_counter(outbound, large);
    }
}

void outbound_resend(struct node *node, bool after_election)
{
    struct outbound *outbound = &node->outbound;
    struct node_write *again = NULL;
    for (struct node_write *write = outbound->writes, *next; write && after_election;
         write = next) {
        next = write->next;
        write->maybe_decided = false;
        if (write->lane) {
            take_counter(outbound, write);
            write->counter = write->lane->upload_id = 0;
            DL_APPEND(again, write);
        }
    }
    DL_CONCAT(again, outbound->large);
    outbound->large = again;
    outbound->unsent = outbound->writes;
    outbound->upload.sent_bytes = outbound->upload.confirmed_bytes;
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

/* Deadlines are in no order. What a callback starts has a later counter, and stays. */
static struct node_write *find_expired(struct node *node, uint64_t now_ms, uint64_t last_counter)
{
    struct node_write *write;
    for (write = node->outbound.writes; write && write->counter <= last_counter;
         write = write->next)
        if (write->deadline_ms <= now_ms)
            return write;
    /* No entry can have answered these, so only their own time counts. */
    DL_FOREACH (node->outbound.large, write)
        if (write->deadline_ms <= MIN(now_ms, node_now_ms(node)))
            return write;
    return NULL;
}

void outbound_expire(struct node *node, uint64_t now_ms)
{
    static const struct error unknown = {
        ERR_OUTCOME_UNKNOWN, "no answer came from a quorum; the write may still commit"};
    uint64_t last_counter = node->outbound.counter;
    for (struct node_write *write; (write = find_expired(node, now_ms, last_counter));) {
        struct result result = result_of_error(write->maybe_decided ? &unknown : &node_no_quorum);
        /* Or else each would wait as long again. */
        struct node_write *followers = write->lane ? write->lane->followers : NULL;
        for (; followers; followers = followers->next)
            followers->is_doomed = true;
        finish(node, write, &result);
    }
}

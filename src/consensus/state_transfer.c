/* Copies the leader's store to a member that the log can no longer bring up to date.
 *
 * The member asks for one part at a time, and syncs it before it asks again, so memory stays small
 * and heartbeats never wait long. libraft is not told: the member starts anew on the copy, and then
 * answers heartbeats like any other. A leader serves one member at a time. */
#include "consensus/driver.h"

#include <inttypes.h>

#define PART_MAX_BYTES MIB
#define PARTS_PER_SMALL_STORE 64
#define SILENCE_MS 3000

static void close_sender(struct state_sender *sender)
{
    dump_reader_close(&sender->reader);
    buffer_free(&sender->part);
    sender->peer = 0;
}

static void read_part(struct job *job)
{
    struct state_sender *sender = CONTAINER_OF(job, struct state_sender, job);
    sender->failed = !dump_read_part(&sender->reader, sender->part_bytes, &sender->part);
}

static void send_part(struct job *job)
{
    struct state_sender *sender = CONTAINER_OF(job, struct state_sender, job);
    struct consensus *consensus = sender->consensus;
    struct network *network = consensus->options.network;
    /* Stopping lets a healthy node lead, and serve the copy. */
    if (sender->reader.found_damage)
        fatal("%s", buffer_string(&sender->reader.problem));
    struct buffer *out =
        sender->failed ? NULL : frame_begin(network, sender->peer, FRAME_STATE_PART, 3);
    if (out) {
        pack_uint(out, sender->transfer_id);
        pack_uint(out, consensus->raft.current_term);
        pack_binary(out, buffer_bytes(&sender->part));
        network->end(network, sender->peer);
    }
    sender->part.size = 0;
    sender->busy = false;
    sender->last_heard_ms = driver_now_ms(consensus);
    if (!out || sender->reader.finished)
        close_sender(sender);
}

/* With an older copy, a new member would forget its own address and whom to dial, and could not
 * vote once it is promoted. */
static bool store_knows_member(const struct consensus *consensus, uint64_t id)
{
    struct members members;
    return members_decode(consensus->merged.members, &members) && members_find(&members, id);
}

/* Each part costs a round trip and a sync, so a large store never goes in tiny ones. */
static size_t choose_part_bytes(const struct consensus *consensus)
{
    struct store *store = consensus->options.store;
    return MIN(PART_MAX_BYTES, MAX(consensus->options.log_retention_bytes / 8,
                                   store->size_bytes(store) / PARTS_PER_SMALL_STORE));
}

static void serve_ask(struct consensus *consensus, uint64_t peer, uint64_t transfer_id,
                      bool is_first)
{
    struct state_sender *sender = &consensus->sender;
    if (sender->busy || !driver_peer(consensus, peer))
        return;
    if (is_first && (!sender->peer || sender->peer == peer) &&
        store_knows_member(consensus, peer)) {
        close_sender(sender);
        log_line(LOG_INFO, "sending a copy of the store to node %" PRIu64, peer);
        *sender = (struct state_sender){.job = {read_part, send_part},
                                        .consensus = consensus,
                                        .peer = peer,
                                        .transfer_id = transfer_id,
                                        .part_bytes = choose_part_bytes(consensus)};
        dump_reader_open(&sender->reader, consensus->options.store);
    }
    if (sender->peer != peer || sender->transfer_id != transfer_id)
        return;
    sender->busy = true;
    consensus->options.host->start_job(consensus->options.host, &sender->job);
}

static void close_receiver(struct consensus *consensus)
{
    struct state_receiver *receiver = &consensus->receiver;
    struct store *store = consensus->options.store;
    if (receiver->copy)
        store->close_successor(store, receiver->copy, false);
    buffer_free(&receiver->part);
    *receiver = (struct state_receiver){0};
}

static void ask_for_part(struct consensus *consensus)
{
    struct state_receiver *receiver = &consensus->receiver;
    receiver->last_heard_ms = driver_now_ms(consensus);
    FRAME_SEND(consensus->options.network, receiver->peer, FRAME_STATE_ASK, receiver->transfer_id,
               !receiver->copy);
}

static void write_part(struct job *job)
{
    struct state_receiver *receiver = CONTAINER_OF(job, struct state_receiver, job);
    receiver->problem =
        dump_write_part(&receiver->checker, buffer_bytes(&receiver->part), receiver->copy);
}

static void finish_part(struct job *job)
{
    struct consensus *consensus = CONTAINER_OF(job, struct consensus, receiver.job);
    struct state_receiver *receiver = &consensus->receiver;
    receiver->busy = false;
    receiver->part.size = 0;
    if (receiver->problem) {
        log_line(LOG_WARNING, "the copy of the store from node %" PRIu64 " %s", receiver->peer,
                 receiver->problem);
        close_receiver(consensus);
    } else if (!receiver->checker.finished) {
        ask_for_part(consensus);
    }
}

static void consider_fetching(struct consensus *consensus, uint64_t peer, uint64_t term,
                              uint64_t index, uint64_t index_term)
{
    struct host *host = consensus->options.host;
    struct disk *disk = consensus->options.disk;
    if (term < consensus->raft.current_term || index <= consensus->commit_index ||
        log_term(consensus->log, index) == index_term)
        return;
    consensus->missing_index = index;
    if (consensus->receiver.peer || disk->measure_space(disk).is_low)
        return;
    consensus->receiver = (struct state_receiver){
        .job = {write_part, finish_part}, .peer = peer, .transfer_id = host->random(host)};
    ask_for_part(consensus);
}

static void take_part(struct consensus *consensus, uint64_t peer, uint64_t transfer_id,
                      uint64_t term, struct bytes part)
{
    struct state_receiver *receiver = &consensus->receiver;
    struct store *store = consensus->options.store;
    if (receiver->peer != peer || receiver->transfer_id != transfer_id || receiver->busy)
        return;
    /* What the copy holds was committed in the sender's term at the latest. A leader of an earlier
     * term must not count it as matching its log, so we have to know of that term. */
    if (!receiver->copy && term > consensus->raft.current_term) {
        close_receiver(consensus);
        return;
    }
    if (!receiver->copy) {
        log_line(LOG_INFO, "fetching a copy of the store from node %" PRIu64, peer);
        receiver->copy = store->open_successor(store);
    }
    buffer_add(&receiver->part, part);
    receiver->copied_bytes += part.size;
    receiver->busy = true;
    consensus->options.host->start_job(consensus->options.host, &receiver->job);
}

bool transfer_receive(struct consensus *consensus, uint64_t peer, enum frame_type type,
                      struct fields *fields)
{
    uint64_t first = fields_uint(fields), second = fields_uint(fields);
    uint64_t third = type == FRAME_STATE_NEEDED ? fields_uint(fields) : 0;
    struct bytes part = type == FRAME_STATE_PART ? fields_bytes(fields) : NO_BYTES;
    if (fields->failed)
        return false;
    if (type == FRAME_STATE_NEEDED)
        consider_fetching(consensus, peer, first, second, third);
    else if (type == FRAME_STATE_ASK)
        serve_ask(consensus, peer, first, second);
    else
        take_part(consensus, peer, first, second, part);
    return true;
}

void transfer_tick(struct consensus *consensus)
{
    struct state_sender *sender = &consensus->sender;
    struct state_receiver *receiver = &consensus->receiver;
    uint64_t now_ms = driver_now_ms(consensus);
    if (sender->peer && !sender->busy && now_ms - sender->last_heard_ms > SILENCE_MS)
        close_sender(sender);
    /* The first ask goes unanswered while the leader serves another member. */
    uint64_t patience_ms = receiver->copy ? SILENCE_MS : consensus->options.election_timeout_ms;
    if (receiver->peer && !receiver->busy && !receiver->checker.finished &&
        now_ms - receiver->last_heard_ms > patience_ms)
        close_receiver(consensus);
}

struct store *consensus_take_copy(struct consensus *consensus)
{
    struct state_receiver *receiver = &consensus->receiver;
    if (receiver->busy || !receiver->checker.finished || consensus->sender.busy ||
        log_is_busy(consensus->log))
        return NULL;
    struct store *copy = receiver->copy;
    receiver->copy = NULL;
    transfer_close(consensus);
    return copy;
}

bool consensus_needs_copy(const struct consensus *consensus)
{
    return consensus->commit_index < consensus->missing_index;
}

uint64_t consensus_copied_bytes(const struct consensus *consensus)
{
    return consensus->receiver.copied_bytes;
}

void transfer_close(struct consensus *consensus)
{
    close_sender(&consensus->sender);
    close_receiver(consensus);
}

/* Drives libraft through raft_step, which does no I/O and is handed the time. */
#include "consensus/driver.h"

#include <inttypes.h>

#include "base/planted.h"
#include "consensus/vote.h"

#if RAFT_VERSION_NUMBER != 2201
#error "other versions of libraft lose writes, or own buffers differently"
#endif

#define MAX_ENTRIES_IN_FLIGHT 16384
#define MAX_UNCOMMITTED_BYTES (8 * MIB)
#define MAX_UNSYNCED_BYTES (32 * MIB)
#define SEGMENTS_PER_RETENTION 8

#ifdef ROWLOCK_TEST_BUILD
bool workaround_disabled[WORKAROUND_COUNT];
#endif

struct peer *driver_peer(struct consensus *consensus, uint64_t id)
{
    VECTOR_EACH (peer, consensus->peers)
        if (peer->id == id)
            return peer;
    return NULL;
}

bool driver_is_voter(const struct consensus *consensus, uint64_t id)
{
    const struct member *member = members_find(&consensus->members, id);
    return member && member->votes;
}

uint64_t driver_term_at(const struct consensus *consensus, uint64_t index)
{
    return index == consensus->snapshot_index ? consensus->snapshot_term
                                              : log_term(consensus->log, index);
}

static struct raft_configuration decode_configuration(struct bytes members)
{
    struct raft_configuration configuration;
    struct raft_buffer encoded = {(void *)members.data, members.size};
    int status = raft_configuration_decode(&encoded, &configuration);
    ASSERT(status == 0);
    return configuration;
}

struct raft_snapshot_metadata driver_metadata(const struct manifest *manifest)
{
    return (struct raft_snapshot_metadata){manifest->index, manifest->term,
                                           decode_configuration(manifest->members),
                                           manifest->members_index};
}

static void read_configuration(const struct raft_configuration *configuration,
                               struct members *members)
{
    members->count = MIN(configuration->n, MEMBERS_MAX);
    for (size_t i = 0; i < members->count; i++) {
        const struct raft_server *server = &configuration->servers[i];
        members->items[i] = (struct member){server->id, server->role == RAFT_VOTER, ""};
        strncat(members->items[i].address, server->address, ADDRESS_MAX_BYTES - 1);
    }
}

/* A removal may never commit, and its member may then lead. So that one is dialed until it has. */
static void choose_links(struct consensus *consensus)
{
    struct members before = {0};
    consensus->members_may_revert = consensus->raft.configuration_uncommitted_index;
    if (consensus->members_may_revert)
        read_configuration(&consensus->raft.configuration_committed, &before);
    consensus->options.network->set_members(
        consensus->options.network,
        before.count > consensus->members.count ? &before : &consensus->members);
}

static void follow_members(struct consensus *consensus)
{
    const struct raft *raft = &consensus->raft;
    uint64_t index =
        MAX(raft->configuration_uncommitted_index, raft->configuration_committed_index);
    if (index == consensus->members_index &&
        (index < log_first_index(consensus->log) ||
         log_term(consensus->log, index) == consensus->members_term)) {
        if (consensus->members_may_revert && !raft->configuration_uncommitted_index)
            choose_links(consensus);
        return;
    }
    consensus->members_index = index;
    consensus->members_term = log_term(consensus->log, index);

    struct members *members = &consensus->members;
    read_configuration(&raft->configuration, members);
    VECTOR_EACH (member, *members)
        if (!driver_peer(consensus, member->id))
            VECTOR_PUSH(consensus->peers, (struct peer){.id = member->id});
    for (size_t i = consensus->peers.count; i-- > 0;) {
        if (members_find(members, consensus->peers.items[i].id))
            continue;
        VECTOR_FREE(consensus->peers.items[i].feed.unacknowledged);
        VECTOR_REMOVE(consensus->peers, i, 1);
    }
    choose_links(consensus);
}

/* Entries from a peer, or libraft's own barrier. Either way, their batch is now ours to free. */
static void store_entries(struct consensus *consensus, const struct raft_update *update)
{
    ASSERT(update->entries.index > consensus->commit_index);
    for (size_t i = 0; i < update->entries.n; i++) {
        const struct raft_entry *entry = &update->entries.batch[i];
        struct bytes payload = {entry->buf.base, entry->type == RAFT_BARRIER ? 0 : entry->buf.len};
        log_put(consensus->log, update->entries.index + i,
                (struct entry){entry->term, (enum entry_type)entry->type, payload});
    }
    raft_free(update->entries.batch[0].batch);
}

static int step_once(struct consensus *consensus, struct raft_event *event)
{
    struct raft *raft = &consensus->raft;
    struct raft_update update;
    event->time = driver_now_ms(consensus);
    /* libraft holds entries back from a follower that was quiet for one tick, until a heartbeat
     * is due. The feeds send nothing twice, so one may as well always be due. */
    bool eager =
        (event->type == RAFT_TIMEOUT || event->type == RAFT_SUBMIT) && WORKAROUND(EAGER_HEARTBEATS);
    raft_set_heartbeat_timeout(raft, eager ? 0 : raft->election_timeout / 3);

    int status = raft_step(raft, event, &update);
    if (status && event->type == RAFT_TRANSFER)
        return status;
    if (status)
        fatal("libraft failed on event %d: %s", event->type, raft_strerror(status));
    ASSERT(!(update.flags & (RAFT_UPDATE_SNAPSHOT)));

    if (update.flags & ((RAFT_UPDATE_CURRENT_TERM) | (RAFT_UPDATE_VOTED_FOR)))
        vote_store(consensus->options.disk, (struct vote){raft->current_term, raft->voted_for});
    if (update.flags & (RAFT_UPDATE_ENTRIES) && event->type != RAFT_SUBMIT)
        store_entries(consensus, &update);
    consensus->submitted_index = log_last_index(consensus->log);
    follow_members(consensus);
    for (size_t i = 0; i < update.messages.n; i++)
        raft_message_send(consensus, &update.messages.batch[i]);
    if (raft->commit_index > consensus->commit_index || !WORKAROUND(OWN_COMMIT_INDEX))
        consensus->commit_index = raft->commit_index;
    return 0;
}

void driver_settle_change(struct consensus *consensus, uint64_t committed_index)
{
    uint64_t change = consensus->raft.configuration_uncommitted_index;
    if (!change || change > committed_index)
        return;
    struct raft_event committed = {.type = RAFT_CONFIGURATION};
    committed.configuration.index = change;
    committed.configuration.conf = decode_configuration(log_get(consensus->log, change).payload);
    step_once(consensus, &committed);
}

int driver_step(struct consensus *consensus, struct raft_event event)
{
    ASSERT(event.type == RAFT_SUBMIT ||
           consensus->submitted_index == log_last_index(consensus->log));
    int status = step_once(consensus, &event);
    driver_settle_change(consensus, consensus->raft.commit_index);
    return status;
}

static void on_stored(void *context)
{
    struct consensus *consensus = context;
    uint64_t index = PLANTED(ACK_BEFORE_SYNC) ? log_last_index(consensus->log)
                                              : log_stored_index(consensus->log);
    commits_infer(consensus);
    if (index > consensus->raft.last_stored)
        driver_step(consensus, (struct raft_event){.type = RAFT_PERSISTED_ENTRIES,
                                                   .persisted_entries.index = index});
}

/* Lists the log from `first` on. libraft reads the payloads only of changes of members, which the
 * caller frees with forget_entries. */
static void describe_entries(struct consensus *consensus, uint64_t first)
{
    struct log *log = consensus->log;
    uint64_t change = log_next_members_index(log, first - 1);
    consensus->entries.count = 0;
    for (uint64_t index = first; index <= log_last_index(log); index++) {
        struct raft_entry entry = {.term = log_term(log, index), .type = RAFT_COMMAND};
        if (index == change) {
            struct bytes payload = bytes_clone(log_get(log, index).payload);
            entry.type = RAFT_CHANGE;
            entry.buf = (struct raft_buffer){(void *)payload.data, payload.size};
            change = log_next_members_index(log, index);
        }
        VECTOR_PUSH(consensus->entries, entry);
    }
}

static void forget_entries(struct consensus *consensus)
{
    VECTOR_EACH (entry, consensus->entries)
        free(entry->buf.base);
}

void driver_submit(struct consensus *consensus)
{
    if (consensus->submitted_index == log_last_index(consensus->log))
        return;
    describe_entries(consensus, consensus->submitted_index + 1);
    driver_step(consensus, (struct raft_event){.type = RAFT_SUBMIT,
                                               .submit = {consensus->entries.items,
                                                          (unsigned)consensus->entries.count}});
    forget_entries(consensus);
}

static bool starts_as_sole_voter(struct consensus *consensus, const struct manifest *manifest)
{
    struct bytes latest = manifest->members;
    for (uint64_t index = manifest->index; (index = log_next_members_index(consensus->log, index));)
        latest = log_get(consensus->log, index).payload;
    struct members members;
    if (!members_decode(latest, &members))
        return false;
    const struct member *self = members_find(&members, consensus->options.id);
    return self && self->votes && members_count_voters(&members) == 1;
}

static struct vote starting_vote(struct consensus *consensus, const struct manifest *manifest)
{
    struct vote vote = vote_load(consensus->options.disk);
    struct vote before = vote;
    if (PLANTED(VOTE_FORGOTTEN))
        vote.candidate = 0;
    if (vote.term < manifest->term)
        vote = (struct vote){manifest->term, 0};
    /* A sole voter takes office in whatever term it has, and could reuse an index in it. */
    if (starts_as_sole_voter(consensus, manifest) && WORKAROUND(SOLE_VOTER_RAISES_TERM))
        vote = (struct vote){vote.term + 1, consensus->options.id};
    if (vote.term != before.term)
        vote_store(consensus->options.disk, vote);
    return vote;
}

void consensus_prepare_disk(struct disk *disk)
{
    vote_store(disk, (struct vote){0});
    disk->truncate(disk, segment_name(1).text, 0);
    segment_note_newest(disk, 1);
}

struct consensus *consensus_open(const struct consensus_options *options,
                                 const struct manifest *manifest)
{
    struct consensus *consensus = NEW(struct consensus);
    struct host *host = options->host;
    consensus->options = *options;
    consensus->commit_index = consensus->snapshot_index = manifest->index;
    consensus->snapshot_term = manifest->term;
    consensus_note_merged(consensus, manifest);
    consensus->reads.nonce = host->random(host);
    consensus->log =
        log_open(&(struct log_options){options->disk, host,
                                       options->log_retention_bytes / SEGMENTS_PER_RETENTION,
                                       on_stored, consensus},
                 manifest->index, manifest->term);
    consensus->submitted_index = log_last_index(consensus->log);

    struct raft *raft = &consensus->raft;
    if (raft_init(raft, NULL, NULL, options->id, "self"))
        fatal("out of memory");
    raft_seed(raft, (unsigned)host->random(host));
    raft_set_election_timeout(raft, (unsigned)options->election_timeout_ms);
    /* If the leader compacts while a member needs a copy, libraft ignores that member's refusals
     * until this runs out, after 30 s. It only makes the leader ask again; a copy carries on. */
    if (WORKAROUND(RETRY_SNAPSHOTS_SOON))
        raft_set_install_snapshot_timeout(raft, (unsigned)options->election_timeout_ms);
    raft_set_pre_vote(raft, true);
    raft_set_max_inflight_entries(raft, MAX_ENTRIES_IN_FLIGHT);

    struct vote vote = starting_vote(consensus, manifest);
    struct raft_snapshot_metadata metadata;
    if (manifest->index)
        metadata = driver_metadata(manifest);
    else if (members_decode(manifest->members, &consensus->members))
        options->network->set_members(options->network, &consensus->members);
    describe_entries(consensus, log_first_index(consensus->log));
    driver_step(
        consensus,
        (struct raft_event){.type = RAFT_START,
                            .start = {vote.term, vote.candidate, manifest->index ? &metadata : NULL,
                                      log_first_index(consensus->log), consensus->entries.items,
                                      (unsigned)consensus->entries.count}});
    forget_entries(consensus);
    VECTOR_FREE(consensus->entries);
    return consensus;
}

void consensus_close(struct consensus *consensus)
{
    transfer_close(consensus);
    raft_close(&consensus->raft, NULL);
    log_close(consensus->log);
    VECTOR_EACH (peer, consensus->peers)
        VECTOR_FREE(peer->feed.unacknowledged);
    VECTOR_FREE(consensus->peers);
    VECTOR_FREE(consensus->entries);
    bytes_free(consensus->merged.members);
    free(consensus);
}

void consensus_tick(struct consensus *consensus)
{
    grace_tick(consensus);
    driver_step(consensus, (struct raft_event){.type = RAFT_TIMEOUT});
    reads_tick(consensus);
    transfer_tick(consensus);
    compaction_tick(consensus);
    log_trim_memory(consensus->log, consensus->commit_index);
}

void consensus_link_up(struct consensus *consensus, uint64_t peer)
{
    struct peer *member = driver_peer(consensus, peer);
    if (member)
        feed_restart(&member->feed);
}

void consensus_flush(struct consensus *consensus)
{
    driver_submit(consensus);
    handover_flush(consensus);
    VECTOR_EACH (peer, consensus->peers)
        if (driver_leads(consensus) && peer->id != consensus->options.id)
            feed_flush(consensus, peer);
    reads_flush(consensus);
    /* The followers' syncs are further away, and waking a worker can cost the loop its core. */
    struct network *network = consensus->options.network;
    if (network->flush && driver_leads(consensus))
        network->flush(network);
    log_flush(consensus->log);
}

bool consensus_receive(struct consensus *consensus, uint64_t peer, enum frame_type type,
                       struct fields *fields)
{
    if (type < FRAME_COMMITTED)
        return raft_message_receive(consensus, peer, type, fields);
    if (type == FRAME_COMMITTED)
        return commits_receive(consensus, peer, fields);
    if (type == FRAME_BUSY)
        return grace_receive(consensus, peer, fields);
    if (type < FRAME_STATE_NEEDED)
        return reads_receive(consensus, peer, type, fields);
    return transfer_receive(consensus, peer, type, fields);
}

enum role consensus_role(const struct consensus *consensus)
{
    if (consensus->raft.state != RAFT_FOLLOWER)
        return driver_leads(consensus) ? ROLE_LEADER : ROLE_CANDIDATE;
    return driver_is_voter(consensus, consensus->options.id) ? ROLE_FOLLOWER : ROLE_STANDBY;
}

uint64_t consensus_term(const struct consensus *consensus)
{
    return consensus->raft.current_term;
}

uint64_t consensus_leader(const struct consensus *consensus)
{
    if (driver_leads(consensus))
        return consensus->options.id;
    bool heard = consensus->leader_term == consensus->raft.current_term &&
                 driver_now_ms(consensus) - consensus->leader_heard_ms <
                     2 * consensus->options.election_timeout_ms;
    return heard ? consensus->leader : 0;
}

const struct members *consensus_members(const struct consensus *consensus)
{
    return &consensus->members;
}

uint64_t consensus_commit_index(const struct consensus *consensus)
{
    return consensus->commit_index;
}

uint64_t consensus_leader_commit_index(const struct consensus *consensus)
{
    return MAX(consensus->commit_index, consensus->leader_commit_index);
}

struct log *consensus_log(struct consensus *consensus)
{
    return consensus->log;
}

bool consensus_has_room(const struct consensus *consensus)
{
    const struct log *log = consensus->log;
    if (!driver_leads(consensus) || consensus->handover.successor ||
        raft_transferee(&consensus->raft))
        return false;
    return (log_bytes_after(log, consensus->commit_index) < MAX_UNCOMMITTED_BYTES &&
            log_bytes_after(log, log_stored_index(log)) < MAX_UNSYNCED_BYTES) ||
           !WORKAROUND(LIMIT_BYTES_IN_FLIGHT);
}

void consensus_append(struct consensus *consensus, struct bytes payload)
{
    ASSERT(driver_leads(consensus));
    log_put(consensus->log, log_last_index(consensus->log) + 1,
            (struct entry){consensus->raft.current_term, ENTRY_COMMAND, payload});
}

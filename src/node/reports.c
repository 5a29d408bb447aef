#include "node/parts.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/planted.h"
#include "base/version.h"

#define INTERVAL_MS 250
#define STALE_MS 1500

static void make_own(struct node *node)
{
    struct report *own = &node->reports.own;
    struct store *store = node->options.consensus.store;
    uint64_t known_commit = consensus_leader_commit_index(node->consensus);
    own->id = node->options.consensus.id;
    snprintf(own->program_version, sizeof own->program_version, ROWLOCK_VERSION);
    own->cluster_version = node->options.cluster_version;
    own->role = consensus_role(node->consensus);
    own->term = consensus_term(node->consensus);
    own->applied_index = node->gate.index;
    own->lag = known_commit - MIN(known_commit, node->gate.index);
    own->store_bytes = store->size_bytes(store);
    own->log_bytes = log_disk_bytes(consensus_log(node->consensus));
    own->copied_bytes = consensus_copied_bytes(node->consensus);
    own->date_ms = calendar_own_ms(node);
    own->is_leaving = node->is_leaving;
    own->finding = node->checker.finding;
}

static void send_own(struct node *node, uint64_t peer)
{
    struct network *network = node->options.consensus.network;
    const struct report *own = &node->reports.own;
    const uint64_t numbers[] = {own->cluster_version, own->role,         own->term,
                                own->applied_index,   own->lag,          own->store_bytes,
                                own->log_bytes,       own->copied_bytes, own->disk.free_bytes,
                                own->disk.is_low,     own->is_leaving,   own->finding.index,
                                own->finding.digest};
    struct buffer *out = frame_begin(network, peer, FRAME_REPORT, COUNT_OF(numbers) + 4);
    if (!out)
        return;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        pack_uint(out, numbers[i]);
    pack_string(out, bytes_of(own->finding.problem));
    pack_string(out, bytes_of(own->program_version));
    pack_string(out, bytes_of(own->client_url));
    pack_uint(out, own->date_ms);
    network->end(network, peer);
}

void node_advertise(struct node *node, const char *client_url)
{
    snprintf(node->reports.own.client_url, URL_MAX_BYTES, "%s", client_url);
}

static void forget(struct reports *reports, uint64_t peer)
{
    for (size_t i = reports->others.count; i-- > 0;)
        if (reports->others.items[i].id == peer)
            VECTOR_REMOVE(reports->others, i, 1);
}

bool reports_receive(struct node *node, uint64_t peer, struct fields *fields)
{
    struct report report = {.id = peer, .heard_ms = node_now_ms(node)};
    report.cluster_version = fields_uint(fields);
    report.role = fields_small(fields, ROLE_STANDBY);
    uint64_t *numbers[] = {&report.term,           &report.applied_index, &report.lag,
                           &report.store_bytes,    &report.log_bytes,     &report.copied_bytes,
                           &report.disk.free_bytes};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i] = fields_uint(fields);
    report.disk.is_low = fields_small(fields, 1);
    report.is_leaving = fields_small(fields, 1);
    report.finding.index = fields_uint(fields);
    report.finding.digest = fields_uint(fields);
    struct bytes problem = fields_bytes(fields), version = fields_bytes(fields);
    struct bytes url =
        fields->left ? fields_bytes(fields) : NO_BYTES; /* older programs send none */
    report.date_ms = fields->left ? fields_uint(fields) : 0;
    if (fields->failed)
        return false;
    if (url_is_valid(url))
        snprintf(report.client_url, URL_MAX_BYTES, "%.*s", BYTES_ARGS(url));
    snprintf(report.finding.problem, PROBLEM_BYTES, "%.*s", BYTES_ARGS(problem));
    snprintf(report.program_version, PROGRAM_VERSION_BYTES, "%.*s", BYTES_ARGS(version));
    forget(&node->reports, peer);
    VECTOR_PUSH(node->reports.others, report);
    return true;
}

/* The peer may be another program now, so what it said before no longer counts. */
void reports_link_up(struct node *node, uint64_t peer)
{
    forget(&node->reports, peer);
    make_own(node);
    send_own(node, peer);
}

const struct report *node_report(struct node *node, uint64_t id)
{
    struct network *network = node->options.consensus.network;
    if (id == node->options.consensus.id) {
        make_own(node);
        return &node->reports.own;
    }
    VECTOR_EACH (report, node->reports.others)
        if (report->id == id && node_now_ms(node) - report->heard_ms < STALE_MS &&
            network->backlog(network, id) != SIZE_MAX)
            return report;
    return NULL;
}

/* While a majority still has room, the cluster does without the others. */
static bool is_cluster_full(struct node *node)
{
    const struct members *members = consensus_members(node->consensus);
    size_t low = 0, roomy = 0;
    VECTOR_EACH (member, *members) {
        const struct report *report = member->votes ? node_report(node, member->id) : NULL;
        if (report)
            ++*(report->disk.is_low ? &low : &roomy);
    }
    return low && roomy <= members_count_voters(members) / 2;
}

void reports_tick(struct node *node)
{
    struct reports *reports = &node->reports;
    struct disk *disk = node->options.consensus.disk;
    const struct report before = reports->own;
    reports->own.disk = disk->measure_space(disk);
    make_own(node);
    const struct report *own = &reports->own;
    if (own->disk.is_low != before.disk.is_low)
        log_line(own->disk.is_low ? LOG_WARNING : LOG_INFO, "the disk %s: %" PRIu64 " MiB are free",
                 own->disk.is_low ? "is full" : "has room again", own->disk.free_bytes / MIB);
    reports->cluster_is_full =
        is_cluster_full(node) || (reports->cluster_is_full && PLANTED(FULL_FOR_EVER));

    if (node_now_ms(node) >= reports->next_ms || own->disk.is_low != before.disk.is_low)
        reports_send(node);
}

void reports_turn(struct node *node)
{
    if (consensus_term(node->consensus) != node->reports.sent_term ||
        consensus_role(node->consensus) != node->reports.sent_role)
        reports_send(node);
}

void reports_send(struct node *node)
{
    node->reports.next_ms = node_now_ms(node) + INTERVAL_MS;
    make_own(node);
    node->reports.sent_term = node->reports.own.term;
    node->reports.sent_role = node->reports.own.role;
    VECTOR_EACH (member, *consensus_members(node->consensus))
        send_own(node, member->id);
}

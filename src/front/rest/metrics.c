/* This node's figures, in Prometheus's text format. */
#include "front/rest/exchange.h"

#include <inttypes.h>

#include "base/version.h"
#include "front/query/run.h"
#include "front/signatures.h"
#include "net/certificates.h"

static void describe(struct buffer *out, const char *name, const char *type, const char *help)
{
    buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void add(struct buffer *out, const char *name, double number, const char *help)
{
    const char *suffix = strrchr(name, '_');
    describe(out, name, strcmp(suffix, "_total") == 0 ? "counter" : "gauge", help);
    buffer_printf(out, "%s %.17g\n", name, number);
}

#define ADD(name, number, help) add(out, "rowlock_" name, (double)(number), help)

static void add_cluster(struct buffer *out, struct front *front)
{
    struct node *node = front->options.node;
    struct node_status status = node_status(node);
    size_t reachable_voters = 0;
    VECTOR_EACH (member, *status.members)
        reachable_voters += member->votes && node_report(node, member->id);
    ADD("ready", front_is_ready(front), "1 if this node follows a leader closely, or leads.");
    ADD("has_leader", status.leader != 0, "1 if this node knows of a leader.");
    ADD("is_leader", status.role == ROLE_LEADER, "1 if this node leads.");
    ADD("term", status.term, "The Raft term.");
    ADD("leader_changes_total", node_counters(node)->terms_seen,
        "New terms whose entries this node has applied.");
    ADD("members", status.members->count, "Voters and standbys.");
    ADD("voters", members_count_voters(status.members), "Members that vote.");
    ADD("reachable_voters", reachable_voters, "Voters that this node hears from, itself included.");
    ADD("cluster_version", front_charter(front)->cluster_version,
        "The version that all members work at.");
    ADD("committed_entry", status.commit_index, "The last entry known to have committed.");
    ADD("applied_entry", status.applied_index, "The last entry that this node has applied.");
    ADD("merged_entry", status.merged_index, "The last entry in this node's store.");
    ADD("edits_blocked", status.disks_are_full,
        "1 while edits are refused because disks are full.");
}

static void add_node(struct buffer *out, struct front *front)
{
    const struct state *state = node_state(front->options.node);
    const struct report *own =
        node_report(front->options.node, node_status(front->options.node).id);
    ADD("lag_entries", own->lag, "Committed entries that this node has yet to apply.");
    ADD("copied_bytes", own->copied_bytes,
        "What has arrived of a copy of the store; 0 if none is under way.");
    ADD("store_bytes", own->store_bytes, "The size of the store.");
    ADD("log_bytes", own->log_bytes, "The size of the log.");
    ADD("disk_free_bytes", own->disk.free_bytes, "Free space beside the reserve.");
    ADD("disk_full", own->disk.is_low, "1 if less is free than disk-reserve.");
    ADD("damage_found", own->finding.problem[0] != '\0',
        "1 if the last check found damaged files on this node.");
    ADD("cache_bytes", state->cached_bytes, "Memory held by documents.");
    ADD("sessions", HASH_COUNT(state->sessions_by_id), "Live sessions in the cluster.");
    ADD("locks", HASH_COUNT(state->locks), "Locks held in the cluster.");
    ADD("clients", front->client_count, "Open connections of clients, and to destinations.");
    if (front->tls)
        ADD("tls_certificate_left_seconds",
            certificate_seconds_left(SSL_CTX_get0_certificate(front->tls)),
            "Time until the client port's certificate expires.");
}

static void add_requests(struct buffer *out, const struct node_counters *counters)
{
    static const uint64_t bounds_ms[] = WRITE_LATENCY_BOUNDS_MS;
    ADD("reads_total", counters->reads, "Linearizable reads started on this node.");
    describe(out, "rowlock_writes_total", "counter",
             "Writes that this node has passed to the leader.");
    buffer_printf(out,
                  "rowlock_writes_total{outcome=\"committed\"} %" PRIu64 "\n"
                  "rowlock_writes_total{outcome=\"refused\"} %" PRIu64 "\n"
                  "rowlock_writes_total{outcome=\"unknown\"} %" PRIu64 "\n",
                  counters->writes_committed, counters->writes_refused, counters->writes_unknown);

    uint64_t count = 0;
    describe(out, "rowlock_write_seconds", "histogram",
             "Time from taking a write to knowing its outcome.");
    for (size_t i = 0; i < COUNT_OF(bounds_ms); i++)
        buffer_printf(out, "rowlock_write_seconds_bucket{le=\"%g\"} %" PRIu64 "\n",
                      (double)bounds_ms[i] / 1000, count += counters->write_latencies[i]);
    count += counters->write_latencies[COUNT_OF(bounds_ms)];
    buffer_printf(out,
                  "rowlock_write_seconds_bucket{le=\"+Inf\"} %" PRIu64 "\n"
                  "rowlock_write_seconds_sum %.3f\nrowlock_write_seconds_count %" PRIu64 "\n",
                  count, (double)counters->write_latency_sum_ms / 1000, count);
}

static void add_queries(struct buffer *out)
{
    ADD("live_queries", query_counters.live, "Live queries on this node.");
    ADD("query_scans_total", query_counters.scans, "Scans of a collection that queries began.");
    ADD("query_documents_examined_total", query_counters.documents_examined,
        "Documents that queries were matched against.");
}

static void add_hit(struct buffer *out, const char *limit, uint64_t count)
{
    buffer_printf(out, "rowlock_limit_hits_total{limit=\"%s\"} %" PRIu64 "\n", limit, count);
}

static void add_limits(struct buffer *out, const struct front *front)
{
    ADD("idle_clients", front->idle_count, "Connections with no socket or request of a user.");
    ADD("upload_bytes", front->input_bytes, "Memory held by large requests.");
    ADD("public_key_checks_total", signatures_public_key_checks(),
        "Signatures that were checked with a public key.");
    describe(out, "rowlock_limit_hits_total", "counter",
             "Times that a limit refused, closed or slowed a client.");
#define X(name, label) add_hit(out, label, front->hits[name]);
    LIMITS_HIT(X)
#undef X
    add_hit(out, "user_sessions", holder_refusals.sessions);
    add_hit(out, "user_locks", holder_refusals.locks);
}

static double seconds_of(uv_timeval_t time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static void add_process(struct buffer *out)
{
    size_t resident_bytes;
    uv_rusage_t usage;
    describe(out, "rowlock_build_info", "gauge", "The program's version.");
    buffer_add(out, BYTES("rowlock_build_info{version=\"" ROWLOCK_VERSION "\"} 1\n"));
    if (!uv_resident_set_memory(&resident_bytes))
        add(out, "process_resident_memory_bytes", (double)resident_bytes,
            "Memory in use, with the cached pages of the store.");
    if (!uv_getrusage(&usage))
        add(out, "process_cpu_seconds_total",
            seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime), "User and system time.");
}

void get_metrics(struct exchange *exchange)
{
    add_cluster(&exchange->body, exchange->client->front);
    add_node(&exchange->body, exchange->client->front);
    add_requests(&exchange->body, node_counters(exchange->node));
    add_queries(&exchange->body);
    add_limits(&exchange->body, exchange->client->front);
    add_process(&exchange->body);
    respond(exchange, 200, "text/plain; version=0.0.4; charset=utf-8");
}

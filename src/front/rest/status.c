/* How this node and the other members are doing, as this node sees it. None of it needs a quorum.
 */
#include "front/rest/exchange.h"

#include "base/version.h"

void get_health(struct exchange *exchange)
{
    buffer_add(&exchange->body, BYTES("ok\n"));
    respond(exchange, 200, CONTENT_TEXT);
}

void get_readiness(struct exchange *exchange)
{
    if (front_is_ready(exchange->client->front))
        get_health(exchange);
    else if (node_status(exchange->node).ready)
        respond_failure(exchange, ERR_UNREACHABLE, "this node is catching up, or stopping");
    else
        respond_error(exchange, &node_no_quorum);
}

static void write_role(struct json *json, enum role role)
{
    static const char *const names[] = {[ROLE_FOLLOWER] = "follower",
                                        [ROLE_CANDIDATE] = "candidate",
                                        [ROLE_LEADER] = "leader",
                                        [ROLE_STANDBY] = "standby"};
    JSON_STRING(json, "role", bytes_of(names[role]));
}

static void write_overview(struct exchange *exchange, const struct node_status *status)
{
    struct json *json = &exchange->json;
    JSON_UINT(json, "id", status->id);
    JSON_BOOL(json, "ready", status->ready);
    JSON_KEY(json, "leader");
    if (status->leader)
        json_uint(json, status->leader);
    else
        json_null(json);
    JSON_UINT(json, "term", status->term);
    JSON_UINT(json, "epoch", node_state(exchange->node)->meta.epoch);
    JSON_UINT(json, "cluster_version", node_state(exchange->node)->charter.cluster_version);
}

void get_status(struct exchange *exchange)
{
    struct node_status status = node_status(exchange->node);
    struct json *json = &exchange->json;
    json_open(json, '{');
    write_overview(exchange, &status);
    write_role(json, status.role);
    JSON_UINT(json, "commit", status.commit_index);
    JSON_UINT(json, "applied", status.applied_index);
    JSON_UINT(json, "merged", status.merged_index);
    JSON_STRING(json, "version", BYTES(ROWLOCK_VERSION));
    json_close(json, '}');
    respond(exchange, 200, CONTENT_JSON);
}

static void write_report(struct json *json, const struct report *report)
{
    write_role(json, report->role);
    JSON_UINT(json, "term", report->term);
    JSON_UINT(json, "applied", report->applied_index);
    JSON_UINT(json, "lag", report->lag);
    JSON_STRING(json, "version", bytes_of(report->program_version));
    JSON_UINT(json, "supported_version", report->cluster_version);
    JSON_UINT(json, "store_bytes", report->store_bytes);
    JSON_UINT(json, "log_bytes", report->log_bytes);
    JSON_UINT(json, "free_bytes", report->disk.free_bytes);
    JSON_BOOL(json, "disk_full", report->disk.is_low);
    JSON_UINT(json, "copied_bytes", report->copied_bytes);
    JSON_BOOL(json, "stopping", report->is_leaving);
    if (!report->finding.index)
        return;
    JSON_OPEN(json, "check", '{');
    JSON_UINT(json, "index", report->finding.index);
    JSON_ID(json, "digest", report->finding.digest);
    if (report->finding.problem[0])
        JSON_STRING(json, "problem", bytes_of(report->finding.problem));
    json_close(json, '}');
}

/* One of `actual` and `wanted` may be NULL. */
static void write_member(struct exchange *exchange, const struct member *actual,
                         const struct member *wanted)
{
    struct json *json = &exchange->json;
    const struct member *member = actual ? actual : wanted;
    const struct report *report = node_report(exchange->node, member->id);
    json_open(json, '{');
    JSON_UINT(json, "id", member->id);
    JSON_STRING(json, "address", bytes_of(member->address));
    JSON_BOOL(json, "votes", actual && actual->votes);
    JSON_STRING(json, "wanted",
                bytes_of(!wanted         ? "removed"
                         : wanted->votes ? "voter"
                                         : "standby"));
    JSON_BOOL(json, "reachable", report);
    if (report)
        write_report(json, report);
    json_close(json, '}');
}

void get_members(struct exchange *exchange)
{
    struct node_status status = node_status(exchange->node);
    const struct members *wanted = &node_state(exchange->node)->charter.members;
    struct json *json = &exchange->json;
    json_open(json, '{');
    write_overview(exchange, &status);
    JSON_OPEN(json, "members", '[');
    VECTOR_EACH (member, *status.members)
        write_member(exchange, member, members_find(wanted, member->id));
    VECTOR_EACH (member, *wanted)
        if (!members_find(status.members, member->id))
            write_member(exchange, NULL, member);
    json_close(json, ']');
    json_close(json, '}');
    respond(exchange, 200, CONTENT_JSON);
}

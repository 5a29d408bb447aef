#include <inttypes.h>
#include <stdio.h>

#include "base/files.h"
#include "cli/backup_file.h"
#include "cli/progress.h"
#include "cli/roster.h"
#include "cli/setup.h"
#include "cli/table.h"
#include "consensus/segment.h"
#include "consensus/vote.h"
#include "state/state.h"
#include "store/lmdb_store.h"

static enum exit_status report_whole(const struct invocation *invocation)
{
    puts(wants_json(invocation) ? "{\"ok\":true}" : "No damage found.");
    return EXIT_DONE;
}

static void note_first_index(void *lowest, struct record_place place, uint64_t first_index,
                             struct fields entries)
{
    (void)place;
    (void)entries;
    *(uint64_t *)lowest = MIN(*(uint64_t *)lowest, first_index);
}

static void check_store(struct store *store)
{
    struct dump_reader reader;
    struct buffer part = {0};
    dump_reader_open(&reader, store);
    for (uint64_t done_bytes = 0; !reader.finished; part.size = 0) {
        if (!dump_read_part(&reader, MIB, &part))
            quit(EXIT_REFUSED, "%s", buffer_string(&reader.problem));
        progress_show("Checking", done_bytes += part.size, store->size_bytes(store));
    }
    progress_end();
    dump_reader_close(&reader);
    buffer_free(&part);
}

/* Whatever finds damage names it, and ends the program. */
static void check_directory(const char *directory)
{
    uint64_t id, first_index = UINT64_MAX;
    data_directory_enter(directory);
    data_directory_lock(directory);
    SSL_CTX_free(data_directory_load_identity(directory, &id));
    struct disk *disk = file_disk_open_to_read(PATH(directory, LOG_DIRECTORY));
    vote_load(disk);
    segments_read(disk, false, note_first_index, &first_index);
    file_disk_close(disk);

    struct store *store = lmdb_store_open_to_read(directory);
    check_store(store);
    struct state *state = state_open(store, NULL);
    struct error error;
    if (!check_cluster_version(&state->charter, &error))
        quit(EXIT_REFUSED, "the node's data %s", error.message);
    if (first_index != UINT64_MAX && first_index > state->meta.index + 1)
        quit(EXIT_REFUSED, "the store ends at entry %" PRIu64 ", but the log starts at %" PRIu64,
             state->meta.index, first_index);
    state_close(state);
    lmdb_store_close(store);
}

/* NULL unless the member has ended that very check. */
static const value *finding_of(const value *member, uint64_t index)
{
    const value *finding = value_get(member, "check");
    return number_in(finding, "index") == index ? finding : NULL;
}

static bool have_all_answered(const value *roster, uint64_t index)
{
    ROSTER_EACH (member, roster)
        if (flag_in(member, "reachable") && !flag_in(member, "disk_full") &&
            !number_in(member, "copied_bytes") &&
            number_in(value_get(member, "check"), "index") < index)
            return false;
    return true;
}

/* Whether more than half of the whole replicas are the same as this one. */
static bool is_in_majority(const value *roster, uint64_t index, const value *finding)
{
    size_t whole = 0, same = 0;
    ROSTER_EACH (member, roster) {
        const value *other = finding_of(member, index);
        if (!other || value_get(other, "problem"))
            continue;
        whole++;
        same += bytes_equal(value_bytes(value_get(other, "digest")),
                            value_bytes(value_get(finding, "digest")));
    }
    return same > whole / 2;
}

enum verdict {
    VERDICT_OK,
    VERDICT_NOT_CHECKED,
    VERDICT_DIFFERS,
    VERDICT_DAMAGED
};

static enum verdict judge(const value *roster, uint64_t index, const value *member)
{
    const value *finding = finding_of(member, index);
    if (!finding)
        return VERDICT_NOT_CHECKED;
    if (value_get(finding, "problem"))
        return VERDICT_DAMAGED;
    return is_in_majority(roster, index, finding) ? VERDICT_OK : VERDICT_DIFFERS;
}

/* Returns the worst verdict. */
static enum verdict print_verdicts(const value *roster, uint64_t index, bool as_json)
{
    static const char *const names[] = {"ok", "not checked", "differs", "damaged"};
    enum verdict worst = VERDICT_OK;
    struct table table = table_start("ID DIGEST RESULT");
    struct buffer text = {0};
    struct json json = {.out = &text};
    json_open(&json, '{');
    JSON_UINT(&json, "index", index);
    JSON_OPEN(&json, "members", '[');
    ROSTER_EACH (member, roster) {
        enum verdict verdict = judge(roster, index, member);
        const value *finding = finding_of(member, index);
        const char *trouble = member_trouble(member, roster);
        struct bytes digest = !finding || verdict == VERDICT_DAMAGED
                                  ? BYTES("-")
                                  : value_bytes(value_get(finding, "digest"));
        struct bytes detail =
            !finding && trouble ? bytes_of(trouble) : value_bytes(value_get(finding, "problem"));
        worst = MAX(worst, verdict);
        table_add(&table, "%" PRIu64, number_in(member, "id"));
        table_add(&table, "%.*s", BYTES_ARGS(digest));
        table_add(&table, "%s%s%.*s", names[verdict], detail.size ? ": " : "", BYTES_ARGS(detail));
        json_open(&json, '{');
        JSON_UINT(&json, "id", number_in(member, "id"));
        JSON_STRING(&json, "result", bytes_of(names[verdict]));
        JSON_STRING(&json, "digest", digest);
        JSON_STRING(&json, "detail", detail);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    JSON_BOOL(&json, "ok", worst == VERDICT_OK);
    json_close(&json, '}');
    if (as_json)
        puts(buffer_string(&text));
    else
        table_print(&table);
    table_free(&table);
    buffer_free(&text);
    return worst;
}

static enum exit_status check_cluster(const struct invocation *invocation)
{
    struct remote remote;
    value roster;
    uint64_t seconds = roster_wait_seconds(invocation);
    remote_open(&remote, invocation);
    value answer = remote_call(&remote, "POST", "/v1/checks");
    uint64_t index = number_in(&answer, "index");
    if (!roster_await(&remote, seconds, have_all_answered, index, &roster) &&
        value_is_null(&roster))
        quit(EXIT_UNREACHABLE, "no node answers any more");
    enum verdict worst = print_verdicts(&roster, index, wants_json(invocation));
    remote_close(&remote);
    if (worst >= VERDICT_DIFFERS)
        quit(EXIT_REFUSED, "replace each member that is damaged or differs");
    if (worst == VERDICT_NOT_CHECKED)
        quit(EXIT_UNKNOWN, "not every member could be checked");
    if (!wants_json(invocation))
        printf("\nAll members are whole, and equal at entry %" PRIu64 ".\n", index);
    return EXIT_DONE;
}

static enum exit_status run(const struct invocation *invocation)
{
    const char *backup = option_value(invocation, "backup", NULL);
    bool is_local = option_value(invocation, "data", NULL);
    if (!backup && !is_local)
        return check_cluster(invocation);
    const char *problem =
        backup ? backup_file_read(backup_file_open(backup), NULL, "Checking") : NULL;
    if (problem)
        quit(EXIT_REFUSED, "%s %s", backup, problem);
    if (is_local)
        check_directory(data_directory_of(invocation));
    return report_whole(invocation);
}

const struct command check_command = {
    .name = "check",
    .summary = "Verify every member's files, and compare the replicas",
    .details =
        "Each member reads its log and store against their checksums, and sums up its state as of\n"
        "one and the same entry. Clients go on meanwhile.",
    .examples = "rowlock check\nrowlock check --data /var/lib/rowlock\nrowlock check --backup "
                "monday.backup",
    .options = {{"data", "DIR", "check the files of one stopped node instead"},
                {"backup", "FILE", "check a backup instead"},
                ROSTER_WAIT_OPTION},
    .connects = true,
    .prints_json = true,
    .run = run,
};

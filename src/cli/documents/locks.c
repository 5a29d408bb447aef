/* Running a command under a lock, and looking at others' locks. */
#include <inttypes.h>

#include "cli/holding/holding.h"

static rowlock_status lock(const struct errand *errand, rowlock_session *session, uint64_t wait_ms,
                           uint64_t *fence)
{
    const struct invocation *invocation = errand->invocation;
    rowlock_target target = {option_value(invocation, "row", NULL),
                             option_value(invocation, "last", NULL),
                             option_value(invocation, "path", NULL)};
    return rowlock_lock(session, errand->collection, errand->id, &target, wait_ms, fence);
}

static enum exit_status lock_and_run(const struct invocation *invocation)
{
    refuse_together(invocation, "row path");
    if (option_value(invocation, "last", NULL) && !option_value(invocation, "row", NULL))
        quit(EXIT_USAGE, "--last needs --row");
    struct errand errand = errand_begin(invocation);
    /* Its edits are fenced, so a command that takes long to stop does no harm. */
    return holding_run(&errand,
                       &(struct holding){.take = lock,
                                         .wait_ms = option_duration_ms(invocation, "wait", 0),
                                         .busy_status = EXIT_REFUSED,
                                         .terms.never_kills = true});
}

static void print_locks(const rowlock_value *answer)
{
    const rowlock_value *locks = rowlock_member(answer, "locks");
    struct table table = table_start("FENCE HOLDER SESSION COVERS");
    for (size_t i = 0; i < rowlock_count(locks); i++) {
        const rowlock_value *held = rowlock_item(locks, i);
        char *path = rowlock_json(rowlock_member(held, "path"));
        table_add(&table, "%" PRIu64, rowlock_number(held, "fence"));
        add_text_cell(&table, held, "holder");
        add_text_cell(&table, held, "session");
        if (rowlock_is_true(held, "whole") || rowlock_member(held, "path"))
            table_add(&table, "%s", rowlock_is_true(held, "whole") ? "all" : path);
        else
            table_add(&table, "%" PRIu64 " characters from %" PRIu64,
                      rowlock_number(held, "length"), rowlock_number(held, "index"));
        free(path);
    }
    table_print(&table);
}

static enum exit_status list(const struct invocation *invocation)
{
    struct errand errand = errand_begin(invocation);
    rowlock_status status =
        rowlock_get_locks(errand.client, errand.collection, errand.id, &errand.answer);
    return errand_end(&errand, status, print_locks);
}

static enum exit_status unlock(const struct invocation *invocation)
{
    uint64_t fence = parse_number("the fence", operand_at(invocation, 1), 1, MAX_SAFE_INTEGER);
    struct errand errand = errand_begin(invocation);
    rowlock_status status =
        rowlock_break_lock(errand.client, errand.collection, errand.id, fence, &errand.conditions);
    return errand_end(&errand, status, NULL);
}

static enum exit_status set_mode(const struct invocation *invocation)
{
    struct errand errand = errand_begin(invocation);
    rowlock_status status =
        rowlock_set_mode(errand.client, errand.collection, errand.id, operand_at(invocation, 1),
                         &errand.conditions, &errand.answer);
    return errand_end(&errand, status, NULL);
}

const struct command doc_lock_command = {
    .name = "doc lock",
    .operand = "COLLECTION/ID COMMAND...",
    .summary = "Run a command while holding a lock on a document, or on some of its rows",
    .details =
        "The command gets " SESSION_VARIABLE " and " FENCE_VARIABLE ". With those, each edit that\n"
        "rowlock makes commits only while the lock is held. If the session cannot be renewed,\n"
        "the command gets SIGTERM before the lock can be lost, and the status is 3. Otherwise it\n"
        "is the command's.",
    .examples = "rowlock doc lock notes/todo --row 3863138293931573249 --wait 1m -- ./rewrite-row",
    .options = {{"row", "ROW", "only the row with that id"},
                {"last", "ROW", "and all from it to this one"},
                {"path", "JSON", "only that value of a json0 document, such as [\"users\",0]"},
                {"wait", "TIME", "how long to wait for others' locks (not at all)"},
                {"ttl", "TIME", "how long the lock outlasts this program (session-ttl)"},
                PATIENCE_OPTION},
    .connects = true,
    .run = lock_and_run,
};

const struct command doc_locks_command = {
    .name = "doc locks",
    .operand = "COLLECTION/ID",
    .summary = "List the locks in a document",
    .examples = "rowlock doc locks notes/todo",
    .options = {READ_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = list,
};

const struct command doc_unlock_command = {
    .name = "doc unlock",
    .operand = "COLLECTION/ID FENCE",
    .summary = "Break somebody's lock, as the document's owner",
    .examples = "rowlock doc unlock notes/todo 7730941132801",
    .options = {WRITE_OPTIONS},
    .connects = true,
    .run = unlock,
};

const struct command doc_mode_command = {
    .name = "doc mode",
    .operand = "COLLECTION/ID open|strict",
    .summary = "Say whether editing a document needs a lock",
    .examples = "rowlock doc mode notes/todo strict",
    .options = {WRITE_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = set_mode,
};

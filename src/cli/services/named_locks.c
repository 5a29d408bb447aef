/* `lock run`, `lock ls` and `lock break`. */
#include <inttypes.h>

#include "cli/holding/holding.h"

#define HIGHEST_STATUS 255

static rowlock_status acquire(const struct errand *errand, rowlock_session *session,
                              uint64_t wait_ms, uint64_t *fence)
{
    const struct invocation *invocation = errand->invocation;
    rowlock_claim claim = {wait_ms, option_value(invocation, "shared", NULL),
                           option_value(invocation, "owner", NULL)};
    return rowlock_acquire(session, invocation->operand, &claim, fence);
}

static enum exit_status run(const struct invocation *invocation)
{
    refuse_together(invocation, "try wait");
    bool tries = option_value(invocation, "try", NULL);
    struct holding holding = {
        .take = acquire,
        .wait_ms = option_duration_ms(invocation, "wait", tries ? 0 : ROWLOCK_FOREVER),
        .is_named = true,
        .busy_status = (int)parse_number(
            "--busy-status", option_value(invocation, "busy-status", "1"), 0, HIGHEST_STATUS),
        .terms.leaves_children = option_value(invocation, "leave-children", NULL)};
    struct errand errand = errand_begin_plain(invocation);
    return holding_run(&errand, &holding);
}

static void add_claims(struct table *table, const rowlock_value *lock, bool are_waiting)
{
    const rowlock_value *claims = rowlock_member(lock, are_waiting ? "waiters" : "holders");
    for (size_t i = 0; i < rowlock_count(claims); i++) {
        const rowlock_value *claim = rowlock_item(claims, i);
        add_text_cell(table, lock, "name");
        table_add(table, "%s", are_waiting ? "waits" : "holds");
        table_add(table, "%s", rowlock_is_true(claim, "shared") ? "shared" : "exclusive");
        add_number_cell(table, claim, are_waiting ? "ticket" : "fence");
        add_text_cell(table, claim, "user");
        add_text_cell(table, claim, "session");
        add_text_cell(table, claim, "owner");
    }
}

static void add_lock(struct table *table, const rowlock_value *lock)
{
    add_claims(table, lock, false);
    add_claims(table, lock, true);
}

static enum exit_status list(const struct invocation *invocation)
{
    const char *prefix = option_value(invocation, "prefix", NULL);
    if (prefix && invocation->operand)
        quit(EXIT_USAGE, "give a name or --prefix, and not both");
    struct errand errand = errand_begin_plain(invocation);
    errand_begin_list(&errand, "NAME STATE KIND FENCE USER SESSION OWNER", add_lock);
    if (!invocation->operand)
        return errand_end_list(
            &errand, rowlock_list_named_locks(errand.client, prefix, errand_list_item, &errand));
    rowlock_value *lock;
    rowlock_status status = rowlock_get_named_lock(errand.client, invocation->operand, &lock);
    if (rowlock_count(rowlock_member(lock, "holders")))
        errand_list_item(&errand, lock);
    rowlock_free(lock);
    return errand_end_list(&errand, status);
}

static enum exit_status break_lock(const struct invocation *invocation)
{
    uint64_t fence = parse_number("the fence", operand_at(invocation, 1), 1, MAX_SAFE_INTEGER);
    struct errand errand = errand_begin_plain(invocation);
    rowlock_status status =
        rowlock_break_named_lock(errand.client, invocation->operand, fence, &errand.conditions);
    return errand_end(&errand, status, NULL);
}

const struct command lock_run_command = {
    .name = "lock run",
    .operand = "NAME COMMAND...",
    .summary = "Run a command while holding a named lock",
    .details =
        "It waits its turn, runs the command without a shell, and gives it " FENCE_VARIABLE
        ". If the\n"
        "session cannot be renewed, the command and all its children get SIGTERM and then SIGKILL\n"
        "before the lock can be lost, and the status is 3. Otherwise it is the command's.",
    .examples = "rowlock lock run migrations -- ./migrate -v\n"
                "rowlock lock run nightly-report --try --busy-status 0 -- ./report",
    .options = {{"try", NULL, "do not wait if others hold it"},
                {"wait", "TIME", "how long to wait for it (for ever)"},
                {"busy-status", "N", "the status if it was not to be had (1)"},
                {"shared", NULL, "hold it together with others who share it"},
                {"owner", "LABEL", "what 'rowlock lock ls' shows, such as the host"},
                {"ttl", "TIME", "how long the lock outlasts this program (session-ttl)"},
                {"leave-children", NULL,
                 "do not stop what the command leaves running when it exits"},
                PATIENCE_OPTION},
    .connects = true,
    .run = run,
};

const struct command lock_ls_command = {
    .name = "lock ls",
    .operand = "[NAME]",
    .summary = "List who holds named locks, and who waits for them",
    .details = "Waiters are in the order of their turns. 'rowlock doc locks' lists those on rows.",
    .examples = "rowlock lock ls\nrowlock lock ls --prefix jobs/ --json",
    .options = {{"prefix", "TEXT", "only names that start so"},
                {"limit", "N", "at most so many names"},
                READ_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = list,
};

const struct command lock_break_command = {
    .name = "lock break",
    .operand = "NAME FENCE",
    .summary = "End somebody's hold of a named lock, or their wait for it",
    .details = "It needs the role owner on @locks. The next waiter gets the lock at once, and the\n"
               "holder finds out only later, so the two may overlap.",
    .examples = "rowlock lock break migrations 3772942188544002",
    .options = {WRITE_OPTIONS},
    .connects = true,
    .run = break_lock,
};

/* Starting sagas and two-phase transactions, and attending to unfinished transactions of any kind.
 */
#include "cli/documents/input.h"
#include "cli/services/transactions.h"

#define HIGHEST_STEP 1000

#define KIND_OPTION                                                                         \
    {                                                                                       \
        "kind", "local|coordinated", "only Rowlock's own, or only sagas and two-phase ones" \
    }

struct kinds {
    bool local, coordinated;
};

static struct kinds kinds_of(const struct invocation *invocation)
{
    const char *kind = option_value(invocation, "kind", NULL);
    struct kinds kinds = {!kind || strcmp(kind, "local") == 0,
                          !kind || strcmp(kind, "coordinated") == 0};
    if (!kinds.local && !kinds.coordinated)
        quit(EXIT_USAGE, "--kind takes local or coordinated, not '%s'", kind);
    return kinds;
}

static bool is_in_state(const rowlock_value *transaction, struct bytes state)
{
    return bytes_equal(text_in(transaction, "state"), state);
}

static void await_end(struct errand *errand, uint64_t wait_ms)
{
    rowlock_value *started = errand->answer;
    const char *id = text_in(started, "id").data;
    if (rowlock_get_coordinated(errand->client, id, wait_ms, &errand->answer))
        quit(EXIT_UNKNOWN, "the outcome is unknown: %s; see 'rowlock txn show %s'",
             rowlock_last_error()->message, id);
    rowlock_free(started);
}

static enum exit_status start(const struct invocation *invocation)
{
    refuse_together(invocation, "wait detach");
    uint64_t wait_ms = option_duration_ms(invocation, "wait", ROWLOCK_FOREVER);
    bool detaches = option_value(invocation, "detach", NULL);
    struct errand errand = errand_begin_plain(invocation);
    struct buffer text = {0};
    input_read_json(invocation->operand, &text);
    quit_on_failure(rowlock_coordinate(errand.client, option_value(invocation, "id", NULL),
                                       buffer_string(&text), &errand.conditions, &errand.answer));
    buffer_free(&text);
    if (!detaches)
        await_end(&errand, wait_ms);
    enum exit_status status = is_in_state(errand.answer, BYTES("aborted")) ? EXIT_REFUSED
                              : detaches || is_in_state(errand.answer, BYTES("committed"))
                                  ? EXIT_DONE
                                  : EXIT_UNKNOWN;
    errand_end(&errand, ROWLOCK_OK, print_transaction);
    return status;
}

static struct bytes trouble_of(const rowlock_value *transaction)
{
    const rowlock_value *steps = rowlock_member(transaction, "steps");
    for (size_t i = 0; i < rowlock_count(steps); i++)
        if (text_in(rowlock_item(steps, i), "error").size)
            return text_in(rowlock_item(steps, i), "error");
    return text_in(transaction, "reason").size ? text_in(transaction, "reason") : BYTES("-");
}

static void add_transaction(struct table *table, const rowlock_value *transaction)
{
    struct bytes pattern = text_in(transaction, "pattern");
    add_text_cell(table, transaction, "id");
    table_add_text(table, pattern.size ? pattern : BYTES("local"));
    add_text_cell(table, transaction, "state");
    add_text_cell(table, transaction, "user");
    add_time_cell(table, transaction, "time");
    table_add_text(table, trouble_of(transaction));
}

static enum exit_status list(const struct invocation *invocation)
{
    struct kinds kinds = kinds_of(invocation);
    struct errand errand = errand_begin_plain(invocation);
    errand_begin_list(&errand, "ID KIND STATE USER TIME TROUBLE", add_transaction);
    rowlock_status status =
        kinds.local ? rowlock_list_in_doubt(errand.client, errand_list_item, &errand) : ROWLOCK_OK;
    if (!status && kinds.coordinated)
        status = rowlock_list_coordinated(errand.client, option_value(invocation, "all", NULL),
                                          errand_list_item, &errand);
    return errand_end_list(&errand, status);
}

/* A user who may not see coordinated transactions may still have local ones. */
static void quit_unless_absent(rowlock_status status)
{
    if (status && !client_failed_with(ERR_NOT_FOUND) && !client_failed_with(ERR_FORBIDDEN))
        quit_on_failure(status);
}

/* NULL if there is none. The two kinds have their own ids, so there could be two. */
static rowlock_value *find(const struct errand *errand, struct kinds kinds)
{
    const char *id = errand->invocation->operand;
    rowlock_value *coordinated = NULL, *local = NULL;
    /* An id that the other kind could not have is malformed there. */
    if (kinds.coordinated && rowlock_get_coordinated(errand->client, id, 0, &coordinated) &&
        !client_failed_with(ERR_MESSAGE_BADLY_FORMED))
        quit_unless_absent(rowlock_last_error()->status);
    if (kinds.local)
        quit_unless_absent(rowlock_get_transaction(errand->client, id, &local));
    if (coordinated && local)
        quit(EXIT_USAGE, "there is a transaction '%s' of each kind; say which with --kind", id);
    return coordinated ? coordinated : local;
}

static enum exit_status show(const struct invocation *invocation)
{
    struct kinds kinds = kinds_of(invocation);
    struct errand errand = errand_begin_plain(invocation);
    errand.answer = find(&errand, kinds);
    return errand_end(&errand, errand.answer ? ROWLOCK_OK : ROWLOCK_REFUSED, print_transaction);
}

static enum exit_status abort_either(const struct invocation *invocation)
{
    struct kinds kinds = kinds_of(invocation);
    struct errand errand = errand_begin_plain(invocation);
    bool must_look = kinds.local && kinds.coordinated;
    rowlock_value *found = must_look ? find(&errand, kinds) : NULL;
    bool is_local = kinds.local && !rowlock_member(found, "pattern");
    rowlock_status status = (is_local ? rowlock_abort : rowlock_abort_coordinated)(
        errand.client, invocation->operand, &errand.answer);
    if (!status && must_look && !found)
        complain("no transaction had that id, and now none can be prepared under it");
    rowlock_free(found);
    return errand_end(&errand, status, print_transaction);
}

static enum exit_status retry(const struct invocation *invocation)
{
    struct errand errand = errand_begin_plain(invocation);
    rowlock_status status =
        rowlock_retry_coordinated(errand.client, invocation->operand, &errand.answer);
    rowlock_error error = *rowlock_last_error();
    if (status != ROWLOCK_REFUSED)
        return errand_end(&errand, status, print_transaction);
    if (!rowlock_get_transaction(errand.client, invocation->operand, &errand.answer))
        quit(EXIT_REFUSED,
             "that transaction is local and %s, so it has no calls to make; "
             "one that is prepared waits for 'txn commit' or 'txn abort'",
             text_in(errand.answer, "state").data);
    quit(EXIT_REFUSED, "%s (%s)", error.message, error.code);
}

static enum exit_status resolve(const struct invocation *invocation)
{
    unsigned step = (unsigned)parse_number("the step", operand_at(invocation, 1), 0, HIGHEST_STEP);
    struct errand errand = errand_begin_plain(invocation);
    rowlock_status status =
        rowlock_resolve_coordinated(errand.client, invocation->operand, step, &errand.answer);
    return errand_end(&errand, status, print_transaction);
}

const struct command txn_start_command = {
    .name = "txn start",
    .operand = "[FILE]",
    .summary = "Have the cluster carry out a saga or a two-phase transaction",
    .details =
        "The file, or standard input, holds {\"pattern\": ..., \"steps\": [...]}; see "
        "coordinator.md.\n"
        "The status is 0 if it committed, 1 if it aborted, and 3 if it has not ended. It goes on\n"
        "whatever becomes of this command.",
    .examples = "rowlock txn start saga.json --id order-17 --wait 1m",
    .options = {{"id", "ID", "an id of your own, under which it starts only once"},
                {"wait", "TIME", "how long to wait for its end (for ever)"},
                {"detach", NULL, "succeed as soon as it has started"},
                WRITE_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = start,
};

const struct command txn_ls_command = {
    .name = "txn ls",
    .summary = "List the transactions that are prepared, or still being coordinated",
    .examples = "rowlock txn ls\nrowlock txn ls --kind coordinated --all",
    .options = {KIND_OPTION,
                {"all", NULL, "also the coordinated ones that have ended"},
                {"limit", "N", "at most so many"},
                READ_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = list,
};

const struct command txn_show_command = {
    .name = "txn show",
    .operand = "ID",
    .summary = "Show a transaction's state, and its results or its steps",
    .examples = "rowlock txn show order-17",
    .options = {KIND_OPTION, READ_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = show,
};

const struct command txn_retry_command = {
    .name = "txn retry",
    .operand = "ID",
    .summary = "Make a coordinated transaction's failed calls again now",
    .examples = "rowlock txn retry order-17",
    .options = {PATIENCE_OPTION},
    .connects = true,
    .prints_json = true,
    .run = retry,
};

const struct command txn_abort_command = {
    .name = "txn abort",
    .operand = "ID",
    .summary = "Abort a prepared transaction, or turn a coordinated one back",
    .details =
        "Abort a prepared one only if its coordinator has not decided to commit. An id that is\n"
        "unknown is aborted too, so that a late prepare is refused.",
    .examples = "rowlock txn abort order-17",
    .options = {KIND_OPTION, PATIENCE_OPTION},
    .connects = true,
    .prints_json = true,
    .run = abort_either,
};

const struct command txn_resolve_command = {
    .name = "txn resolve",
    .operand = "ID STEP",
    .summary = "Count a step's commit or undo as done, after you have settled it by hand",
    .details = "Steps count from 0. It needs the role owner on @transactions.",
    .examples = "rowlock txn resolve order-17 2",
    .options = {PATIENCE_OPTION},
    .connects = true,
    .prints_json = true,
    .run = resolve,
};

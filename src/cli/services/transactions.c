/* Running, preparing, committing and reverting transactions, and reading at one instant. */
#include "cli/services/transactions.h"

#include <inttypes.h>
#include <stdio.h>

#include "cli/documents/input.h"
#include "cli/printable.h"

static void print_results(const rowlock_value *results)
{
    struct table table = {.columns = 2};
    for (size_t i = 0; i < rowlock_count(results); i++) {
        const rowlock_value *result = rowlock_item(results, i);
        if (rowlock_member(result, "d")) {
            add_name_cell(&table, result);
            table_add(&table, "version %" PRIu64, rowlock_number(result, "v"));
        } else if (rowlock_member(result, "counter")) {
            add_text_cell(&table, result, "counter");
            add_text_cell(&table, result, "value");
        }
    }
    table_print(&table);
}

static void print_steps(const rowlock_value *steps)
{
    struct table table = table_start("STEP STATE ATTEMPTS ERROR");
    for (size_t i = 0; i < rowlock_count(steps); i++) {
        table_add(&table, "%zu", i);
        add_text_cell(&table, rowlock_item(steps, i), "state");
        add_number_cell(&table, rowlock_item(steps, i), "attempts");
        add_text_cell(&table, rowlock_item(steps, i), "error");
    }
    table_print(&table);
}

void print_transaction(const rowlock_value *transaction)
{
    print_printable(text_in(transaction, "id"));
    fputs(" is ", stdout);
    print_printable(text_in(transaction, "state"));
    fputs(text_in(transaction, "reason").size ? ": " : ".", stdout);
    print_line(transaction, "reason");
    print_results(rowlock_member(transaction, "results"));
    if (rowlock_member(transaction, "steps"))
        print_steps(rowlock_member(transaction, "steps"));
}

static enum exit_status run(const struct invocation *invocation)
{
    struct errand errand = errand_begin_plain(invocation);
    struct buffer text = {0};
    errand_join_lock(&errand);
    input_read_json(invocation->operand, &text);
    rowlock_status status =
        rowlock_transact(errand.client, option_value(invocation, "id", NULL), buffer_string(&text),
                         &errand.conditions, &errand.answer);
    buffer_free(&text);
    return errand_end(&errand, status, print_transaction);
}

static enum exit_status prepare(const struct invocation *invocation)
{
    uint64_t timeout_ms = option_duration_ms(invocation, "expires", 0);
    if (!timeout_ms && option_value(invocation, "expires", NULL))
        quit(EXIT_USAGE, "--expires must be more than 0");
    struct errand errand = errand_begin_plain(invocation);
    struct buffer text = {0};
    errand_join_lock(&errand);
    input_read_json(operand_at(invocation, 1), &text);
    rowlock_status status =
        rowlock_prepare(errand.client, invocation->operand, buffer_string(&text), timeout_ms,
                        &errand.conditions, &errand.answer);
    buffer_free(&text);
    return errand_end(&errand, status, print_transaction);
}

static enum exit_status commit(const struct invocation *invocation)
{
    struct errand errand = errand_begin_plain(invocation);
    rowlock_status status = rowlock_commit(errand.client, invocation->operand, &errand.answer);
    return errand_end(&errand, status, print_transaction);
}

static enum exit_status revert(const struct invocation *invocation)
{
    struct errand errand = errand_begin_plain(invocation);
    errand.conditions.session = environment_or(SESSION_VARIABLE, NULL);
    rowlock_status status =
        rowlock_revert(errand.client, invocation->operand, &errand.conditions, &errand.answer);
    return errand_end(&errand, status, print_transaction);
}

static void write_document_name(struct json *json, const char *text)
{
    struct document_name name = document_name_parse(text);
    if (!name.id)
        quit(EXIT_USAGE, "--doc takes COLLECTION/ID, such as notes/todo, not '%s'", text);
    json_open(json, '{');
    JSON_KEY(json, "c");
    json_argument(json, bytes_of(name.collection), false);
    JSON_KEY(json, "d");
    json_argument(json, bytes_of(name.id), false);
    json_close(json, '}');
    free((void *)name.collection);
}

static void write_wanted(const struct invocation *invocation, struct buffer *out)
{
    struct json json = {.out = out};
    json_open(&json, '{');
    JSON_OPEN(&json, "documents", '[');
    VECTOR_EACH (given, invocation->options)
        if (strcmp(given->name, "doc") == 0)
            write_document_name(&json, given->value);
    json_close(&json, ']');
    JSON_OPEN(&json, "counters", '[');
    VECTOR_EACH (given, invocation->options)
        if (strcmp(given->name, "counter") == 0)
            json_argument(&json, bytes_of(given->value), false);
    json_close(&json, ']');
    json_close(&json, '}');
}

static void print_instant(const rowlock_value *answer)
{
    const rowlock_value *documents = rowlock_member(answer, "documents"),
                        *counters = rowlock_member(answer, "counters");
    struct table table = table_start("NAME VERSION VALUE");
    for (size_t i = 0; i < rowlock_count(documents); i++) {
        const rowlock_value *document = rowlock_item(documents, i);
        char *data = rowlock_json(rowlock_member(document, "data"));
        add_name_cell(&table, document);
        add_number_cell(&table, document, "v");
        table_add_text(&table, bytes_of(rowlock_string(document, "type") ? data : "-"));
        free(data);
    }
    for (size_t i = 0; i < rowlock_count(counters); i++) {
        add_text_cell(&table, rowlock_item(counters, i), "name");
        table_add(&table, "-");
        add_text_cell(&table, rowlock_item(counters, i), "value");
    }
    table_print(&table);
}

static enum exit_status read_instant(const struct invocation *invocation)
{
    bool has_names = option_value(invocation, "doc", option_value(invocation, "counter", NULL));
    if (has_names && invocation->operand)
        quit(EXIT_USAGE, "give a file, or --doc and --counter, and not both");
    struct errand errand = errand_begin_plain(invocation);
    struct buffer text = {0};
    if (has_names)
        write_wanted(invocation, &text);
    else
        input_read_json(invocation->operand, &text);
    rowlock_status status = rowlock_read(errand.client, buffer_string(&text), &errand.answer);
    buffer_free(&text);
    return errand_end(&errand, status, print_instant);
}

const struct command txn_run_command = {
    .name = "txn run",
    .operand = "[FILE]",
    .summary = "Change several documents and counters, all or none",
    .details =
        "The file, or standard input, holds {\"if\": [...], \"do\": [...]}; see transactions.md.\n"
        "Under 'rowlock lock run', it commits only while the lock is held.",
    .examples =
        "echo '{\"do\": [{\"c\": \"notes\", \"d\": \"a\", \"text\": \"hi\"}]}' | rowlock txn run\n"
        "rowlock txn run transfer.json --id transfer-17",
    .options = {{"id", "ID", "an id of your own, under which it commits only once"}, WRITE_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = run,
};

const struct command txn_read_command = {
    .name = "txn read",
    .operand = "[FILE]",
    .summary = "Read several documents and counters at one instant",
    .details = "Without --doc or --counter, the file or standard input names them:\n"
               "{\"documents\": [{\"c\": ..., \"d\": ...}], \"counters\": [...]}.",
    .examples = "rowlock txn read --doc accounts/ada --doc accounts/bob --json",
    .options = {{"doc", "COLLECTION/ID", "a document; may be repeated"},
                {"counter", "NAME", "a counter; likewise"},
                PATIENCE_OPTION},
    .connects = true,
    .prints_json = true,
    .run = read_instant,
};

const struct command txn_prepare_command = {
    .name = "txn prepare",
    .operand = "ID [FILE]",
    .summary = "Check a transaction and lock what it touches, so that its commit cannot fail",
    .details =
        "The file is as for 'rowlock txn run'. It then waits for 'txn commit' or 'txn abort'.",
    .examples = "rowlock txn prepare order-17 order.json",
    .options = {{"expires", "TIME", "abort it by itself after so long (never)"}, WRITE_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = prepare,
};

const struct command txn_commit_command = {
    .name = "txn commit",
    .operand = "ID",
    .summary = "Commit a prepared transaction",
    .examples = "rowlock txn commit order-17",
    .options = {PATIENCE_OPTION},
    .connects = true,
    .prints_json = true,
    .run = commit,
};

const struct command txn_revert_command = {
    .name = "txn revert",
    .operand = "ID",
    .summary = "Undo a committed transaction, and keep the edits since",
    .examples = "rowlock txn revert order-17",
    .options = {WRITE_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = revert,
};

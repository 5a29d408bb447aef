/* A document's edits, past and live, and its named versions. */
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "cli/documents/errand.h"
#include "cli/printable.h"

#define SHOWN_BYTES 100
#define WATCH_WAIT_MS 60000

/* The op as JSON says the most in the least room, whatever the type. */
static void describe_change(const rowlock_value *edit, struct buffer *out)
{
    const rowlock_value *op = rowlock_member(edit, "op");
    if (!op) {
        buffer_add(out, rowlock_member(edit, "create") ? BYTES("created") : BYTES("deleted"));
        return;
    }
    char *json = rowlock_json(rowlock_member(op, "ops") ? rowlock_member(op, "ops") : op);
    size_t size = strnlen(json, SHOWN_BYTES);
    while (byte_continues(json[size]))
        size--;
    buffer_printf(out, "%.*s%s", (int)size, json, json[size] ? "..." : "");
    free(json);
}

/* People think of an edit by the version that it made, and that is the one to restore. */
static uint64_t version_after(const rowlock_value *edit)
{
    return rowlock_number(edit, "v") + 1;
}

static void add_edit(struct table *table, const rowlock_value *edit)
{
    struct buffer change = {0};
    describe_change(edit, &change);
    table_add(table, "%" PRIu64, version_after(edit));
    add_time_cell(table, edit, "ts");
    add_text_cell(table, edit, "user");
    table_add_text(table, buffer_bytes(&change));
    buffer_free(&change);
}

static enum exit_status list_edits(const struct invocation *invocation)
{
    struct errand errand = errand_begin(invocation);
    errand_begin_list(&errand, "VERSION TIME USER CHANGE", add_edit);
    rowlock_status status = rowlock_get_history(
        errand.client, errand.collection, errand.id,
        option_number(invocation, "since", 0, ROWLOCK_OLDEST), errand_list_item, &errand);
    return errand_end_list(&errand, status);
}

static void print_edit(const struct invocation *invocation, const rowlock_value *edit)
{
    struct buffer line = {0};
    if (wants_json(invocation)) {
        print_value(edit);
    } else {
        buffer_printf(&line, "%" PRIu64 "  ", version_after(edit));
        describe_change(edit, &line);
        print_printable(buffer_bytes(&line));
    }
    putchar('\n');
    buffer_free(&line);
}

static enum exit_status follow(const struct invocation *invocation)
{
    struct errand errand = errand_begin(invocation);
    rowlock_watch *watch;
    quit_on_failure(rowlock_watch_open(errand.client, errand.collection, errand.id,
                                       option_number(invocation, "since", 0, ROWLOCK_LATEST),
                                       &watch));
    if (!option_value(invocation, "since", NULL))
        complain("watching from version %" PRIu64, rowlock_watch_version(watch));
    while ((!errand.limit || errand.listed < errand.limit) && !fflush(stdout)) {
        rowlock_value *edit;
        rowlock_status status = rowlock_watch_next(watch, WATCH_WAIT_MS, &edit);
        if (status == ROWLOCK_UNREACHABLE)
            quit(EXIT_UNREACHABLE, "%s; carry on with --since %" PRIu64,
                 rowlock_last_error()->message, rowlock_watch_version(watch));
        quit_on_failure(status);
        if (edit)
            print_edit(invocation, edit);
        errand.listed += edit != NULL;
        rowlock_free(edit);
    }
    rowlock_watch_close(watch);
    return errand_end(&errand, ROWLOCK_OK, NULL);
}

static enum exit_status restore(const struct invocation *invocation)
{
    struct errand errand = errand_begin_edit(invocation);
    if (!errand.moment.version && !errand.moment.time_ms && !errand.moment.name)
        quit(EXIT_USAGE, "say which version, with --version, --at or --name");
    rowlock_status status = rowlock_restore(errand.client, errand.collection, errand.id,
                                            &errand.moment, &errand.conditions, &errand.answer);
    return errand_end(&errand, status, print_version);
}

static enum exit_status revert(const struct invocation *invocation)
{
    uint64_t version = parse_number("the version", operand_at(invocation, 1), 1, MAX_SAFE_INTEGER);
    struct errand errand = errand_begin_edit(invocation);
    rowlock_status status = rowlock_revert_edit(errand.client, errand.collection, errand.id,
                                                version - 1, &errand.conditions, &errand.answer);
    return errand_end(&errand, status, print_version);
}

static enum exit_status name_version(const struct invocation *invocation)
{
    refuse_together(invocation, "version remove");
    struct errand errand = errand_begin(invocation);
    const char *name = operand_at(invocation, 1);
    bool removes = option_value(invocation, "remove", NULL);
    rowlock_status status =
        removes ? rowlock_delete_name(errand.client, errand.collection, errand.id, name,
                                      &errand.conditions, &errand.answer)
                : rowlock_set_name(errand.client, errand.collection, errand.id, name,
                                   errand.moment.version, &errand.conditions, &errand.answer);
    return errand_end(&errand, status, removes ? NULL : print_version);
}

static void add_name(struct table *table, const rowlock_value *name)
{
    table_add(table, "%" PRIu64, rowlock_number(name, "v"));
    add_time_cell(table, name, "ts");
    add_text_cell(table, name, "user");
    add_text_cell(table, name, "name");
}

static enum exit_status list_names(const struct invocation *invocation)
{
    struct errand errand = errand_begin(invocation);
    errand_begin_list(&errand, "VERSION TIME USER NAME", add_name);
    return errand_end_list(&errand, rowlock_list_names(errand.client, errand.collection, errand.id,
                                                       errand_list_item, &errand));
}

const struct command doc_log_command = {
    .name = "doc log",
    .operand = "COLLECTION/ID",
    .summary = "List a document's edits, oldest first",
    .details = "VERSION is the one that the edit made. In JSON, v is the one that it was made on,\n"
               "and the op is whole.",
    .examples = "rowlock doc log notes/todo\nrowlock doc log notes/todo --since 40 --json",
    .options = {{"since", "N", "only the edits after that version"},
                {"limit", "N", "at most so many"},
                READ_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = list_edits,
};

const struct command doc_watch_command = {
    .name = "doc watch",
    .operand = "COLLECTION/ID",
    .summary = "Print a document's edits as they are made",
    .details = "Each comes once and in order, on a line of its own, even when nodes fail.",
    .examples =
        "rowlock doc watch notes/todo\nrowlock doc watch notes/todo --since 40 --limit 1 --json",
    .options = {{"since", "N", "start after that version (the latest)"},
                {"limit", "N", "end after so many"},
                PATIENCE_OPTION},
    .connects = true,
    .prints_json = true,
    .run = follow,
};

const struct command doc_restore_command = {
    .name = "doc restore",
    .operand = "COLLECTION/ID",
    .summary = "Bring back an earlier version of a document, as a new edit",
    .examples =
        "rowlock doc restore notes/todo --version 7\nrowlock doc restore notes/todo --at 2h",
    .options = {MOMENT_OPTIONS, EDIT_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = restore,
};

const struct command doc_revert_command = {
    .name = "doc revert",
    .operand = "COLLECTION/ID VERSION",
    .summary = "Undo one edit of a document, and keep those since",
    .details = "VERSION is the one that the edit made, as 'rowlock doc log' shows it.",
    .examples = "rowlock doc revert notes/todo 7",
    .options = {EDIT_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = revert,
};

const struct command doc_name_command = {
    .name = "doc name",
    .operand = "COLLECTION/ID NAME",
    .summary = "Name a version of a document",
    .examples = "rowlock doc name notes/todo draft\nrowlock doc name notes/todo draft --remove",
    .options = {{"version", "N", "which (the latest)"},
                {"remove", NULL, "take the name away instead"},
                WRITE_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = name_version,
};

const struct command doc_names_command = {
    .name = "doc names",
    .operand = "COLLECTION/ID",
    .summary = "List a document's named versions",
    .examples = "rowlock doc names notes/todo",
    .options = {READ_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = list_names,
};

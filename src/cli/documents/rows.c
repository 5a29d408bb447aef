/* `doc rows`, and the commands on single rows. */
#include <inttypes.h>
#include <stdio.h>

#include "base/files.h"
#include "cli/documents/errand.h"
#include "cli/documents/input.h"
#include "cli/printable.h"

static struct bytes without_line_end(struct bytes text)
{
    if (text.size && text.data[text.size - 1] == '\n')
        text.size -= text.size > 1 && text.data[text.size - 2] == '\r' ? 2 : 1;
    return text;
}

static void add_row(struct table *table, const rowlock_value *row)
{
    add_text_cell(table, row, "id");
    add_text_cell(table, rowlock_member(row, "lock"), "holder");
    table_add_text(table, without_line_end(text_in(row, "text")));
}

static bool print_row(void *context, const rowlock_value *row)
{
    struct errand *errand = context;
    fputs(errand->listed++ ? "," : "{\"rows\":[", stdout);
    print_value(row);
    return !ferror(stdout);
}

static enum exit_status list(const struct invocation *invocation)
{
    refuse_together(invocation, "from start");
    struct errand errand = errand_begin(invocation);
    rowlock_range range = {option_value(invocation, "from", NULL),
                           option_number(invocation, "start", 0, 0), errand.limit};
    if (!wants_json(invocation)) {
        errand_begin_list(&errand, "ID HOLDER TEXT", add_row);
        return errand_end_list(&errand,
                               rowlock_get_rows(errand.client, errand.collection, errand.id, &range,
                                                errand_list_item, &errand, NULL));
    }
    rowlock_value *rest;
    quit_on_failure(rowlock_get_rows(errand.client, errand.collection, errand.id, &range, print_row,
                                     &errand, &rest));
    printf("%s],\"v\":%" PRIu64 ",\"total\":%" PRIu64 ",\"start\":%" PRIu64 "}\n",
           errand.listed ? "" : "{\"rows\":[", rowlock_number(rest, "v"),
           rowlock_number(rest, "total"), rowlock_number(rest, "start"));
    rowlock_free(rest);
    return errand_end(&errand, ROWLOCK_OK, NULL);
}

static void print_text(const rowlock_value *row)
{
    struct content_printer printer = {0};
    content_print(&printer, text_in(row, "text").data, text_in(row, "text").size);
    content_finish(&printer);
}

static enum exit_status get(const struct invocation *invocation)
{
    struct errand errand = errand_begin(invocation);
    rowlock_status status = rowlock_get_row(errand.client, errand.collection, errand.id,
                                            operand_at(invocation, 1), &errand.answer);
    return errand_end(&errand, status, print_text);
}

/* An operand is always the text itself, so that a script can pass any, even "-". */
static const char *read_text(const char *operand, struct buffer *storage)
{
    if (operand)
        return operand;
    input_read(NULL, storage);
    return buffer_string(storage);
}

static void print_id(const rowlock_value *answer)
{
    print_line(answer, "id");
}

static enum exit_status insert(const struct invocation *invocation)
{
    refuse_together(invocation, "before after");
    struct errand errand = errand_begin_edit(invocation);
    struct buffer storage = {0};
    const char *text = read_text(operand_at(invocation, 1), &storage);
    /* It marks a file, and would be a stray character in the middle of a document. */
    if (bytes_start_with(buffer_bytes(&storage), BYTES(BYTE_ORDER_MARK)))
        text += strlen(BYTE_ORDER_MARK);
    rowlock_status status = rowlock_insert_rows(
        errand.client, errand.collection, errand.id, option_value(invocation, "before", NULL),
        option_value(invocation, "after", NULL), text, &errand.conditions, &errand.answer);
    buffer_free(&storage);
    return errand_end(&errand, status, print_id);
}

static enum exit_status replace(const struct invocation *invocation)
{
    struct errand errand = errand_begin_edit(invocation);
    struct buffer storage = {0};
    rowlock_status status = rowlock_replace_row(
        errand.client, errand.collection, errand.id, operand_at(invocation, 1),
        read_text(operand_at(invocation, 2), &storage), &errand.conditions, &errand.answer);
    buffer_free(&storage);
    return errand_end(&errand, status, print_version);
}

static enum exit_status discard(const struct invocation *invocation)
{
    struct errand errand = errand_begin_edit(invocation);
    rowlock_status status =
        rowlock_delete_row(errand.client, errand.collection, errand.id, operand_at(invocation, 1),
                           &errand.conditions, &errand.answer);
    return errand_end(&errand, status, print_version);
}

const struct command doc_rows_command = {
    .name = "doc rows",
    .operand = "COLLECTION/ID",
    .summary = "List a document's rows, with their ids and who has locked them",
    .details = "A row keeps its id while others type around it. 'rowlock row' changes rows by id.",
    .examples = "rowlock doc rows notes/todo\nrowlock doc rows notes/todo --start 4999 --limit 1",
    .options = {{"start", "N", "from the row with that number, counted from 0"},
                {"from", "ROW", "from the row with that id"},
                {"limit", "N", "at most so many"},
                READ_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = list,
};

const struct command row_get_command = {
    .name = "row get",
    .operand = "COLLECTION/ID ROW",
    .summary = "Print the row with that id",
    .examples = "rowlock row get notes/todo 3863138293931573249",
    .options = {READ_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = get,
};

const struct command row_insert_command = {
    .name = "row insert",
    .operand = "COLLECTION/ID [TEXT]",
    .summary = "Add rows, and print the id of the first",
    .details = "They go at the end unless a row is named. Without TEXT, it reads standard input.",
    .examples = "rowlock row insert notes/todo 'buy milk'\n"
                "rowlock row insert notes/todo --before 3863138293931573249 < more.txt",
    .options = {{"before", "ROW", "the id of the row that they go before"},
                {"after", "ROW", "or after"},
                EDIT_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = insert,
};

const struct command row_replace_command = {
    .name = "row replace",
    .operand = "COLLECTION/ID ROW [TEXT]",
    .summary = "Rewrite the row with that id",
    .details = "The text is one line. Without TEXT, it reads standard input.",
    .examples = "rowlock row replace notes/todo 3863138293931573249 'buy oat milk'",
    .options = {EDIT_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = replace,
};

const struct command row_rm_command = {
    .name = "row rm",
    .operand = "COLLECTION/ID ROW",
    .summary = "Delete the row with that id",
    .examples = "rowlock row rm notes/todo 3863138293931573249",
    .options = {EDIT_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = discard,
};

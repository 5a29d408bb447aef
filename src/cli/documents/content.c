/* Reading and writing whole documents. */
#include <unistd.h>

#include "cli/documents/errand.h"
#include "cli/documents/input.h"
#include "cli/printable.h"

static enum exit_status cat(const struct invocation *invocation)
{
    struct errand errand = errand_begin(invocation);
    struct content_printer printer = {0};
    rowlock_status status = (wants_json(invocation) ? rowlock_get_json : rowlock_get_text)(
        errand.client, errand.collection, errand.id, &errand.moment, content_print, &printer);
    content_finish(&printer);
    if (status == ROWLOCK_REFUSED &&
        strcmp(rowlock_last_error()->code, error_name(ERR_WRONG_TYPE)) == 0)
        quit(EXIT_REFUSED, "%s; --json prints its data", rowlock_last_error()->message);
    return errand_end(&errand, status, NULL);
}

static enum exit_status export(const struct invocation *invocation) {
    struct errand errand = errand_begin(invocation); struct content_printer printer = {0};
        rowlock_status status =
            rowlock_export(errand.client, errand.collection, errand.id,
                           option_value(invocation, "format", "text"), content_print, &printer);
        content_finish(&printer); return errand_end(&errand, status, NULL);
}

static rowlock_status put_data(struct errand *errand, const char *path)
{
    struct buffer data = {0};
    input_read_json(path, &data);
    rowlock_status status =
        rowlock_put(errand->client, errand->collection, errand->id, buffer_string(&data),
                    &errand->attributes, &errand->conditions, &errand->answer);
    buffer_free(&data);
    return status;
}

static rowlock_status put_text(struct errand *errand, const char *path)
{
    int file = input_open(path);
    rowlock_status status =
        rowlock_put_file(errand->client, errand->collection, errand->id, file, &errand->attributes,
                         &errand->conditions, &errand->answer);
    close(file);
    return status;
}

static enum exit_status put(const struct invocation *invocation)
{
    struct errand errand = errand_begin_edit(invocation);
    bool is_data = option_value(invocation, "data", NULL) ||
                   strcmp(option_value(invocation, "type", ""), "json0") == 0;
    return errand_end(&errand, (is_data ? put_data : put_text)(&errand, operand_at(invocation, 1)),
                      print_version);
}

static enum exit_status create(const struct invocation *invocation)
{
    struct errand errand = errand_begin_in_collection(invocation);
    rowlock_status status = rowlock_create(errand.client, errand.collection, NULL,
                                           &errand.attributes, &errand.conditions, &errand.answer);
    return errand_end(&errand, status, print_document_name);
}

static enum exit_status edit(const struct invocation *invocation)
{
    struct errand errand = errand_begin_edit(invocation);
    uint64_t base_version = option_number(invocation, "base", 1, 0);
    struct buffer op = {0};
    input_read_json(operand_at(invocation, 1), &op);
    rowlock_status status =
        rowlock_submit(errand.client, errand.collection, errand.id, buffer_string(&op),
                       base_version, &errand.conditions, &errand.answer);
    buffer_free(&op);
    return errand_end(&errand, status, print_version);
}

const struct command doc_cat_command = {
    .name = "doc cat",
    .operand = "COLLECTION/ID",
    .summary = "Print a document's text",
    .details =
        "Into a file or a pipe it goes byte for byte. A terminal gets control characters as\n"
        "escapes. With --json it is the snapshot, which is how to read a json0 document.",
    .examples = "rowlock doc cat notes/todo\nrowlock doc cat notes/todo --at 2h > earlier.txt",
    .options = {MOMENT_OPTIONS, READ_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = cat,
};

const struct command doc_export_command = {
    .name = "doc export",
    .operand = "COLLECTION/ID",
    .summary = "Print a document as text, Markdown, HTML or JSON",
    .examples = "rowlock doc export notes/todo --format html > todo.html",
    .options = {{"format", "text|markdown|html|json", "what to make of it (text)"}, READ_OPTIONS},
    .connects = true,
    .run = export,
};

const struct command doc_put_command = {
    .name = "doc put",
    .operand = "COLLECTION/ID [FILE]",
    .summary = "Create a document from a file, or replace its content",
    .details = "The file, or else standard input, is UTF-8 and is kept byte for byte. Only the\n"
               "difference is committed, so cursors, row ids and others' locked rows survive.",
    .examples = "rowlock doc put notes/todo todo.txt --title 'To do'\n"
                "rowlock doc put notes/todo todo.txt --if-version 7\n"
                "rowlock doc put settings/site site.json --type json0",
    .options = {TYPE_OPTION,
                {"data", NULL,
                 "the file is JSON in the form of the type, as it always is for json0"},
                PLACE_OPTIONS,
                {"if-absent", NULL, "only if the document does not exist"},
                EDIT_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = put,
};

const struct command doc_new_command = {
    .name = "doc new",
    .operand = "COLLECTION",
    .summary = "Create an empty document with an id that nobody can guess, and print its name",
    .examples = "rowlock doc new notes --title Minutes --folder meetings/2027",
    .options = {TYPE_OPTION, PLACE_OPTIONS, WRITE_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = create,
};

const struct command doc_edit_command = {
    .name = "doc edit",
    .operand = "COLLECTION/ID [FILE]",
    .summary = "Submit one op, from a file or standard input",
    .examples = "echo '[{\"p\":[\"visits\"],\"na\":1}]' | rowlock doc edit settings/site",
    .options = {{"base", "N", "the version that the op refers to (the latest)"}, EDIT_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = edit,
};

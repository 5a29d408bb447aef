/* `doc ls` and `doc info`. */
#include <inttypes.h>
#include <stdio.h>

#include "cli/documents/errand.h"
#include "cli/units.h"

static void add_document(struct table *table, const rowlock_value *document)
{
    add_name_cell(table, document);
    table_add(table, "%" PRIu64, rowlock_number(document, "v"));
    table_add(table, "%s", size_format(rowlock_number(document, "size")).text);
    add_time_cell(table, document, rowlock_number(document, "trashed") ? "trashed" : "changed");
    add_text_cell(table, document, "owner");
    add_text_cell(table, document, "folder");
    add_text_cell(table, document, "title");
}

static void add_shared(struct table *table, const rowlock_value *document)
{
    add_name_cell(table, document);
    add_text_cell(table, document, "role");
    add_time_cell(table, document, "changed");
    add_text_cell(table, document, "owner");
    add_text_cell(table, document, "title");
}

static void add_string(struct table *table, const rowlock_value *string)
{
    add_text_cell(table, string, NULL);
}

static void check_filters(const struct invocation *invocation)
{
    static const char *const filters[] = {"folder", "prefix", "sort", "trash", "folders"};
    const char *order = option_value(invocation, "sort", "title");
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        if (!option_value(invocation, filters[i], NULL))
            continue;
        if (!invocation->operand)
            quit(EXIT_USAGE, "--%s needs a collection", filters[i]);
        if (option_value(invocation, "folders", NULL) && strcmp(filters[i], "folders") != 0)
            quit(EXIT_USAGE, "--%s and --folders do not go together", filters[i]);
    }
    if (invocation->operand && option_value(invocation, "shared", NULL))
        quit(EXIT_USAGE, "--shared looks in all collections; leave out '%s'", invocation->operand);
    if (strcmp(order, "title") != 0 && strcmp(order, "changed") != 0)
        quit(EXIT_USAGE, "--sort takes title or changed, not '%s'", order);
}

static rowlock_status list_documents(struct errand *errand)
{
    const struct invocation *invocation = errand->invocation;
    rowlock_filter filter = {.folder = option_value(invocation, "folder", NULL),
                             .prefix = option_value(invocation, "prefix", NULL),
                             .newest_first =
                                 strcmp(option_value(invocation, "sort", ""), "changed") == 0,
                             .trash = option_value(invocation, "trash", NULL)};
    errand_begin_list(errand,
                      filter.trash ? "DOCUMENT VERSION SIZE DELETED OWNER FOLDER TITLE"
                                   : "DOCUMENT VERSION SIZE CHANGED OWNER FOLDER TITLE",
                      add_document);
    return rowlock_list(errand->client, errand->collection, &filter, errand_list_item, errand);
}

static enum exit_status list(const struct invocation *invocation)
{
    check_filters(invocation);
    struct errand errand = errand_begin_in_collection(invocation);
    rowlock_status status;
    if (option_value(invocation, "shared", NULL)) {
        errand_begin_list(&errand, "DOCUMENT ROLE CHANGED OWNER TITLE", add_shared);
        status = rowlock_list_shared(errand.client, errand_list_item, &errand);
    } else if (!errand.collection) {
        errand_begin_list(&errand, "COLLECTION", add_string);
        status = rowlock_list_collections(errand.client, errand_list_item, &errand);
    } else if (option_value(invocation, "folders", NULL)) {
        errand_begin_list(&errand, "FOLDER", add_string);
        status = rowlock_list_folders(errand.client, errand.collection, errand_list_item, &errand);
    } else {
        status = list_documents(&errand);
    }
    return errand_end_list(&errand, status);
}

static void print_metadata(const rowlock_value *document)
{
    static const struct {
        const char *label, *member;
        void (*add_cell)(struct table *, const rowlock_value *, const char *);
    } lines[] = {{"Title", "title", add_text_cell},        {"Folder", "folder", add_text_cell},
                 {"Type", "type", add_text_cell},          {"Version", "v", add_number_cell},
                 {"Bytes", "size", add_number_cell},       {"Rows", "rows", add_number_cell},
                 {"Mode", "mode", add_text_cell},          {"Owner", "owner", add_text_cell},
                 {"Created", "created", add_time_cell},    {"Changed", "changed", add_time_cell},
                 {"Last editor", "editor", add_text_cell}, {"Deleted", "trashed", add_time_cell},
                 {"Your role", "role", add_text_cell}};
    struct table table = {.columns = 2};
    table_add(&table, "Document");
    add_name_cell(&table, document);
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        table_add(&table, "%s", lines[i].label);
        lines[i].add_cell(&table, document, lines[i].member);
    }
    table_print(&table);
}

static enum exit_status describe(const struct invocation *invocation)
{
    struct errand errand = errand_begin(invocation);
    rowlock_status status =
        rowlock_get_metadata(errand.client, errand.collection, errand.id, &errand.answer);
    return errand_end(&errand, status, print_metadata);
}

const struct command doc_ls_command = {
    .name = "doc ls",
    .operand = "[COLLECTION]",
    .summary = "List a collection's documents, or the collections",
    .examples = "rowlock doc ls\nrowlock doc ls notes --sort changed --limit 20\n"
                "rowlock doc ls notes --trash\nrowlock doc ls --shared",
    .options = {{"folder", "PATH", "only that folder; '' is the top"},
                {"prefix", "TEXT", "only titles that start so"},
                {"sort", "title|changed", "changed puts the newest first (title)"},
                {"trash", NULL, "the deleted documents instead"},
                {"folders", NULL, "the folders instead"},
                {"shared", NULL, "the documents that others have made you a member of"},
                {"limit", "N", "at most so many"},
                READ_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = list,
};

const struct command doc_info_command = {
    .name = "doc info",
    .operand = "COLLECTION/ID",
    .summary = "Show a document's title, owner, size and times",
    .examples = "rowlock doc info notes/todo",
    .options = {READ_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = describe,
};

/* Titles, folders, copies and the trash. */
#include "cli/documents/errand.h"

static enum exit_status file_under(const struct invocation *invocation, const char *title,
                                   const char *folder)
{
    struct errand errand = errand_begin(invocation);
    rowlock_status status = rowlock_set_metadata(errand.client, errand.collection, errand.id, title,
                                                 folder, NULL, &errand.conditions, &errand.answer);
    return errand_end(&errand, status, NULL);
}

static enum exit_status retitle(const struct invocation *invocation)
{
    return file_under(invocation, operand_at(invocation, 1), NULL);
}

static enum exit_status move(const struct invocation *invocation)
{
    return file_under(invocation, NULL, operand_at(invocation, 1));
}

static enum exit_status copy(const struct invocation *invocation)
{
    struct errand errand = errand_begin(invocation);
    const char *target = operand_at(invocation, 1);
    struct document_name to = target ? document_name_parse(target) : (struct document_name){0};
    rowlock_status status =
        rowlock_copy(errand.client, errand.collection, errand.id, to.collection, to.id,
                     &errand.attributes, &errand.conditions, &errand.answer);
    free((void *)to.collection);
    return errand_end(&errand, status, print_document_name);
}

static enum exit_status discard(const struct invocation *invocation)
{
    struct errand errand = errand_begin_edit(invocation);
    rowlock_status status = rowlock_delete(errand.client, errand.collection, errand.id,
                                           &errand.conditions, &errand.answer);
    return errand_end(&errand, status, NULL);
}

static enum exit_status undelete(const struct invocation *invocation)
{
    struct errand errand = errand_begin(invocation);
    rowlock_status status = rowlock_undelete(errand.client, errand.collection, errand.id,
                                             &errand.conditions, &errand.answer);
    return errand_end(&errand, status, print_version);
}

static enum exit_status purge(const struct invocation *invocation)
{
    if (!option_value(invocation, "yes", NULL))
        quit(EXIT_USAGE, "a purge cannot be undone, so it needs --yes; 'rowlock doc rm' can be");
    struct errand errand = errand_begin(invocation);
    rowlock_status status = rowlock_purge(errand.client, errand.collection, errand.id,
                                          &errand.conditions, &errand.answer);
    return errand_end(&errand, status, NULL);
}

const struct command doc_rename_command = {
    .name = "doc rename",
    .operand = "COLLECTION/ID TITLE",
    .summary = "Give a document another title",
    .details = "Its id stays, and so do the links to it.",
    .examples = "rowlock doc rename notes/todo 'This week'",
    .options = {EDIT_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = retitle,
};

const struct command doc_move_command = {
    .name = "doc move",
    .operand = "COLLECTION/ID FOLDER",
    .summary = "Put a document in another folder",
    .details = "'' is the top. To reach another collection, copy the document and delete it.",
    .examples = "rowlock doc move notes/todo plans/2027",
    .options = {EDIT_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = move,
};

const struct command doc_copy_command = {
    .name = "doc copy",
    .operand = "COLLECTION/ID [COLLECTION[/ID]]",
    .summary = "Copy a document, and print the copy's name",
    .details = "Without an id, the copy gets a new one. It has no history, members or links.",
    .examples = "rowlock doc copy notes/todo --title 'Next week'\n"
                "rowlock doc copy notes/todo archive/todo-2027",
    .options = {PLACE_OPTIONS, WRITE_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = copy,
};

const struct command doc_rm_command = {
    .name = "doc rm",
    .operand = "COLLECTION/ID",
    .summary = "Put a document in the trash",
    .examples = "rowlock doc rm notes/todo",
    .options = {EDIT_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = discard,
};

const struct command doc_undelete_command = {
    .name = "doc undelete",
    .operand = "COLLECTION/ID",
    .summary = "Take a document out of the trash",
    .examples = "rowlock doc undelete notes/todo",
    .options = {WRITE_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = undelete,
};

const struct command doc_purge_command = {
    .name = "doc purge",
    .operand = "COLLECTION/ID",
    .summary = "Remove a document and all its history for good",
    .examples = "rowlock doc purge notes/todo --yes",
    .options = {{"yes", NULL, "confirm it"}, WRITE_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = purge,
};

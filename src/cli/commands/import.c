#include "cli/import/intake.h"
#include "cli/import/plan.h"
#include "cli/import/upload.h"
#include "cli/progress.h"

/* `upload` is NULL in a dry run. */
static void import_documents(struct catalog *catalog, struct upload *upload,
                             struct import_report *report)
{
    struct arena scratch;
    uint64_t done_bytes = 0;
    arena_init(&scratch);
    for (struct exported_document *document = catalog->documents; document;
         document = document->hh.next) {
        struct edit_places edits = plan_document(catalog, document, &scratch, report);
        report->documents += edits.count > 0;
        report->edits_written += upload ? 0 : edits.count;
        done_bytes += edits.items == &document->snapshot ? 0 : document->snapshot.size;
        for (uint64_t i = 0, previous_ms = 0; i < edits.count; i++) {
            struct mongo_edit edit = catalog_load(catalog, &scratch, &edits.items[i]);
            report->edits_with_author += edit.author.user.size > 0;
            if (upload)
                upload_add(upload, document, &edit, previous_ms);
            previous_ms = edit.time_ms;
            arena_clear(&scratch);
            progress_show(upload ? "Importing" : "Checking", done_bytes += edits.items[i].size,
                          catalog->size_bytes);
        }
    }
    arena_free(&scratch);
}

static enum exit_status run(const struct invocation *invocation)
{
    struct import_report report = {.is_dry_run = option_value(invocation, "dry-run", NULL)};
    struct upload storage, *upload = report.is_dry_run ? NULL : &storage;
    struct catalog catalog;
    if (upload)
        upload_open(upload, invocation, &report);
    catalog_open(&catalog);
    intake_read(invocation, &catalog, &report);
    import_documents(&catalog, upload, &report);
    if (upload)
        upload_close(upload);
    progress_end();
    enum exit_status status = report_print(&report, wants_json(invocation));
    report_free(&report);
    catalog_close(&catalog);
    return status;
}

const struct command import_sharedb_command = {
    .name = "import sharedb",
    .operand = "PATH...",
    .summary = "Bring in ShareDB's documents and history from mongoexport's files",
    .details =
        "Each PATH is a file or a directory of them. A collection NAME is read from NAME.json and\n"
        "o_NAME.json. Documents that were written otherwise are left alone, and a second run\n"
        "carries on from the first. The exit status is 6 if anything was left out.",
    .examples = "rowlock import sharedb --dry-run export/\n"
                "rowlock import sharedb --author-field user.id notes.json.gz o_notes.json.gz",
    .options = {{"dry-run", NULL, "check the files, without a cluster"},
                {"author-field", "PATH",
                 "where an op's metadata names its author (userId, user, author or uid)"},
                {"timeout", "TIME", "how long to wait for a cluster that stops answering (60s)"}},
    .connects = true,
    .prints_json = true,
    .run = run,
};

#include "cli/import/intake.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"
#include "cli/import/export_file.h"
#include "cli/progress.h"

#define OPS_PREFIX "o_"

struct source_file {
    const char *path;
    struct bytes collection;
    uint64_t size_bytes;
    bool may_be_anything; /* it only happens to lie in a directory */
    uint64_t snapshots, ops, lost_authors, others, first_other_line;
};

struct intake {
    struct export_reader reader;
    struct catalog *catalog;
    struct import_report *report;
    const char *author_field;
    struct arena names, scratch;
    VECTOR(struct source_file) files;
    struct source_file *file; /* being read */
    uint64_t done_bytes, total_bytes, authors;
};

static bool drop_extension(struct bytes *name, const char *extension)
{
    size_t size = strlen(extension);
    bool found =
        name->size > size && strncasecmp(name->data + name->size - size, extension, size) == 0;
    name->size -= found ? size : 0;
    return found;
}

static void add_file(struct intake *intake, const char *path, uint64_t size_bytes, bool was_named)
{
    struct bytes name = bytes_of(basename(path));
    drop_extension(&name, ".gz");
    bool is_json = drop_extension(&name, ".json") || drop_extension(&name, ".jsonl") ||
                   drop_extension(&name, ".ndjson");
    if (!is_json)
        drop_extension(&name, ".txt");
    if (bytes_start_with(name, BYTES(OPS_PREFIX)))
        name = bytes_from(name, strlen(OPS_PREFIX));
    struct buffer collection = {0};
    if (text_from_utf8(&collection, name) < name.size)
        quit(EXIT_USAGE, "the name of %s is not UTF-8", path);
    VECTOR_PUSH(
        intake->files,
        (struct source_file){
            .path = arena_clone(&intake->names, (struct bytes){path, strlen(path) + 1}).data,
            .collection = buffer_move(&collection, &intake->names),
            .size_bytes = size_bytes,
            .may_be_anything = !was_named && !is_json});
    intake->total_bytes += size_bytes;
}

static void add_path(struct intake *intake, const char *path, bool was_named);

static void add_directory(struct intake *intake, const char *path)
{
    struct dirent **items;
    int count = scandir(path, &items, NULL, alphasort);
    if (count < 0)
        quit(EXIT_USAGE, "cannot list %s: %s", path, strerror(errno));
    for (int i = 0; i < count; i++) {
        if (items[i]->d_name[0] != '.')
            add_path(intake, PATH(path, items[i]->d_name), false);
        free(items[i]);
    }
    free(items);
}

static void add_path(struct intake *intake, const char *path, bool was_named)
{
    struct stat about;
    if (stat(path, &about))
        quit(EXIT_USAGE, "cannot read %s: %s", path, strerror(errno));
    if (S_ISREG(about.st_mode))
        add_file(intake, path, (uint64_t)about.st_size, was_named);
    else if (!was_named)
        report_add(intake->report, FINDING_IGNORED, NO_BYTES, path, "it is not a file");
    else if (S_ISDIR(about.st_mode))
        add_directory(intake, path);
    else
        quit(EXIT_USAGE, "%s is neither a file nor a directory", path);
}

static void take_record(struct export_reader *reader, const value *record)
{
    struct intake *intake = CONTAINER_OF(reader, struct intake, reader);
    struct source_file *file = intake->file;
    struct mongo_edit edit;
    if (mongo_edit_read(&intake->scratch, record, intake->author_field, &edit)) {
        catalog_add(intake->catalog, file->collection, &edit);
        ++*(edit.is_snapshot ? &file->snapshots : &file->ops);
        file->lost_authors += edit.lost_author;
        intake->authors += edit.author.user.size > 0;
    } else if (!file->others++) {
        file->first_other_line = reader->line;
    }
    arena_clear(&intake->scratch);
    progress_show("Reading", intake->done_bytes + reader->read_bytes, intake->total_bytes);
}

static void read_file(struct intake *intake, struct source_file *file)
{
    struct error error;
    int descriptor = open(file->path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        quit(EXIT_USAGE, "cannot read %s: %s", file->path, strerror(errno));
    intake->file = file;
    bool is_whole = export_file_read(&intake->reader, descriptor, &error);
    if (!is_whole && !(file->may_be_anything && error.code == ERR_WRONG_TYPE))
        quit(EXIT_REFUSED, "%s %s", file->path, error.message);
    intake->done_bytes += file->size_bytes;

    if (!file->snapshots && !file->ops)
        report_add(intake->report, FINDING_IGNORED, NO_BYTES, file->path, "%s",
                   !is_whole      ? "it is not JSON"
                   : file->others ? "it holds no snapshots or ops of ShareDB's"
                                  : "it is empty");
    else if (file->others)
        report_add(intake->report, FINDING_SKIPPED, NO_BYTES, file->path,
                   "records that are neither snapshots nor ops: %" PRIu64
                   ", the first on line %" PRIu64,
                   file->others, file->first_other_line);
    if (file->lost_authors)
        report_add(intake->report, FINDING_PARTIAL, NO_BYTES, file->path,
                   "ops whose author cannot be a user's name, and is left out: %" PRIu64
                   "; see --author-field",
                   file->lost_authors);
}

static bool has_snapshots(const struct intake *intake, struct bytes collection)
{
    VECTOR_EACH (file, intake->files)
        if (bytes_equal(file->collection, collection) && file->snapshots)
            return true;
    return false;
}

static void check_whole(const struct intake *intake)
{
    VECTOR_EACH (file, intake->files)
        if (file->ops && !has_snapshots(intake, file->collection))
            quit(EXIT_REFUSED,
                 "%s holds ops, but no file holds snapshots of '%.*s'; each collection needs two "
                 "files, named as NAME.json and " OPS_PREFIX "NAME.json",
                 file->path, BYTES_ARGS(file->collection));
    if (!intake->catalog->documents)
        quit(EXIT_REFUSED, "found no snapshots or ops of ShareDB's; name the files that "
                           "mongoexport wrote, or the directory that they are in");
    if (intake->author_field && !intake->authors)
        quit(EXIT_USAGE, "no op has a name at '%s' in its metadata, m", intake->author_field);
}

void intake_read(const struct invocation *invocation, struct catalog *catalog,
                 struct import_report *report)
{
    struct intake intake = {.reader.on_record = take_record,
                            .catalog = catalog,
                            .report = report,
                            .author_field = option_value(invocation, "author-field", NULL)};
    arena_init(&intake.names);
    arena_init(&intake.scratch);
    VECTOR_EACH (path, invocation->operands)
        add_path(&intake, *path, true);
    VECTOR_EACH (file, intake.files)
        read_file(&intake, file);
    check_whole(&intake);
    catalog_sort(catalog);
    VECTOR_FREE(intake.files);
    arena_free(&intake.names);
    arena_free(&intake.scratch);
}

/* A file for `import sharedb`: it is refused with a reason, or read. Compressing it changes
 * nothing. The edits that are chosen for a document have consecutive versions up to its snapshot's,
 * and apply. */
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "base/pack.h"
#include "cli/import/export_file.h"
#include "cli/import/plan.h"
#include "cli/import/rehearsal.h"
#include "fuzz/fuzz.h"

struct reading {
    struct export_reader reader;
    struct arena *arena;
    struct catalog *catalog; /* or NULL */
    struct buffer records;
};

static void take_record(struct export_reader *reader, const value *record)
{
    struct reading *reading = CONTAINER_OF(reader, struct reading, reader);
    struct mongo_edit edit;
    ASSERT(value_is(record, MSGPACK_OBJECT_MAP));
    pack_value(&reading->records, record);
    if (!reading->catalog || !mongo_edit_read(reading->arena, record, NULL, &edit))
        return;
    ASSERT(edit.time_ms);
    catalog_add(reading->catalog, BYTES("notes"), &edit);
}

static bool read_as_file(struct reading *reading, struct bytes contents, bool compressed)
{
    int descriptor = memfd_create("export", 0);
    gzFile file = gzdopen(dup(descriptor), compressed ? "w1" : "wT");
    ASSERT(gzfwrite(contents.data, 1, contents.size, file) == contents.size && !gzclose(file));
    ASSERT(!lseek(descriptor, 0, SEEK_SET));
    struct error error = {0};
    bool is_whole = export_file_read(&reading->reader, descriptor, &error);
    ASSERT(is_whole || (error.code && error.message[0]));
    return is_whole;
}

static void check_plan(struct catalog *catalog, struct exported_document *document,
                       struct arena *arena)
{
    struct import_report report = {0};
    struct rehearsal rehearsal = {0};
    struct edit_places edits = plan_document(catalog, document, arena, &report);
    ASSERT(report.findings.count || edits.count == document->snapshot.version + 1);
    for (size_t i = 0; i < edits.count; i++) {
        struct error error;
        struct mongo_edit edit = catalog_load(catalog, arena, &edits.items[i]);
        ASSERT(edit.version + edits.count - i == document->snapshot.version + 1);
        ASSERT(rehearsal_apply(&rehearsal, arena, &edit.body, &error));
    }
    rehearsal_free(&rehearsal);
    report_free(&report);
}

void fuzz_one(struct arena *arena, struct bytes input)
{
    struct catalog catalog;
    catalog_open(&catalog);
    struct reading plain = {.reader.on_record = take_record, .arena = arena, .catalog = &catalog};
    struct reading compressed = {.reader.on_record = take_record};
    bool is_whole = read_as_file(&plain, input, false);
    if (!bytes_start_with(input, BYTES("\x1f\x8b"))) {
        ASSERT(read_as_file(&compressed, input, true) == is_whole);
        ASSERT(bytes_equal(buffer_bytes(&plain.records), buffer_bytes(&compressed.records)));
    }
    catalog_sort(&catalog);
    for (struct exported_document *document = catalog.documents; document;
         document = document->hh.next)
        check_plan(&catalog, document, arena);
    catalog_close(&catalog);
    buffer_free(&plain.records);
    buffer_free(&compressed.records);
}

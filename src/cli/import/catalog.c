#include "cli/import/catalog.h"

#include <errno.h>
#include <unistd.h>

#include "base/files.h"
#include "base/pack.h"
#include "cli/command.h"

/* /tmp is often held in memory. */
static const char *spool_directory(void)
{
    const char *chosen = getenv("TMPDIR");
    return chosen && chosen[0] ? chosen : "/var/tmp";
}

static void check_spool(bool succeeded)
{
    if (!succeeded)
        quit(EXIT_REFUSED, "cannot use a temporary file in %s: %s; TMPDIR names another place",
             spool_directory(), strerror(errno));
}

void catalog_open(struct catalog *catalog)
{
    struct path path = path_join(spool_directory(), "rowlock-import-XXXXXX");
    int descriptor = mkstemp(path.text);
    check_spool(descriptor >= 0 && !unlink(path.text));
    *catalog = (struct catalog){.spool = must_have(fdopen(descriptor, "w"))};
}

void catalog_close(struct catalog *catalog)
{
    struct exported_document *document = catalog->documents;
    HASH_CLEAR(hh, catalog->documents);
    for (struct exported_document *next; document; document = next) {
        next = document->hh.next;
        free(document);
    }
    VECTOR_FREE(catalog->ops);
    buffer_free(&catalog->scratch);
    check_spool(!fclose(catalog->spool));
}

static struct exported_document *find_or_add(struct catalog *catalog, struct bytes collection,
                                             struct bytes id)
{
    struct buffer *key = &catalog->scratch;
    key->size = 0;
    buffer_add(key, collection);
    buffer_add_char(key, '\0');
    buffer_add(key, id);
    struct exported_document *document;
    TABLE_FIND(catalog->documents, buffer_bytes(key), document);
    if (document)
        return document;
    document = allocate(sizeof *document + key->size);
    *document = (struct exported_document){
        .key = bytes_place(&(char *){(char *)(document + 1)}, buffer_bytes(key)),
        .number = HASH_COUNT(catalog->documents)};
    TABLE_ADD(catalog->documents, document);
    return document;
}

void catalog_add(struct catalog *catalog, struct bytes collection, const struct mongo_edit *edit)
{
    struct exported_document *document = find_or_add(catalog, collection, edit->document_id);
    struct buffer *out = &catalog->scratch;
    out->size = 0;
    pack_array(out, 5);
    pack_uint(out, edit->time_ms);
    pack_string(out, edit->author.user);
    pack_string(out, edit->author.source);
    pack_uint(out, edit->author.sequence);
    pack_value(out, &edit->body);
    check_spool(fwrite(out->data, out->size, 1, catalog->spool) == 1);

    struct edit_place place = {
        edit->version, catalog->size_bytes, (uint32_t)out->size, document->number,
        edit->id,      edit->link};
    catalog->size_bytes += out->size;
    if (!edit->is_snapshot)
        VECTOR_PUSH(catalog->ops, place);
    else if (place.version >= document->snapshot.version)
        document->snapshot = place;
}

static int compare_places(const void *one, const void *other)
{
    const struct edit_place *a = one, *b = other;
    if (a->document_number != b->document_number)
        return a->document_number < b->document_number ? -1 : 1;
    return (a->version > b->version) - (a->version < b->version);
}

void catalog_sort(struct catalog *catalog)
{
    check_spool(!fflush(catalog->spool));
    if (catalog->ops.count)
        qsort(catalog->ops.items, catalog->ops.count, sizeof *catalog->ops.items, compare_places);
    struct exported_document *document = catalog->documents;
    VECTOR_EACH (op, catalog->ops) {
        while (document->number < op->document_number)
            document = document->hh.next;
        if (!document->ops.count++)
            document->ops.items = op;
    }
}

struct mongo_edit catalog_load(struct catalog *catalog, struct arena *arena,
                               const struct edit_place *place)
{
    char *packed = arena_allocate(arena, place->size);
    check_spool(pread(fileno(catalog->spool), packed, place->size, (off_t)place->offset) ==
                place->size);
    struct fields fields = fields_unpack(arena, (struct bytes){packed, place->size});
    struct mongo_edit edit = {.version = place->version, .time_ms = fields_uint(&fields)};
    edit.author.user = fields_bytes(&fields);
    edit.author.source = fields_bytes(&fields);
    edit.author.sequence = fields_uint(&fields);
    const value *body = fields_value(&fields);
    if (fields.failed)
        quit(EXIT_REFUSED, "the temporary file in %s is damaged", spool_directory());
    edit.body = *body;
    return edit;
}

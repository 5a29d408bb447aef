#include "state/version_names.h"

#include "base/pack.h"
#include "state/keys.h"

void version_names_load(struct version_names *names, struct store *store, uint64_t document_number)
{
    if (names->loaded)
        return;
    struct arena arena;
    struct record_key key;
    struct record record;
    arena_init(&arena);
    if (store_get(store, record_key_numbered(&key, RECORD_NAMES, document_number), &arena,
                  &record)) {
        struct fields fields = fields_unpack(&arena, record.value);
        while (fields.left) {
            struct bytes name = fields_bytes(&fields), user = fields_bytes(&fields);
            uint64_t version = fields_uint(&fields);
            version_names_add(names,
                              (struct version_name){name, user, version, fields_uint(&fields)});
        }
        if (fields.failed)
            store_report_damage(record.key, "is malformed");
    }
    arena_free(&arena);
    names->loaded = true;
    names->changed = false;
}

const struct version_name *version_names_find(const struct version_names *names, struct bytes name)
{
    VECTOR_EACH (each, names->list)
        if (bytes_equal(each->name, name))
            return each;
    return NULL;
}

void version_names_add(struct version_names *names, struct version_name added)
{
    added.name = bytes_clone(added.name);
    added.user = bytes_clone(added.user);
    VECTOR_PUSH(names->list, added);
    struct version_name *place = &VECTOR_LAST(names->list);
    for (; place > names->list.items && place[-1].version > added.version; place--)
        *place = place[-1];
    *place = added;
    names->changed = true;
}

void version_names_remove(struct version_names *names, const struct version_name *removed)
{
    size_t place = (size_t)(removed - names->list.items);
    bytes_free(removed->name);
    bytes_free(removed->user);
    VECTOR_REMOVE(names->list, place, 1);
    names->changed = true;
}

void version_names_freeze(struct version_names *names, uint64_t document_number,
                          struct batch *batch)
{
    if (!names->changed)
        return;
    names->changed = false;
    struct record_key storage;
    struct bytes key = record_key_numbered(&storage, RECORD_NAMES, document_number);
    if (!names->list.count) {
        batch_delete(batch, key);
        return;
    }
    struct buffer *out = batch_begin_put(batch, key);
    pack_array(out, 4 * names->list.count);
    VECTOR_EACH (each, names->list) {
        pack_string(out, each->name);
        pack_string(out, each->user);
        pack_uint(out, each->version);
        pack_uint(out, each->time_ms);
    }
    batch_end_put(batch, key);
}

void version_names_free(struct version_names *names)
{
    while (names->list.count)
        version_names_remove(names, &VECTOR_LAST(names->list));
    VECTOR_FREE(names->list);
}

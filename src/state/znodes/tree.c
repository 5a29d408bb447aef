#include "state/znodes/tree.h"

#include "base/pack.h"

#define PAGE_RECORDS 256

/* Every ZooKeeper has these, and Curator reads the first. They are not stored. */
static const char *const system_names[] = {"config", "quota"};

struct bytes tree_key(struct record_key *key, enum tree_record record, struct bytes path)
{
    record_key_named(key, RECORD_ZNODE, (struct bytes){&(char){(char)record}, 1});
    if (record != TREE_ZNODE || path.size <= ROOT_PATH.size)
        return record_key_add(key, path);
    struct bytes whole = record_key_add(key, path);
    key->data[key->size - znode_path_name(path).size - 1] = '\0';
    return whole;
}

struct bytes tree_session_key(struct record_key *key, enum tree_record record, uint64_t session_id,
                              struct bytes path)
{
    tree_key(key, record, NO_BYTES);
    record_key_add_number(key, session_id);
    return record_key_add(key, path);
}

#define NUMBERS_OF(znode)                                                                         \
    {                                                                                             \
        &(znode)->created_zxid, &(znode)->changed_zxid, &(znode)->children_zxid,                  \
            &(znode)->created_ms, &(znode)->changed_ms, &(znode)->version, &(znode)->acl_version, \
            &(znode)->creations, &(znode)->child_count, &(znode)->listing_bytes,                  \
            &(znode)->data_bytes, &(znode)->session_id, &(znode)->owner, &(znode)->sweep_ms       \
    }

void znode_pack(struct buffer *out, const struct znode *znode)
{
    const uint64_t *numbers[] = NUMBERS_OF(znode);
    pack_array(out, COUNT_OF(numbers) + 2);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        pack_uint(out, *numbers[i]);
    pack_bool(out, znode->has_null_data);
    pack_bool(out, znode->is_container);
}

struct znode znode_read(struct fields *fields)
{
    struct znode znode;
    uint64_t *numbers[] = NUMBERS_OF(&znode);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i] = fields_uint(fields);
    znode.has_null_data = fields_bool(fields);
    znode.is_container = fields_bool(fields);
    return znode;
}

void tree_totals_pack(struct buffer *out, const struct tree_totals *totals)
{
    pack_array(out, 4);
    pack_uint(out, totals->zxid);
    pack_uint(out, totals->znodes);
    pack_uint(out, totals->ephemerals);
    pack_uint(out, totals->data_bytes);
}

struct tree_totals tree_totals(struct state *state)
{
    struct record_key key;
    struct fields fields;
    struct tree_totals totals = {0};
    if (!ledger_get(state->ledger, tree_key(&key, TREE_TOTALS, NO_BYTES), &fields))
        return totals;
    totals.zxid = fields_uint(&fields);
    totals.znodes = fields_uint(&fields);
    totals.ephemerals = fields_uint(&fields);
    totals.data_bytes = fields_uint(&fields);
    return totals;
}

static bool find_system(struct bytes path, struct znode *out)
{
    if (bytes_equal(path, SYSTEM_PATH)) {
        out->child_count = COUNT_OF(system_names);
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(system_names); i++)
        if (bytes_equal(bytes_from(path, SYSTEM_PATH.size + 1), bytes_of(system_names[i])))
            return true;
    return false;
}

bool tree_find(struct state *state, struct bytes path, struct znode *out)
{
    struct record_key storage;
    struct fields fields;
    *out = (struct znode){0};
    if (!znode_path_is_valid(path))
        return false;
    if (znode_path_is_system(path))
        return find_system(path, out);
    struct bytes key = tree_key(&storage, TREE_ZNODE, path);
    if (!ledger_get(state->ledger, key, &fields)) {
        out->child_count = bytes_equal(path, ROOT_PATH);
        return out->child_count;
    }
    *out = znode_read(&fields);
    if (fields.failed)
        store_report_damage(key, "is malformed");
    return true;
}

struct bytes tree_data(struct state *state, struct bytes path, const struct znode *znode)
{
    struct record_key storage;
    struct fields fields;
    if (!znode->data_bytes)
        return NO_BYTES;
    struct bytes key = tree_key(&storage, TREE_DATA, path);
    if (!ledger_get(state->ledger, key, &fields))
        store_report_damage(key, "is missing");
    return fields_bytes(&fields);
}

/* In pages, since a record that is unpacked takes some forty times the room of its name. */
static void list_names(struct state *state, struct arena *arena, struct bytes prefix,
                       struct bytes *names, size_t count)
{
    struct arena records;
    struct record_key from = {0};
    arena_init(&records);
    for (size_t done = 0; done < count; arena_clear(&records)) {
        size_t wanted = MIN(count - done, PAGE_RECORDS);
        struct ledger_page page = ledger_list(state->ledger, &records, prefix,
                                              record_key_add(&from, NO_BYTES), wanted + 1);
        if (page.count < MIN(count - done, wanted + 1))
            store_report_damage(prefix, "is missing");
        for (size_t i = 0; i < wanted; i++)
            names[done++] = arena_clone(arena, bytes_from(page.items[i].key, prefix.size));
        from.size = 0;
        record_key_add(&from, page.items[page.count - 1].key);
    }
    arena_free(&records);
}

struct bytes *tree_children(struct state *state, struct arena *arena, struct bytes path,
                            const struct znode *znode)
{
    size_t count = znode->child_count;
    struct bytes *names = arena_allocate(arena, count * sizeof *names);
    bool is_root = bytes_equal(path, ROOT_PATH);
    if (is_root)
        names[--count] = znode_path_name(SYSTEM_PATH);
    if (!count)
        return names;
    if (znode_path_is_system(path)) {
        for (size_t i = 0; i < COUNT_OF(system_names); i++)
            names[i] = bytes_of(system_names[i]);
        return names;
    }
    struct record_key storage;
    tree_key(&storage, TREE_ZNODE, NO_BYTES);
    record_key_add(&storage, is_root ? NO_BYTES : path);
    struct bytes prefix = record_key_add(&storage, BYTES("\0"));
    list_names(state, arena, prefix, names, count);
    return names;
}

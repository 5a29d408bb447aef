#include "cli/import/records.h"

#include "base/seal.h"
#include "cli/import/extended_json.h"
#include "state/keys.h"

static value object_with_room(struct arena *arena, size_t count)
{
    return (value){MSGPACK_OBJECT_MAP,
                   .via.map.ptr = arena_allocate(arena, count * sizeof(msgpack_object_kv))};
}

/* The driver stores what is undefined as null, so null means absent. */
static void add_member(value *object, const char *name, const value *member)
{
    if (!value_is_null(member))
        object->via.map.ptr[object->via.map.size++] =
            (msgpack_object_kv){value_of_string(bytes_of(name)), *member};
}

/* Names of users and documents are sometimes numbers. */
static struct bytes name_of(struct arena *arena, const value *name)
{
    if (!value_is_count(name))
        return value_bytes(name);
    struct buffer digits = {0};
    json_uint(&(struct json){.out = &digits}, name->via.u64);
    return buffer_move(&digits, arena);
}

static uint32_t hash_of_id(const value *id)
{
    return value_bytes(id).size ? (uint32_t)checksum(value_bytes(id), 0) | 1 : 0;
}

/* The same in every run, since a later one knows an edit by it. */
static uint64_t time_of(const value *time, const value *op_id)
{
    uint64_t time_ms = extended_json_time_ms(time);
    return time_ms ? time_ms : MAX(extended_json_id_time_ms(op_id), 1);
}

static const value *find_author(struct arena *arena, const value *metadata, const char *field)
{
    static const char *const usual[] = {"userId", "user", "author", "uid"};
    if (field) {
        char *path = (char *)arena_clone(arena, (struct bytes){field, strlen(field) + 1}).data;
        for (const char *key; (key = strsep(&path, "."));)
            metadata = value_get(metadata, key);
        return metadata;
    }
    const value *author = NULL;
    for (size_t i = 0; i < COUNT_OF(usual) && value_is_null(author); i++)
        author = value_get(metadata, usual[i]);
    return author;
}

static void read_author(struct arena *arena, const value *op, const char *field,
                        struct mongo_edit *out)
{
    struct error error;
    const value *user = find_author(arena, value_get(op, "m"), field);
    const value *source = value_get(op, "src"), *sequence = value_get(op, "seq");
    struct bytes name = name_of(arena, user);
    if (name.size && name_check(name, "", USER_MAX_BYTES, &error))
        out->author.user = name;
    else
        out->lost_author = name.size || !(value_is_null(user) || user->type == MSGPACK_OBJECT_STR);
    if (value_is_count(sequence) && name_check(value_bytes(source), "", SOURCE_MAX_BYTES, &error)) {
        out->author.source = value_bytes(source);
        out->author.sequence = sequence->via.u64;
    }
}

static bool read_op(struct arena *arena, const value *op, const char *author_field,
                    struct mongo_edit *out)
{
    const value *version = value_get(op, "v"), *id = value_get(op, "_id");
    *out = (struct mongo_edit){.document_id = name_of(arena, value_get(op, "d")),
                               .id = hash_of_id(id),
                               .link = hash_of_id(value_get(op, "o")),
                               .time_ms = time_of(value_get(value_get(op, "m"), "ts"), id),
                               .body = object_with_room(arena, 3)};
    add_member(&out->body, "op", value_get(op, "op"));
    add_member(&out->body, "create", value_get(op, "create"));
    add_member(&out->body, "del", value_get(op, "del"));
    if (!value_is_count(version) || !value_get(op, "d") ||
        !(out->body.via.map.size || value_get(op, "src")))
        return false;
    out->version = version->via.u64;
    read_author(arena, op, author_field, out);
    return true;
}

static bool is_bookkeeping(struct bytes key)
{
    static const char *const names[] = {"_id", "_v", "_type", "_m", "_o"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (bytes_equal(key, bytes_of(names[i])))
            return true;
    return false;
}

/* An object is spread into the record, and anything else is kept under `_data`. */
static value data_of(struct arena *arena, const value *snapshot)
{
    const value *wrapped = value_get(snapshot, "_data");
    if (wrapped)
        return *wrapped;
    value data = object_with_room(arena, snapshot->via.map.size);
    for (size_t i = 0; i < snapshot->via.map.size; i++)
        if (!is_bookkeeping(value_bytes(&snapshot->via.map.ptr[i].key)))
            data.via.map.ptr[data.via.map.size++] = snapshot->via.map.ptr[i];
    return data;
}

static bool read_snapshot(struct arena *arena, const value *snapshot, struct mongo_edit *out)
{
    const value *version = value_get(snapshot, "_v"), *type = value_get(snapshot, "_type"),
                *link = value_get(snapshot, "_o");
    if (!value_is_count(version) || !version->via.u64 || !type)
        return false;
    *out =
        (struct mongo_edit){.is_snapshot = true,
                            .document_id = name_of(arena, value_get(snapshot, "_id")),
                            .version = version->via.u64 - 1,
                            .link = hash_of_id(link),
                            .time_ms = time_of(value_get(value_get(snapshot, "_m"), "mtime"), link),
                            .body = object_with_room(arena, 1)};
    if (value_is_null(type)) {
        add_member(&out->body, "del", &(value){MSGPACK_OBJECT_BOOLEAN, {true}});
        return true;
    }
    value create = object_with_room(arena, 2), data = data_of(arena, snapshot);
    add_member(&create, "type", type);
    add_member(&create, "data", &data);
    add_member(&out->body, "create", &create);
    return true;
}

bool mongo_edit_read(struct arena *arena, const value *record, const char *author_field,
                     struct mongo_edit *out)
{
    return read_snapshot(arena, record, out) || read_op(arena, record, author_field, out);
}

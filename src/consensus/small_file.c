#include "consensus/small_file.h"

#include "base/pack.h"
#include "base/seal.h"

#define FILE_BYTES 32

void small_file_load(struct disk *disk, const char *name, uint64_t *numbers, size_t count)
{
    struct buffer file = {0};
    if (!disk->read(disk, name, 0, FILE_BYTES, &file))
        fatal("the log's file '%s' is missing", name);
    struct bytes contents = buffer_bytes(&file);
    enum seal_status status = seal_open(&contents, 0);
    if (status != SEAL_INTACT)
        fatal("the log's file '%s' %s", name, seal_problem(status));

    struct arena arena;
    arena_init(&arena);
    value array;
    struct fields fields = fields_of(value_unpack_next(&arena, &contents, &array) ? &array : NULL);
    for (size_t i = 0; i < count; i++)
        numbers[i] = fields_uint(&fields);
    if (fields.failed || fields.left)
        fatal("the log's file '%s' is malformed", name);
    arena_free(&arena);
    buffer_free(&file);
}

void small_file_store(struct disk *disk, const char *name, const uint64_t *numbers, size_t count)
{
    struct buffer file = {0};
    buffer_extend(&file, SEAL_BYTES);
    pack_array(&file, count);
    for (size_t i = 0; i < count; i++)
        pack_uint(&file, numbers[i]);
    ASSERT(file.size <= FILE_BYTES);
    while (file.size < FILE_BYTES)
        buffer_add_char(&file, 0);
    seal_close(file.data, file.size, 0);
    disk->replace(disk, name, buffer_bytes(&file));
    buffer_free(&file);
}

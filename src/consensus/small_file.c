#include "consensus/small_file.h"

#include "base/pack.h"
#include "base/seal.h"

#define FILE_BYTES 32

static const char *unseal(struct bytes contents, uint64_t *numbers, size_t count)
{
    enum seal_status status = seal_open(&contents, 0);
    if (status != SEAL_INTACT)
        return seal_problem(status);

    struct arena arena;
    arena_init(&arena);
    value array;
    struct fields fields = fields_of(value_unpack_next(&arena, &contents, &array) ? &array : NULL);
    for (size_t i = 0; i < count; i++)
        numbers[i] = fields_uint(&fields);
    arena_free(&arena);
    return fields.failed || fields.left ? "is malformed" : NULL;
}

bool small_file_read(struct disk *disk, const char *name, uint64_t *numbers, size_t count,
                     struct error *error)
{
    struct buffer file = {0};
    const char *problem = disk->read(disk, name, 0, FILE_BYTES, &file)
                              ? unseal(buffer_bytes(&file), numbers, count)
                              : "is missing";
    buffer_free(&file);
    return !problem || FAIL(error, ERR_INTERNAL, "the log's file '%s' %s", name, problem);
}

void small_file_load(struct disk *disk, const char *name, uint64_t *numbers, size_t count)
{
    struct error error;
    if (!small_file_read(disk, name, numbers, count, &error))
        fatal("%s", error.message);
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

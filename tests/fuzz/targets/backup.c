/* Backups and the dumps inside them, built from counted pieces that each follow a byte for their
 * kind. Checking and restoring agree however the file is cut up, and what has been restored gives
 * a backup that restores to the same. */
#include "store/backup.h"
#include "base/pack.h"
#include "base/seal.h"
#include "fuzz/fuzz.h"
#include "sim/memory_store.h"

#define SIZE_BYTES 4

enum piece_kind {
    RAW_BYTES,
    SEALED_PART,
    SEALED_RECORD, /* a counted key, and its value */
    RAW_STEPS,
    END_OF_PART, /* of the records and steps so far; the last if the piece is empty */
    PIECE_KINDS
};

struct builder {
    struct buffer file;
    struct batch batch;
    uint64_t chain;
};

static void add_part(struct builder *builder, struct bytes contents)
{
    size_t size = SEAL_BYTES + contents.size;
    char *start = buffer_extend(&builder->file, SIZE_BYTES + size), *part = start + SIZE_BYTES;
    bytes_put_number(start, SIZE_BYTES, size);
    bytes_place(&(char *){part + SEAL_BYTES}, contents);
    seal_close(part, size, builder->chain);
    builder->chain = bytes_get_number(part, sizeof builder->chain);
}

static void add_record(struct builder *builder, struct bytes piece)
{
    struct bytes key = take_counted(&piece);
    size_t start = builder->batch.steps.size;
    buffer_add(batch_begin_put(&builder->batch, key), piece);
    batch_end_put(&builder->batch, key);
    builder->batch.steps.data[start] = BATCH_APPEND;
}

static void end_part(struct builder *builder, bool is_last)
{
    struct buffer contents = {0};
    pack_array(&contents, 2);
    pack_bool(&contents, is_last);
    pack_binary(&contents, buffer_bytes(&builder->batch.steps));
    add_part(builder, buffer_bytes(&contents));
    buffer_free(&contents);
    builder->batch.steps.size = 0;
}

static struct bytes build(struct arena *arena, struct bytes input)
{
    struct builder builder = {0};
    while (input.size) {
        enum piece_kind kind = (enum piece_kind)take_number(&input, PIECE_KINDS);
        struct bytes piece = take_counted(&input);
        if (kind == SEALED_PART)
            add_part(&builder, piece);
        else if (kind == SEALED_RECORD)
            add_record(&builder, piece);
        else if (kind == END_OF_PART)
            end_part(&builder, !piece.size);
        else
            buffer_add(kind == RAW_BYTES ? &builder.file : &builder.batch.steps, piece);
    }
    buffer_free(&builder.batch.steps);
    return buffer_move(&builder.file, arena);
}

static bool restore(struct bytes file, size_t piece_bytes, struct store *store)
{
    struct backup_parser parser = {.store = store};
    const char *problem = NULL;
    while (file.size && !problem)
        problem = backup_parse(&parser, take_bytes(&file, piece_bytes));
    return !backup_finish(&parser) && !problem;
}

static struct bytes back_up(struct arena *arena, struct store *store)
{
    struct dump_reader reader;
    struct buffer file = {0};
    dump_reader_open(&reader, store);
    while (!reader.finished)
        ASSERT(backup_read_part(&reader, &file));
    dump_reader_close(&reader);
    return buffer_move(&file, arena);
}

void fuzz_one(struct arena *arena, struct bytes input)
{
    size_t piece_bytes = 1 + take_number(&input, 64);
    struct bytes file = build(arena, input);
    struct store *store = memory_store_open(), *copy = memory_store_open();
    bool is_whole = restore(file, SIZE_MAX, NULL);
    ASSERT(restore(file, piece_bytes, store) == is_whole);
    if (is_whole) {
        ASSERT(!restore((struct bytes){file.data, file.size - 1}, SIZE_MAX, NULL));
        ASSERT(restore(back_up(arena, store), SIZE_MAX, copy) && memory_stores_equal(store, copy));
    }
    memory_store_close(store);
    memory_store_close(copy);
}

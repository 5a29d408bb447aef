#include "consensus/vote.h"

#include "base/pack.h"
#include "base/seal.h"

#define VOTE_FILE "vote"

#define FILE_BYTES 32

struct vote vote_load(struct disk *disk)
{
    struct buffer file = {0};
    if (!disk->read(disk, VOTE_FILE, 0, FILE_BYTES, &file))
        fatal("the log's file '" VOTE_FILE "' is missing");
    struct bytes contents = buffer_bytes(&file);
    enum seal_status status = seal_open(&contents, 0);
    if (status != SEAL_INTACT)
        fatal("the log's file '" VOTE_FILE "' %s", seal_problem(status));

    struct arena arena;
    arena_init(&arena);
    value array;
    struct fields fields = fields_of(value_unpack_next(&arena, &contents, &array) ? &array : NULL);
    struct vote vote = {.term = fields_uint(&fields)};
    vote.candidate = fields_uint(&fields);
    ASSERT(!fields.failed);
    arena_free(&arena);
    buffer_free(&file);
    return vote;
}

void vote_store(struct disk *disk, struct vote vote)
{
    struct buffer file = {0};
    buffer_extend(&file, SEAL_BYTES);
    pack_array(&file, 2);
    pack_uint(&file, vote.term);
    pack_uint(&file, vote.candidate);
    while (file.size < FILE_BYTES)
        buffer_add_char(&file, 0);
    seal_close(file.data, file.size, 0);
    disk->replace(disk, VOTE_FILE, buffer_bytes(&file));
    buffer_free(&file);
}

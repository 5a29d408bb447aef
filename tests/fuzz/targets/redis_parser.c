/* The Redis port's input: it gives the same commands and the same problem in pieces of any size as
 * at once, and no command is past the limits. */
#include "front/redis/reader.h"
#include "fuzz/fuzz.h"
#include "state/redis/redis.h"

static const struct resp_limits limits = {.bytes = 300, .words = 12};

static struct bytes read_in_pieces(struct arena *arena, struct bytes input, size_t piece_bytes)
{
    struct resp_reader reader = {0};
    struct buffer heard = {0};
    const char *problem = NULL;
    for (size_t size = 0; !problem && (reader.is_whole || size < input.size);) {
        size += reader.is_whole ? 0 : MIN(piece_bytes, input.size - size);
        /* A copy, so that the sanitizer notices a look past what has come. */
        struct bytes piece = bytes_clone((struct bytes){input.data, size});
        if (reader.is_whole) {
            ASSERT(reader.size_bytes && reader.size_bytes <= MIN(size, limits.bytes) &&
                   reader.word_count <= limits.words);
            redis_request_add(&heard, resp_words(&reader, piece, arena));
            size -= take_bytes(&input, reader.size_bytes).size;
            reader = (struct resp_reader){0};
            problem = resp_scan(&reader, (struct bytes){input.data, size}, limits);
        } else {
            problem = resp_scan(&reader, piece, limits);
        }
        bytes_free(piece);
    }
    buffer_add(&heard, bytes_of(problem ? problem : ""));
    return buffer_move(&heard, arena);
}

void fuzz_one(struct arena *arena, struct bytes input)
{
    size_t piece_bytes = 1 + take_number(&input, 64);
    ASSERT(bytes_equal(read_in_pieces(arena, input, SIZE_MAX),
                       read_in_pieces(arena, input, piece_bytes)));
}

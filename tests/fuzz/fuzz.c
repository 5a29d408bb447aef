#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena;
    logging_configure("fuzz", LOG_ERROR, LOG_AS_TEXT);
    arena_init(&arena);
    fuzz_one(&arena, (struct bytes){(const char *)data, size});
    arena_free(&arena);
    return 0;
}

struct bytes take_bytes(struct bytes *input, size_t size)
{
    struct bytes taken = {input->data, MIN(size, input->size)};
    if (taken.size)
        *input = bytes_from(*input, taken.size);
    return taken;
}

size_t take_number(struct bytes *input, size_t bound)
{
    return input->size ? (uint8_t)(take_bytes(input, 1).data[0] - '0') % bound : 0;
}

struct bytes take_counted(struct bytes *input)
{
    struct bytes count = take_bytes(input, 1);
    return take_bytes(input, bytes_get_number(count.data, count.size));
}

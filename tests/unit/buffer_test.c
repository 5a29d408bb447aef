/* How a buffer grows while its contents come in pieces. */
#include "base/buffer.h"
#include "unit/property.h"

static const char piece[60 * KIB] = "a piece";

/* Returns the most that one growth had to move. */
static size_t fill(struct buffer *buffer, size_t size_bytes, size_t most_bytes)
{
    size_t moved_bytes = 0;
    while (buffer->size < size_bytes) {
        struct buffer before = *buffer;
        struct bytes next = {piece, MIN(sizeof piece, size_bytes - buffer->size)};
        buffer_add_piece(buffer, next, most_bytes);
        assert_memory_equal(buffer->data + before.size, next.data, next.size);
        moved_bytes = buffer->capacity == before.capacity ? moved_bytes : before.size;
    }
    return moved_bytes;
}

static void large_input_is_never_moved_whole(void **unused)
{
    (void)unused;
    struct buffer buffer = {0};
    assert_true(fill(&buffer, 20 * MIB, 20 * MIB) < 2 * MIB);
    const char *data = buffer.data;
    assert_ptr_equal(buffer_string(&buffer), data);
    buffer_free(&buffer);
}

static void a_claim_alone_takes_no_room(void **unused)
{
    (void)unused;
    struct buffer buffer = {0};
    fill(&buffer, 500 * KIB, 64 * MIB);
    assert_true(buffer.capacity <= 2 * buffer.size);
    buffer_free(&buffer);
}

static void more_than_expected_still_fits(void **unused)
{
    (void)unused;
    struct buffer buffer = {0};
    fill(&buffer, 5 * MIB, 2 * MIB);
    assert_int_equal(buffer.size, 5 * MIB);
    buffer_free(&buffer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(large_input_is_never_moved_whole),
        cmocka_unit_test(a_claim_alone_takes_no_room),
        cmocka_unit_test(more_than_expected_still_fits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

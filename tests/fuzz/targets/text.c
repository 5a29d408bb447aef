/* Text: takes exactly the UTF-8 that iconv takes, holds the same UTF-16 units, and can be cut
 * between any two of them. */
#include <iconv.h>

#include "base/text.h"
#include "fuzz/fuzz.h"

/* Converts the valid start of `*utf8`, and narrows it to that. */
static struct bytes utf16_of(struct arena *arena, struct bytes *utf8)
{
    static iconv_t converter;
    if (!converter)
        converter = iconv_open("UTF-16BE", "UTF-8");
    size_t left = utf8->size, room = 2 * left;
    char *in = (char *)utf8->data, *start = arena_allocate(arena, room), *out = start;
    iconv(converter, &in, &left, &out, &room);
    utf8->size -= left;
    return (struct bytes){start, (size_t)(out - start)};
}

static void check_units(struct bytes text, struct bytes utf16)
{
    struct text_counts expected = {0}, counted = text_count(text);
    while (utf16.size) {
        uint32_t unit;
        size_t size = text_decode(text, &unit);
        ASSERT(size && unit == bytes_get_number(take_bytes(&utf16, 2).data, 2));
        take_bytes(&text, size);
        expected.units++;
        expected.newlines += unit == '\n';
        expected.low_surrogates += unit_is_low_surrogate(unit);
    }
    ASSERT(!text.size && !memcmp(&expected, &counted, sizeof counted));
}

static struct bytes utf8_of(struct arena *arena, struct bytes first, struct bytes second)
{
    struct buffer out = {0};
    struct utf8_writer writer = {0};
    utf8_write(&writer, &out, first);
    utf8_write(&writer, &out, second);
    utf8_finish(&writer, &out);
    return buffer_move(&out, arena);
}

void fuzz_one(struct arena *arena, struct bytes input)
{
    size_t cut = take_number(&input, 256);
    struct bytes utf8 = input, utf16 = utf16_of(arena, &utf8);
    struct buffer converted = {0};
    ASSERT(text_from_utf8(&converted, input) == utf8.size);
    struct bytes text = buffer_move(&converted, arena);
    check_units(text, utf16);

    size_t units = utf16.size / 2;
    cut = units - cut % (units + 1);
    struct bytes head = text_prefix(text, units, cut), tail = bytes_from(text, head.size);
    check_units(head, (struct bytes){utf16.data, 2 * cut});
    ASSERT(bytes_equal(utf8_of(arena, head, tail), utf8));

    /* The wrong way round, a pair that was cut is two lone surrogates. */
    struct bytes swapped = utf8_of(arena, tail, head);
    ASSERT(utf16_of(arena, &swapped).size == utf16.size);
}

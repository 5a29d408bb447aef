/* Counting, cutting and converting text, against arrays of units and the C library's UTF-8. */
#include <locale.h>
#include <uchar.h>

#include "base/text.h"
#include "unit/property.h"

/* Enough to cross several of the blocks that text_count sums in. */
#define MOST_UNITS 700

struct sample {
    size_t length;
    uint32_t units[MOST_UNITS + 1];
    size_t offsets[MOST_UNITS + 1];
    struct bytes text;
};

static void fill_sample(struct test_case *test, struct sample *sample)
{
    static const uint32_t edges[] = {'\n',   0,      0x7f,   0x80,   0x7ff,  0x800, 0xd7ff,
                                     0xd800, 0xdbff, 0xdc00, 0xdfff, 0xe000, 0xffff};
    size_t choices = 1 + below(test, COUNT_OF(edges));
    struct buffer text = {0};
    *sample = (struct sample){.length = below(test, MOST_UNITS + 1)};
    for (size_t i = 0; i < sample->length; i++) {
        sample->units[i] = edges[below(test, choices)];
        text_add_point(&text, sample->units[i]);
        sample->offsets[i + 1] = text.size;
    }
    sample->text = buffer_move(&text, &test->arena);
}

static void add_with_libc(struct buffer *out, uint32_t point)
{
    out->size += c32rtomb(buffer_reserve(out, 8), point, &(mbstate_t){0});
}

PROPERTY(counts_and_prefixes_match_the_units, 3000)
{
    struct sample sample;
    fill_sample(test, &sample);
    struct text_counts expected = {.units = sample.length}, actual = text_count(sample.text);
    for (size_t i = 0; i < sample.length; i++) {
        expected.newlines += sample.units[i] == '\n';
        expected.low_surrogates += sample.units[i] >= 0xdc00 && sample.units[i] <= 0xdfff;
    }
    CHECK(!memcmp(&actual, &expected, sizeof actual));
    size_t cut = below(test, sample.length + 1);
    CHECK(text_prefix(sample.text, sample.length, cut).size == sample.offsets[cut]);
}

PROPERTY(utf8_is_the_same_however_the_text_is_cut, 2000)
{
    struct sample sample;
    fill_sample(test, &sample);
    struct buffer expected = {0}, actual = {0};
    for (size_t i = 0; i < sample.length; i++) {
        uint32_t point = sample.units[i];
        if (point >> 10 == 0x36 && sample.units[i + 1] >> 10 == 0x37)
            point = 0x10000 + (point & 0x3ff) * 0x400 + (sample.units[++i] & 0x3ff);
        add_with_libc(&expected, point >= 0xd800 && point <= 0xdfff ? 0xfffd : point);
    }
    struct utf8_writer writer = {0};
    for (size_t start = 0, end; start < sample.length; start = end) {
        end = start + below(test, MIN(6, sample.length - start) + 1);
        utf8_write(&writer, &actual,
                   (struct bytes){sample.text.data + sample.offsets[start],
                                  sample.offsets[end] - sample.offsets[start]});
    }
    utf8_finish(&writer, &actual);
    CHECK(bytes_equal(buffer_move(&actual, &test->arena), buffer_move(&expected, &test->arena)));
}

EXAMPLE(every_code_point_comes_back)
{
    struct buffer utf8 = {0}, text = {0}, again = {0};
    for (uint32_t point = 0; point <= 0x10ffff; point++)
        if (point < 0xd800 || point > 0xdfff)
            add_with_libc(&utf8, point);
    struct bytes original = buffer_move(&utf8, &test->arena);
    CHECK(text_from_utf8(&text, original) == original.size);
    CHECK(text_count(buffer_bytes(&text)).units == 0x10000 - 0x800 + 2 * 0x100000);
    utf8_write(&(struct utf8_writer){0}, &again, buffer_move(&text, &test->arena));
    CHECK(bytes_equal(buffer_move(&again, &test->arena), original));
}

EXAMPLE(reading_stops_before_what_is_not_utf8)
{
    static const char *const inputs[] = {
        "é\x80",         "é\xc0\x80",         "é\xc2",         "é\xc2z",
        "é\xe0\x9f\xbf", "é\xed\xa0\x80",     "é\xed\xbf\xbf", "é\xf0\x8f\xbf\xbf",
        "é\xf0\x9f\x98", "é\xf4\x90\x80\x80", "é\xff",
    };
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        struct buffer text = {0};
        CHECK(text_from_utf8(&text, bytes_of(inputs[i])) == strlen("é"));
        CHECK(bytes_equal(buffer_move(&text, &test->arena), BYTES("é")));
    }
}

int main(void)
{
    ASSERT(setlocale(LC_CTYPE, "C.UTF-8"));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_and_prefixes_match_the_units),
        cmocka_unit_test(utf8_is_the_same_however_the_text_is_cut),
        cmocka_unit_test(every_code_point_comes_back),
        cmocka_unit_test(reading_stops_before_what_is_not_utf8),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "base/text.h"

#define REPLACEMENT_CHARACTER 0xfffd

struct text_counts text_count(struct bytes text)
{
    if (!text.size)
        return (struct text_counts){0};
    const uint8_t *bytes = (const uint8_t *)text.data;
    struct text_counts counts = {.units = !byte_continues(text.data[0]),
                                 .newlines = bytes[0] == '\n'};
    /* Byte-wide sums over short blocks, without branches, are what compilers turn into vector code.
     */
    for (size_t start = 1; start < text.size; start += 240) {
        size_t end = MIN(text.size, start + 240);
        uint8_t units = 0, newlines = 0, low_surrogates = 0;
        for (size_t i = start; i < end; i++) {
            units += (bytes[i] & 0xc0) != 0x80;
            newlines += bytes[i] == '\n';
            low_surrogates += (bytes[i - 1] == 0xed) & (bytes[i] >= 0xb0);
        }
        counts.units += units;
        counts.newlines += newlines;
        counts.low_surrogates += low_surrogates;
    }
    return counts;
}

struct bytes text_prefix(struct bytes text, size_t total_units, size_t units)
{
    if (units == total_units)
        return text;
    if (text.size == total_units)
        return (struct bytes){text.data, units};
    /* A unit takes at least a byte, so this many bytes never hold too many. */
    size_t size = 0;
    while (units) {
        size_t step = units;
        units -= text_count((struct bytes){text.data + size, step}).units;
        size += step;
    }
    while (size < text.size && byte_continues(text.data[size]))
        size++;
    return (struct bytes){text.data, size};
}

size_t text_decode(struct bytes input, uint32_t *point)
{
    static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
    uint8_t lead = (uint8_t)input.data[0];
    *point = lead;
    if (lead < 0x80)
        return 1;
    size_t size = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc0 || lead > 0xf4 || size > input.size)
        return 0;
    *point &= 0x7fU >> size;
    for (size_t i = 1; i < size; i++) {
        if (!byte_continues(input.data[i]))
            return 0;
        *point = *point << 6 | (input.data[i] & 0x3f);
    }
    return *point >= lowest[size] && *point <= 0x10ffff ? size : 0;
}

void utf8_add_point(struct buffer *out, uint32_t point)
{
    static const uint8_t leads[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t size = point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
    char *place = buffer_extend(out, size);
    for (size_t i = size - 1; i > 0; i--, point >>= 6)
        place[i] = (char)(0x80 | (point & 0x3f));
    place[0] = (char)(leads[size] | point);
}

void text_add_point(struct buffer *text, uint32_t point)
{
    if (point >= 0x10000) {
        utf8_add_point(text, 0xd800 + ((point - 0x10000) >> 10));
        point = 0xdc00 + (point & 0x3ff);
    }
    utf8_add_point(text, point);
}

size_t text_from_utf8(struct buffer *text, struct bytes utf8)
{
    size_t copied = 0, at = 0;
    while (at < utf8.size) {
        if ((uint8_t)utf8.data[at] < 0x80) {
            at++;
            continue;
        }
        uint32_t point;
        size_t size = text_decode(bytes_from(utf8, at), &point);
        if (!size || unit_is_high_surrogate(point) || unit_is_low_surrogate(point))
            break;
        if (size == 4) {
            buffer_add(text, (struct bytes){utf8.data + copied, at - copied});
            text_add_point(text, point);
            copied = at + size;
        }
        at += size;
    }
    if (at > copied)
        buffer_add(text, (struct bytes){utf8.data + copied, at - copied});
    return at;
}

void utf8_finish(struct utf8_writer *writer, struct buffer *out)
{
    if (writer->high_surrogate)
        utf8_add_point(out, REPLACEMENT_CHARACTER);
    writer->high_surrogate = 0;
}

void utf8_write(struct utf8_writer *writer, struct buffer *out, struct bytes text)
{
    while (text.size) {
        const char *lead = memchr(text.data, 0xed, text.size);
        size_t size = lead ? (size_t)(lead - text.data) : text.size;
        uint32_t unit = 0;
        if (size == 0) {
            size = text_decode(text, &unit);
            ASSERT(size == 3);
        }
        if (unit_is_low_surrogate(unit)) {
            uint32_t high = writer->high_surrogate;
            utf8_add_point(out, high ? surrogates_join(high, unit) : REPLACEMENT_CHARACTER);
            writer->high_surrogate = 0;
        } else {
            utf8_finish(writer, out);
            if (unit_is_high_surrogate(unit))
                writer->high_surrogate = unit;
            else
                buffer_add(out, (struct bytes){text.data, size});
        }
        text = bytes_from(text, size);
    }
}

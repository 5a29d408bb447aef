#include "cli/printable.h"

#include <locale.h>
#include <stdio.h>
#include <unistd.h>
#include <wchar.h>

#include "base/text.h"

#define REPLACEMENT_CHARACTER 0xfffd
#define LONGEST_SEQUENCE_BYTES 4

static bool is_harmful(uint32_t point)
{
    return point < ' ' || (point >= 0x7f && point <= 0x9f) ||
           (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
}

/* Also joins a pair that is encoded as two units. */
static uint32_t take_point(struct bytes *text)
{
    uint32_t point, low;
    size_t size = text_decode(*text, &point);
    *text = bytes_from(*text, MAX(size, 1));
    if (size && unit_is_high_surrogate(point) && text->size && text_decode(*text, &low) &&
        unit_is_low_surrogate(low)) {
        *text = bytes_from(*text, size);
        return surrogates_join(point, low);
    }
    return !size || unit_is_high_surrogate(point) || unit_is_low_surrogate(point)
               ? REPLACEMENT_CHARACTER
               : point;
}

static void add_point(struct buffer *out, uint32_t point)
{
    if (point == '\n' || point == '\r' || point == '\t')
        buffer_add(out, point == '\n' ? BYTES("\\n") : point == '\r' ? BYTES("\\r") : BYTES("\\t"));
    else if (is_harmful(point))
        buffer_printf(out, "\\u%04x", point);
    else
        utf8_add_point(out, point);
}

void printable_add(struct buffer *out, struct bytes text)
{
    while (text.size)
        add_point(out, take_point(&text));
}

/* A failure shows in ferror, which main looks at. */
static bool write_out(struct bytes data)
{
    return !data.size || fwrite(data.data, data.size, 1, stdout) == 1;
}

void print_printable(struct bytes text)
{
    struct buffer safe = {0};
    printable_add(&safe, text);
    write_out(buffer_bytes(&safe));
    buffer_free(&safe);
}

size_t printable_width(const char *text)
{
    static locale_t utf8;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t previous = uselocale(utf8);
    size_t width = 0;
    for (struct bytes rest = bytes_of(text); rest.size;) {
        int columns = wcwidth((wchar_t)take_point(&rest));
        width += columns < 0 ? 1 : (size_t)columns;
    }
    uselocale(previous);
    return width;
}

/* Prints all but the last few bytes. A carriage return alone would let a line hide its start. */
static bool show(struct content_printer *printer, size_t kept_bytes)
{
    struct buffer safe = {0};
    struct bytes rest = buffer_bytes(&printer->held);
    while (rest.size > kept_bytes) {
        uint32_t point = take_point(&rest);
        if (point == '\n' || point == '\t' ||
            (point == '\r' && bytes_start_with(rest, BYTES("\n"))))
            buffer_add_char(&safe, (char)point);
        else
            add_point(&safe, point);
    }
    buffer_drop_front(&printer->held, printer->held.size - rest.size);
    bool is_written = write_out(buffer_bytes(&safe));
    buffer_free(&safe);
    return is_written;
}

bool content_print(void *printer, const char *data, size_t size)
{
    if (!isatty(STDOUT_FILENO))
        return write_out((struct bytes){data, size});
    buffer_add(&((struct content_printer *)printer)->held, (struct bytes){data, size});
    return show(printer, LONGEST_SEQUENCE_BYTES - 1);
}

void content_finish(struct content_printer *printer)
{
    show(printer, 0);
    buffer_free(&printer->held);
}

#include "front/export/markdown_span.h"

#include "front/export/export.h"
#include "front/export/markup.h"

#define EMPHASIS (MARK_BOLD | MARK_ITALIC | MARK_STRIKE)

/* `$` and `|` are for the dialects that have mathematics and tables. */
static const bool is_special[UINT8_MAX + 1] = {
    ['\\'] = true, ['`'] = true, ['*'] = true, ['_'] = true, ['['] = true,
    [']'] = true,  ['<'] = true, ['>'] = true, ['&'] = true, ['~'] = true,
    ['|'] = true,  ['#'] = true, ['$'] = true};

/* All that some parser strips from the ends of a row, or lets no emphasis touch. */
static bool is_space(uint32_t point)
{
    return point <= ' ' || point == 0x85 || point == 0xa0 || point == 0x1680 ||
           (point >= 0x2000 && point <= 0x200a) || point == 0x2028 || point == 0x2029 ||
           point == 0x202f || point == 0x205f || point == 0x3000 || point == 0xfeff;
}

static struct bytes last_character(struct bytes text)
{
    size_t start = text.size - 1;
    while (start && byte_continues(text.data[start]))
        start--;
    return bytes_from(text, start);
}

/* The size of the space that `text` starts with, or 0. */
static size_t leading_space(struct bytes text, uint32_t *point)
{
    size_t size = text.size ? text_decode(text, point) : 0;
    return size && is_space(*point) ? size : 0;
}

static void add_escaped(struct markdown_row *row, struct buffer *out, struct bytes text)
{
    char *start = buffer_reserve(out, 2 * text.size), *place = start;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        bool starts_block = !row->is_past_lead && ispunct(byte) && strchr("-+=.)", byte);
        row->is_past_lead = row->is_past_lead || !isdigit(byte);
        if (is_special[byte] || starts_block)
            *place++ = '\\';
        *place++ = (char)(byte < ' ' && byte != '\t' ? ' ' : byte);
    }
    out->size += (size_t)(place - start);
}

/* A space at a guarded end is written by its number, as which it is kept. */
static void add_guarded(struct markdown_row *row, struct buffer *out, struct bytes text,
                        bool guards_start, bool guards_end)
{
    uint32_t point;
    size_t size = guards_start ? leading_space(text, &point) : 0;
    if (size) {
        buffer_printf(out, "&#%u;", point);
        row->is_past_lead = true;
        text = bytes_from(text, size);
    }
    size = guards_end && text.size ? leading_space(last_character(text), &point) : 0;
    add_escaped(row, out, (struct bytes){text.data, text.size - size});
    if (size)
        buffer_printf(out, "&#%u;", point);
}

static void note_last(struct markdown_row *row, const struct buffer *out)
{
    row->last = out->data[out->size - 1];
}

static void write_plain(struct markdown_row *row, struct buffer *out, struct bytes text, char next)
{
    if (!text.size)
        return;
    bool starts_image = next == BEFORE_MARKUP && text.data[text.size - 1] == '!';
    text.size -= starts_image;
    add_guarded(row, out, text, !row->last, next == BEFORE_END);
    if (starts_image)
        buffer_add(out, BYTES("\\!"));
    note_last(row, out);
}

static void add_destination(struct buffer *out, struct bytes url)
{
    bool has_brackets = memchr(url.data, '(', url.size) || memchr(url.data, ')', url.size);
    buffer_add(out, has_brackets ? BYTES("](<") : BYTES("]("));
    markup_add_url(out, url);
    buffer_add(out, has_brackets ? BYTES(">)") : BYTES(")"));
}

/* A bracket in a link's code could make the row a definition of a link. */
static bool fits_backticks(const struct markdown_row *row, const struct style *style,
                           struct bytes text)
{
    uint32_t point;
    return row->last != '`' && !memchr(text.data, '`', text.size) &&
           !(style->link.size && memchr(text.data, ']', text.size)) &&
           !leading_space(text, &point) && !leading_space(last_character(text), &point);
}

static bool can_border_emphasis(char byte)
{
    return !byte || byte == ' ' || (ispunct((uint8_t)byte) && byte != '*' && byte != '~');
}

static void add_delimiters(struct buffer *out, unsigned marks, bool closes)
{
    struct bytes strike = marks & MARK_STRIKE ? BYTES("~~") : NO_BYTES;
    struct bytes stars = {"***", (marks & MARK_BOLD ? 2 : 0) + (marks & MARK_ITALIC ? 1 : 0)};
    buffer_add(out, closes ? strike : stars);
    buffer_add(out, closes ? stars : strike);
}

static void write_styled(struct markdown_row *row, struct buffer *out, const struct style *style,
                         struct bytes text, char next)
{
    bool in_backticks = style->marks & MARK_CODE && fits_backticks(row, style, text);
    unsigned delimited =
        can_border_emphasis(row->last) && can_border_emphasis(next) ? style->marks & EMPHASIS : 0;
    unsigned tagged = style->marks & ~delimited & ~(in_backticks ? MARK_CODE : 0U);
    row->is_past_lead = true;
    add_delimiters(out, delimited, false);
    markup_open_marks(out, tagged);
    if (style->link.size)
        buffer_add_char(out, '[');
    if (in_backticks)
        buffer_printf(out, "`%.*s`", BYTES_ARGS(text));
    else
        add_guarded(row, out, text, true, true);
    if (style->link.size)
        add_destination(out, style->link);
    markup_close_marks(out, tagged);
    add_delimiters(out, delimited, true);
    note_last(row, out);
}

void markdown_write_span(struct markdown_row *row, struct buffer *out, const struct style *style,
                         struct bytes text, char next)
{
    /* Bold and italic spaces look like others, and read better outside. */
    bool sheds_spaces = !style->link.size && !(style->marks & ~(unsigned)(MARK_BOLD | MARK_ITALIC));
    size_t start = 0, end = text.size;
    while (sheds_spaces && start < end && text.data[start] == ' ')
        start++;
    while (sheds_spaces && start < end && text.data[end - 1] == ' ')
        end--;
    if (start == end || (!style->marks && !style->link.size)) {
        write_plain(row, out, text, next);
        return;
    }
    write_plain(row, out, (struct bytes){text.data, start}, BEFORE_MARKUP);
    write_styled(row, out, style, (struct bytes){text.data + start, end - start},
                 (char)(end < text.size ? ' ' : next));
    write_plain(row, out, bytes_from(text, end), next);
}

void markdown_write_image(struct markdown_row *row, struct buffer *out, struct bytes link,
                          const struct image *image)
{
    struct buffer alt = {0};
    row->is_past_lead = true;
    buffer_add(out, link.size ? BYTES("[![") : BYTES("!["));
    add_escaped(row, out, export_utf8(&alt, image->alt));
    add_destination(out, image->source);
    if (link.size)
        add_destination(out, link);
    note_last(row, out);
    buffer_free(&alt);
}

#include "front/export/markup.h"

#include "front/export/export.h"
#include "net/url.h"

/* In the order of `enum mark`. */
static const char *const tags[] = {"strong", "em", "s", "u", "sub", "sup", "code"};

static const char *const entities[UINT8_MAX + 1] = {
    ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;", ['\t'] = "\t"};

void markup_add_text(struct buffer *out, struct bytes utf8)
{
    size_t start = 0;
    for (size_t at = 0; at < utf8.size; at++) {
        uint8_t byte = (uint8_t)utf8.data[at];
        if (byte >= ' ' && !entities[byte])
            continue;
        buffer_add(out, (struct bytes){utf8.data + start, at - start});
        buffer_add(out, bytes_of(entities[byte] ? entities[byte] : " "));
        start = at + 1;
    }
    if (start < utf8.size)
        buffer_add(out, bytes_from(utf8, start));
}

void markup_add_url(struct buffer *out, struct bytes url)
{
    struct buffer utf8 = {0}, encoded = {0};
    url_add_encoded(&encoded, export_utf8(&utf8, url), "/+=:.-_~?#[]@!$&'()*,;%");
    markup_add_text(out, buffer_bytes(&encoded));
    buffer_free(&utf8);
    buffer_free(&encoded);
}

void markup_open_marks(struct buffer *out, unsigned marks)
{
    for (size_t i = 0; i < COUNT_OF(tags); i++)
        if (marks >> i & 1)
            buffer_printf(out, "<%s>", tags[i]);
}

void markup_close_marks(struct buffer *out, unsigned marks)
{
    for (size_t i = COUNT_OF(tags); i-- > 0;)
        if (marks >> i & 1)
            buffer_printf(out, "</%s>", tags[i]);
}

void markup_open_code(struct buffer *out, struct bytes language)
{
    if (language.size)
        buffer_printf(out, "<pre><code class=\"language-%.*s\">", BYTES_ARGS(language));
    else
        buffer_add(out, BYTES("<pre><code>"));
}

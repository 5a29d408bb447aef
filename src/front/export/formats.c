#include "front/export/formats.h"

#include <strings.h>

#include "base/value.h"

/* A link is written again for each row that it spans. */
#define MAX_LINK_BYTES 4096
#define MAX_WORD_BYTES 32
#define MAX_HEADER_LEVEL 6
#define MAX_PIXELS 100000

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static value unpack(struct arena *scratch, struct bytes packed)
{
    value map;
    return packed.size && value_unpack_next(scratch, &packed, &map) ? map : (value){0};
}

static struct bytes string_in(const value *map, const char *key)
{
    return value_bytes(value_get(map, key));
}

static bool is_word(struct bytes text, const char *word)
{
    return bytes_equal(text, bytes_of(word));
}

static bool is_set(const value *map, const char *key)
{
    return value_is_true(value_get(map, key)) || string_in(map, key).size;
}

/* Quill has numbers for some, and strings of digits for others. 0 if it is above `highest`. */
static unsigned number_in(const value *map, const char *key, unsigned highest)
{
    const value *given = value_get(map, key);
    uint64_t number = 0;
    if (value_is_count(given))
        number = given->via.u64;
    else if (!bytes_to_number(value_bytes(given), &number))
        return 0;
    return number <= highest ? (unsigned)number : 0;
}

static bool is_made_of(struct bytes text, const char *alphabet)
{
    bool allowed[UINT8_MAX + 1] = {false};
    for (; *alphabet; alphabet++)
        allowed[(uint8_t)*alphabet] = true;
    for (size_t i = 0; i < text.size; i++)
        if (!allowed[(uint8_t)text.data[i]])
            return false;
    return text.size;
}

/* Ignores case. */
static bool take_prefix(struct bytes *text, const char *prefix)
{
    size_t size = strlen(prefix);
    bool found = text->size >= size && strncasecmp(text->data, prefix, size) == 0;
    if (found)
        *text = bytes_from(*text, size);
    return found;
}

static bool is_color(struct bytes text)
{
    if (!text.size || text.size > MAX_WORD_BYTES)
        return false;
    if (take_prefix(&text, "#"))
        return is_made_of(text, DIGITS "abcdefABCDEF");
    if (!take_prefix(&text, "rgb(") && !take_prefix(&text, "rgba("))
        return is_made_of(text, LETTERS);
    return text.size && text.data[--text.size] == ')' && is_made_of(text, DIGITS ",.% ");
}

static bool is_web_address(struct bytes url)
{
    return url.size <= MAX_LINK_BYTES &&
           (take_prefix(&url, "https://") || take_prefix(&url, "http://"));
}

static bool is_link(struct bytes url)
{
    return is_web_address(url) || (url.size <= MAX_LINK_BYTES && take_prefix(&url, "mailto:"));
}

/* Not SVG, which can hold scripts. */
static bool is_inline_image(struct bytes url)
{
    return take_prefix(&url, "data:image/") &&
           (take_prefix(&url, "png") || take_prefix(&url, "jpeg") || take_prefix(&url, "gif") ||
            take_prefix(&url, "webp")) &&
           take_prefix(&url, ";base64,") && is_made_of(url, LETTERS DIGITS "+/=");
}

static bool is_alignment(struct bytes text)
{
    return is_word(text, "center") || is_word(text, "right") || is_word(text, "justify");
}

static bool is_language(struct bytes text)
{
    return text.size && text.size <= MAX_WORD_BYTES && !is_word(text, "plain") &&
           is_made_of(text, LETTERS DIGITS "+#_-");
}

static struct bytes checked(const value *map, const char *key, bool (*is_valid)(struct bytes))
{
    return is_valid(string_in(map, key)) ? string_in(map, key) : NO_BYTES;
}

struct style style_read(struct arena *scratch, struct bytes attributes)
{
    value map = unpack(scratch, attributes);
    struct bytes script = string_in(&map, "script");
    return (struct style){
        .marks = is_set(&map, "bold") * MARK_BOLD | is_set(&map, "italic") * MARK_ITALIC |
                 is_set(&map, "strike") * MARK_STRIKE | is_set(&map, "underline") * MARK_UNDERLINE |
                 is_word(script, "sub") * MARK_SUB | is_word(script, "super") * MARK_SUPER |
                 is_set(&map, "code") * MARK_CODE,
        .link = checked(&map, "link", is_link),
        .color = checked(&map, "color", is_color),
        .background = checked(&map, "background", is_color)};
}

static enum block_kind kind_of(const value *map, unsigned header_level)
{
    static const char *const lists[] = {"ordered", "bullet", "checked", "unchecked"};
    if (is_set(map, "code-block"))
        return BLOCK_CODE;
    for (unsigned i = 0; i < COUNT_OF(lists); i++)
        if (is_word(string_in(map, "list"), lists[i]))
            return BLOCK_ORDERED + i;
    return header_level ? BLOCK_HEADER : is_set(map, "blockquote") ? BLOCK_QUOTE : BLOCK_PARAGRAPH;
}

struct block block_read(struct arena *scratch, struct bytes attributes)
{
    value map = unpack(scratch, attributes);
    unsigned header_level = number_in(&map, "header", MAX_HEADER_LEVEL);
    return (struct block){.kind = kind_of(&map, header_level),
                          .header_level = header_level,
                          .indent = number_in(&map, "indent", MAX_INDENT),
                          .align = checked(&map, "align", is_alignment),
                          .language = checked(&map, "code-block", is_language),
                          .is_right_to_left = is_word(string_in(&map, "direction"), "rtl")};
}

bool image_read(struct arena *scratch, const struct component *embed, struct image *out)
{
    value content = unpack(scratch, embed->content), map = unpack(scratch, embed->attributes);
    *out =
        (struct image){string_in(&content, "image"), string_in(&map, "alt"),
                       number_in(&map, "width", MAX_PIXELS), number_in(&map, "height", MAX_PIXELS)};
    return is_web_address(out->source) || is_inline_image(out->source);
}

#include "base/surrogates.h"

#include "base/text.h"

#define SURROGATE_LEAD 0xed
#define SURROGATE_BYTES 3

static uint32_t unit_at(const char *at, const char *end)
{
    uint32_t unit = 0;
    return at < end && text_decode((struct bytes){at, (size_t)(end - at)}, &unit) ? unit : 0;
}

size_t surrogates_merge(char *text, size_t size, bool *found_lone)
{
    const char *end = text + size, *at = size ? memchr(text, SURROGATE_LEAD, size) : NULL;
    if (!at)
        return size;
    /* Never overtakes `at`, and so never grows. */
    struct buffer merged = {text, (size_t)(at - text), size};
    while (at < end) {
        uint32_t unit = (uint8_t)*at == SURROGATE_LEAD ? unit_at(at, end) : 0;
        uint32_t next = unit_is_high_surrogate(unit) ? unit_at(at + SURROGATE_BYTES, end) : 0;
        if (unit_is_low_surrogate(next)) {
            utf8_add_point(&merged, surrogates_join(unit, next));
            at += SURROGATE_BYTES + SURROGATE_BYTES;
        } else {
            *found_lone |= unit_is_high_surrogate(unit) || unit_is_low_surrogate(unit);
            text[merged.size++] = *at++;
        }
    }
    return merged.size;
}

bool surrogates_split(struct arena *arena, struct bytes *text)
{
    struct bytes rest = *text;
    while (rest.size && (uint8_t)rest.data[0] < 0x80)
        rest = bytes_from(rest, 1);
    if (!rest.size)
        return true;

    struct buffer split = {0};
    for (rest = *text; rest.size;) {
        rest = bytes_from(rest, text_from_utf8(&split, rest));
        uint32_t lone;
        if (!rest.size || !text_decode(rest, &lone))
            break;
        text_add_point(&split, lone);
        rest = bytes_from(rest, SURROGATE_BYTES);
    }
    *text = buffer_move(&split, arena);
    return !rest.size;
}

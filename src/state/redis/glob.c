#include "state/redis/glob.h"

#define PATTERN_MAX_BYTES 1024

static bool skip(struct bytes *pattern, char wanted)
{
    bool is_next = pattern->size && pattern->data[0] == wanted;
    if (is_next)
        *pattern = bytes_from(*pattern, 1);
    return is_next;
}

static uint8_t take_byte(struct bytes *pattern)
{
    if (pattern->size > 1)
        skip(pattern, '\\');
    uint8_t byte = (uint8_t)pattern->data[0];
    *pattern = bytes_from(*pattern, 1);
    return byte;
}

static void let_pass(struct glob *glob, uint8_t first, uint8_t last)
{
    for (size_t byte = MIN(first, last); byte <= MAX(first, last); byte++)
        glob->passes[byte] |= glob->end;
}

static void add_class(struct glob *glob, struct bytes *pattern)
{
    bool is_inverted = skip(pattern, '^');
    while (pattern->size && !skip(pattern, ']')) {
        uint8_t first = take_byte(pattern);
        let_pass(glob, first, pattern->size > 1 && skip(pattern, '-') ? take_byte(pattern) : first);
    }
    for (size_t byte = 0; byte <= UINT8_MAX && is_inverted; byte++)
        glob->passes[byte] ^= glob->end;
}

static void add_part(struct glob *glob, struct bytes *pattern)
{
    if (skip(pattern, '?')) {
        let_pass(glob, 0, UINT8_MAX);
    } else if (skip(pattern, '[')) {
        add_class(glob, pattern);
    } else {
        uint8_t byte = take_byte(pattern);
        let_pass(glob, byte, byte);
    }
    glob->end <<= 1;
}

bool glob_compile(struct bytes pattern, struct glob *out)
{
    *out = (struct glob){.end = 1};
    if (pattern.size > PATTERN_MAX_BYTES)
        return false;
    while (pattern.size && out->end) {
        if (skip(&pattern, '*'))
            out->stays |= out->end;
        else
            add_part(out, &pattern);
    }
    return out->end;
}

bool glob_matches(const struct glob *glob, struct bytes text)
{
    glob_places places = 1;
    for (size_t i = 0; i < text.size && places; i++)
        places = (places & glob->passes[(uint8_t)text.data[i]]) << 1 | (places & glob->stays);
    return places & glob->end;
}

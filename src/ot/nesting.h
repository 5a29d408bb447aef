/* nesting: the bytes that give a JSON document its structure, and what the chunk tree sums of them.
 *
 * No text holds these bytes, and each counts as one unit. json0/tokens.h has the grammar. */
#pragma once

#include <endian.h>

#include "base/bytes.h"

enum marker {
    NO_MARKER,
    OPEN_ARRAY = 0xf8,
    OPEN_OBJECT,
    CLOSE_ARRAY,
    CLOSE_OBJECT,
    MARK_ITEM,
    MARK_KEY_END,
    MARK_STRING,
    MARK_LITERAL
};

/* Depths count from the start of the stretch that is summed. All zeros for text. */
struct nesting {
    int32_t depth; /* at the end */
    int32_t lowest;
    uint32_t items; /* at the lowest depth */
};

static inline bool byte_is_marker(char byte)
{
    return (uint8_t)byte >= OPEN_ARRAY;
}

static inline int marker_depth_change(enum marker marker)
{
    return marker >= MARK_ITEM ? 0 : marker >= CLOSE_ARRAY ? -1 : 1;
}

#define MARKER_BLOCK_BYTES 64

/* Compilers turn this into vector code. */
static inline bool block_has_marker(const char *block)
{
    uint8_t highest = 0;
    for (size_t i = 0; i < MARKER_BLOCK_BYTES; i++)
        highest = MAX(highest, (uint8_t)block[i]);
    return byte_is_marker((char)highest);
}

/* The first marker from `at` on, or `end`. */
static inline const char *marker_find(const char *at, const char *end)
{
    for (size_t words = 1; end - at >= 8; words++) {
        uint64_t word;
        memcpy(&word, at, 8);
        word = le64toh(word);
        word &= word << 1 & word << 2 & word << 3 & word << 4 & 0x8080808080808080;
        if (word)
            return at + __builtin_ctzll(word) / 8;
        at += 8;
        /* Markers are mostly near each other, or else a long string lies between. */
        while (words == 4 && end - at >= MARKER_BLOCK_BYTES && !block_has_marker(at))
            at += MARKER_BLOCK_BYTES;
    }
    while (at < end && !byte_is_marker(*at))
        at++;
    return at;
}

/* The order matters: `next` follows what is in `sum`. */
static inline void nesting_append(struct nesting *sum, struct nesting next)
{
    int32_t lowest = sum->depth + next.lowest;
    if (lowest <= sum->lowest) {
        sum->items = next.items + (lowest == sum->lowest ? sum->items : 0);
        sum->lowest = lowest;
    }
    sum->depth += next.depth;
}

static inline void nesting_append_text(struct nesting *sum, struct bytes text)
{
    const char *end = text.data + text.size;
    for (const char *at = text.data; (at = marker_find(at, end)) < end; at++) {
        int change = marker_depth_change((uint8_t)*at);
        nesting_append(sum, (struct nesting){change, MIN(change, 0), (uint8_t)*at == MARK_ITEM});
    }
}

/* text: strings as JavaScript sees them, which is UTF-16 units with lone surrogates allowed.
 *
 * Inside Rowlock each unit is encoded on its own, in UTF-8's one to three bytes (CESU-8). Text
 * can so be cut between any two units and joined again without a special case for pairs. */
#pragma once

#include "base/buffer.h"

struct text_counts {
    size_t units;
    size_t newlines;
    size_t low_surrogates;
};

static inline bool unit_is_high_surrogate(uint32_t unit)
{
    return (unit & 0xfffffc00) == 0xd800;
}

static inline bool unit_is_low_surrogate(uint32_t unit)
{
    return (unit & 0xfffffc00) == 0xdc00;
}

static inline bool byte_continues(char byte)
{
    return (byte & 0xc0) == 0x80;
}

struct text_counts text_count(struct bytes text);

/* The first `units` units of text that has `total_units`. */
struct bytes text_prefix(struct bytes text, size_t total_units, size_t units);

/* Reads one sequence of one to four bytes, a surrogate included. Returns its size, or 0. */
size_t text_decode(struct bytes input, uint32_t *point);

/* Adds a unit, or a code point above U+FFFF as two. */
void text_add_point(struct buffer *text, uint32_t point);

/* Appends as much as is valid UTF-8, and returns that size. */
size_t text_from_utf8(struct buffer *text, struct bytes utf8);

/* Converts piece by piece; a pair may straddle two pieces. A lone surrogate becomes U+FFFD. */
struct utf8_writer {
    uint32_t high_surrogate;
};

void utf8_write(struct utf8_writer *writer, struct buffer *out, struct bytes text);
void utf8_finish(struct utf8_writer *writer, struct buffer *out);
void utf8_add_point(struct buffer *out, uint32_t point);

static inline uint32_t surrogates_join(uint32_t high, uint32_t low)
{
    return 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
}

#include "ot/diff/grain.h"

#include "base/table.h"
#include "base/text.h"

/* A longer word, such as a line of base64, counts as its characters. */
#define LONGEST_WORD 32

#define SURROGATE_BYTES 3
#define COMPARED_BLOCK_BYTES 256

/* Other characters are words by themselves, which suits scripts that have no spaces. */
static bool is_in_word(char byte)
{
    return (uint8_t)((byte | 0x20) - 'a') < 26 || (uint8_t)(byte - '0') < 10;
}

static bool splits_pair(struct bytes text, size_t at)
{
    uint32_t before, after;
    return at >= SURROGATE_BYTES && (uint8_t)text.data[at] == 0xed &&
           text_decode(bytes_from(text, at), &after) && unit_is_low_surrogate(after) &&
           text_decode(bytes_from(text, at - SURROGATE_BYTES), &before) &&
           unit_is_high_surrogate(before);
}

static bool can_cut(enum grain grain, struct bytes text, size_t at)
{
    if (!at || at == text.size)
        return true;
    if (grain == BY_ROW)
        return text.data[at - 1] == '\n';
    if (grain == BY_WORD && is_in_word(text.data[at - 1]) && is_in_word(text.data[at]))
        return false;
    return !byte_continues(text.data[at]) && !splits_pair(text, at);
}

static enum grain grain_after(enum grain grain, size_t passed_bytes)
{
    return grain == BY_WORD && passed_bytes > LONGEST_WORD ? BY_CHARACTER : grain;
}

struct area grain_trim_start(enum grain grain, struct bytes old, struct bytes new, struct area area)
{
    const char *a = old.data + area.old.start, *b = new.data + area.new.start;
    size_t shared = 0, most = MIN(range_size(area.old), range_size(area.new));
    while (shared + COMPARED_BLOCK_BYTES <= most &&
           memcmp(a + shared, b + shared, COMPARED_BLOCK_BYTES) == 0)
        shared += COMPARED_BLOCK_BYTES;
    while (shared < most && a[shared] == b[shared])
        shared++;
    size_t size = shared;
    while (size && !(can_cut(grain_after(grain, shared - size), old, area.old.start + size) &&
                     can_cut(grain_after(grain, shared - size), new, area.new.start + size)))
        size--;
    area.old.start += size;
    area.new.start += size;
    return area;
}

struct area grain_trim_end(enum grain grain, struct bytes old, struct bytes new, struct area area)
{
    const char *a = old.data + area.old.end, *b = new.data + area.new.end;
    size_t shared = 0, most = MIN(range_size(area.old), range_size(area.new));
    for (size_t next = COMPARED_BLOCK_BYTES;
         next <= most && memcmp(a - next, b - next, COMPARED_BLOCK_BYTES) == 0;
         next += COMPARED_BLOCK_BYTES)
        shared = next;
    while (shared < most && *(a - shared - 1) == *(b - shared - 1))
        shared++;
    size_t size = shared;
    while (size && !(can_cut(grain_after(grain, shared - size), old, area.old.end - size) &&
                     can_cut(grain_after(grain, shared - size), new, area.new.end - size)))
        size--;
    area.old.end -= size;
    area.new.end -= size;
    return area;
}

struct range grain_first_row(struct bytes text, struct range range)
{
    const char *newline = memchr(text.data + range.start, '\n', range_size(range));
    return (struct range){range.start, newline ? (size_t)(newline + 1 - text.data) : range.end};
}

/* A word takes the space after it, or two texts would always share their spaces. `*letters_end` is
 * as far as the word at the start of `range` is known to go. */
static size_t end_of_word(struct bytes text, struct range range, size_t *letters_end)
{
    size_t end = *letters_end = MAX(*letters_end, range.start);
    while (end < range.end && end - range.start <= LONGEST_WORD && is_in_word(text.data[end]))
        *letters_end = ++end;
    if (end == range.start || end - range.start > LONGEST_WORD)
        end = range.start + 1;
    while (end < range.end && !can_cut(BY_CHARACTER, text, end))
        end++;
    return end + (end < range.end && text.data[end] == ' ' && text.data[end - 1] != '\n');
}

bool grain_split(enum grain grain, struct bytes text, struct range range, size_t limit,
                 struct tokens *tokens)
{
    tokens->hashes.count = tokens->starts.count = 0;
    for (size_t letters_end = 0; range_size(range) && tokens->hashes.count < limit;) {
        size_t end = grain == BY_ROW ? grain_first_row(text, range).end
                                     : end_of_word(text, range, &letters_end);
        struct bytes token = {text.data + range.start, end - range.start};
        VECTOR_PUSH(tokens->hashes, checksum(token, table_seed));
        VECTOR_PUSH(tokens->starts, range.start);
        range.start = end;
    }
    VECTOR_PUSH(tokens->starts, range.start);
    return !range_size(range);
}

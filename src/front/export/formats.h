/* formats: Quill's formats and embeds, as far as they are safe to export.
 *
 * Any editor can store any value. One that fails its check here is left out. Results borrow from
 * the packed bytes. */
#pragma once

#include "ot/delta.h"

#define MAX_INDENT 8

enum mark {
    MARK_BOLD = 1,
    MARK_ITALIC = 2,
    MARK_STRIKE = 4,
    MARK_UNDERLINE = 8,
    MARK_SUB = 16,
    MARK_SUPER = 32,
    MARK_CODE = 64
};

struct style {
    unsigned marks;
    struct bytes link, color, background;
};

enum block_kind {
    BLOCK_PARAGRAPH,
    BLOCK_HEADER,
    BLOCK_QUOTE,
    BLOCK_CODE,
    BLOCK_ORDERED,
    BLOCK_BULLET,
    BLOCK_CHECKED,
    BLOCK_UNCHECKED
};

/* The formats of a row, which its newline has. */
struct block {
    enum block_kind kind;
    unsigned header_level, indent;
    struct bytes align, language;
    bool is_right_to_left;
};

static inline bool block_is_item(const struct block *block)
{
    return block->kind >= BLOCK_ORDERED;
}

struct image {
    struct bytes source, alt; /* the latter is any text */
    unsigned width, height;   /* or 0 */
};

struct style style_read(struct arena *scratch, struct bytes attributes);
struct block block_read(struct arena *scratch, struct bytes attributes);

/* False if the embed is no image, or not a safe one. */
bool image_read(struct arena *scratch, const struct component *embed, struct image *out);

/* scanner: a place in a rope of tokens, valid until the rope changes.
 *
 * Each chunk of such a rope is one run. Moving adds to `*work`, roughly in nanoseconds. */
#pragma once

#include "ot/json0/tokens.h"

struct scanner {
    const struct rope *rope;
    const struct chunk_node *node; /* NULL in an empty rope */
    const char *at, *end;          /* equal only at the rope's end */
    size_t chunk_position;
    size_t *work;
};

struct scanner scanner_at(const struct rope *rope, size_t position, size_t *work);
size_t scanner_position(const struct scanner *scanner);

static inline enum marker scanner_peek(const struct scanner *scanner)
{
    return scanner->at < scanner->end ? (uint8_t)*scanner->at : NO_MARKER;
}

/* Moves past one marker. */
void scanner_step(struct scanner *scanner);

/* Moves to the MARK_ITEM of this container that has `skipped` more before it, or else to the
 * container's closing marker. Returns how many it passed. */
size_t scanner_find_item(struct scanner *scanner, size_t skipped);

/* Moves from the start of a value to just past it. */
void scanner_pass_value(struct scanner *scanner);

/* These start at a container's opening marker. They leave `*item` at the MARK_ITEM of what they
 * find, and the scanner at its value. Otherwise both are where it would be inserted. */
bool scanner_find_element(struct scanner *scanner, size_t index, struct scanner *item);
bool scanner_find_member(struct scanner *scanner, struct bytes key, struct scanner *item);

/* Moves past `text` if that comes next. */
bool scanner_match(struct scanner *scanner, struct bytes text);

/* The tokens from `start` up to `end`, which borrow from the rope or the arena. */
struct bytes scanner_read(struct arena *arena, struct scanner start, const struct scanner *end);
struct bytes scanner_read_value(struct arena *arena, struct scanner start);

/* The same, always in the arena. */
struct bytes scanner_copy_value(struct arena *arena, struct scanner start);

/* cursor: a place in a rope of tokens, valid until the rope changes.
 *
 * Each chunk of such a rope is one run. Moving adds to `*work`, roughly in nanoseconds. */
#pragma once

#include "ot/json0/tokens.h"

struct cursor {
    const struct rope *rope;
    const struct chunk_node *node; /* NULL in an empty rope */
    const char *at, *end;          /* equal only at the rope's end */
    size_t chunk_position;
    size_t *work;
};

struct cursor cursor_at(const struct rope *rope, size_t position, size_t *work);
size_t cursor_position(const struct cursor *cursor);

static inline enum marker cursor_peek(const struct cursor *cursor)
{
    return cursor->at < cursor->end ? (uint8_t)*cursor->at : NO_MARKER;
}

/* Moves past one marker. */
void cursor_step(struct cursor *cursor);

/* Moves to the MARK_ITEM of this container that has `skipped` more before it, or else to the
 * container's closing marker. Returns how many it passed. */
size_t cursor_find_item(struct cursor *cursor, size_t skipped);

/* Moves from the start of a value to just past it. */
void cursor_pass_value(struct cursor *cursor);

/* These start at a container's opening marker. They leave `*item` at the MARK_ITEM of what they
 * find, and the cursor at its value. Otherwise both are where it would be inserted. */
bool cursor_find_element(struct cursor *cursor, size_t index, struct cursor *item);
bool cursor_find_member(struct cursor *cursor, struct bytes key, struct cursor *item);

/* Moves past `text` if that comes next. */
bool cursor_match(struct cursor *cursor, struct bytes text);

/* The tokens from `start` up to `end`, which borrow from the rope or the arena. */
struct bytes cursor_read(struct arena *arena, struct cursor start, const struct cursor *end);
struct bytes cursor_read_value(struct arena *arena, struct cursor start);

/* The same, always in the arena. */
struct bytes cursor_copy_value(struct arena *arena, struct cursor start);

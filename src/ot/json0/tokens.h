/* tokens: a JSON value as text with markers, which is how ropes and ops hold it.
 *
 *     value = OPEN_ARRAY (MARK_ITEM value)* CLOSE_ARRAY
 *           | OPEN_OBJECT (MARK_ITEM key MARK_KEY_END value)* CLOSE_OBJECT
 *           | MARK_STRING text
 *           | MARK_LITERAL a number, true, false or null as JSON
 *
 * An object's first members stay in the order in which they came, as in JavaScript. The rest are
 * sorted, so that a large object can be searched. Equal scalars are equal bytes. */
#pragma once

#include "base/text.h"
#include "ot/type.h"

#define UNSORTED_MEMBERS 64

#define NULL_TOKENS BYTES("\xffnull")

static inline void tokens_add_marker(struct buffer *out, enum marker marker)
{
    buffer_add_char(out, (char)marker);
}

static inline enum marker tokens_first(struct bytes tokens)
{
    return tokens.size ? (uint8_t)tokens.data[0] : NO_MARKER;
}

static inline bool tokens_are_scalar(struct bytes tokens)
{
    return tokens_first(tokens) >= MARK_STRING;
}

static inline struct component tokens_as_insert(struct bytes tokens)
{
    return (struct component){INSERT_TEXT, (uint32_t)text_count(tokens).units, tokens, NO_BYTES};
}

/* Opens a member. Its value comes next. */
void tokens_add_key(struct buffer *out, struct bytes key);
void tokens_add_value(struct buffer *out, const value *v);
struct bytes tokens_of_value(struct arena *arena, const value *v);

/* The value borrows from `tokens` and the arena. */
value tokens_to_value(struct arena *arena, struct bytes tokens);

/* Takes one value off the front. */
struct bytes tokens_take_value(struct bytes *tokens);

/* Takes what stands before the next marker. */
struct bytes tokens_take_text(struct bytes *tokens);

/* How many containers the deepest place is in. */
size_t tokens_depth(struct bytes tokens);

/* Null if `text` is no literal. */
value literal_value(struct bytes text);

/* As json_parse would give it. The number is finite. */
value number_to_value(double number);
bool number_from_value(const value *v, double *number);

/* A type's write_run. */
void tokens_write_run(struct content_writer *writer, struct json *json,
                      const struct component *run);
void tokens_write(struct json *json, struct bytes tokens);

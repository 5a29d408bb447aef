/* plain_text: a model of documents that hold only small ASCII letters, digits and newlines. A unit
 * is a byte. The one format is bold, and shows as a capital letter. */
#pragma once

#include "base/buffer.h"
#include "ot/rope.h"

/* Attributes, packed. */
#define BOLD         \
    BYTES("\x81\xa4" \
          "bold"     \
          "\xc3")
#define NOT_BOLD     \
    BYTES("\x81\xa4" \
          "bold"     \
          "\xc0")

/* Replaces `text` with up to `length` units of the rope. */
void plain_text_read(struct buffer *text, const struct rope *rope, size_t start, size_t length);

/* Shares no code with the nodes' apply. The op must fit. */
void plain_text_apply(struct buffer *text, struct delta op);

/* prose: what the documents hold and the writers type. All ASCII, so a byte is a position. */
#pragma once

#include "base/buffer.h"
#include "dice.h"

/* Appends exactly `size` characters in lines of 60 to 80. The last is a newline, as in Quill. */
void prose_add(struct buffer *out, size_t size, struct dice *dice);

/* Newlines are as frequent as in the text, so lines keep their length as a document grows. */
char prose_keystroke(struct dice *dice);

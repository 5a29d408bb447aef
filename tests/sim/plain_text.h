/* plain_text: documents of ASCII without formats, in which a unit is a byte. */
#pragma once

#include "base/buffer.h"
#include "ot/rope.h"

/* Replaces `text` with up to `length` units of the rope. */
void plain_text_read(struct buffer *text, const struct rope *rope, size_t start, size_t length);

/* Shares no code with the nodes' apply. The op must fit. */
void plain_text_apply(struct buffer *text, struct delta op);

/* markup: the pieces of HTML that Markdown uses too, and addresses. */
#pragma once

#include "base/buffer.h"

/* For content, and for attributes in double quotes. Control characters become spaces. */
void markup_add_text(struct buffer *out, struct bytes utf8);

/* Takes stored text. The result is safe in double quotes, and in Markdown's angle brackets. */
void markup_add_url(struct buffer *out, struct bytes url);

/* `marks` is a set of `enum mark`. */
void markup_open_marks(struct buffer *out, unsigned marks);
void markup_close_marks(struct buffer *out, unsigned marks);

/* Opens <pre><code>. `language` is a checked one, or empty. */
void markup_open_code(struct buffer *out, struct bytes language);

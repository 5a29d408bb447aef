/* markdown_span: text of one style inside a Markdown row, written so that it stays that text.
 *
 * Whether `*` means emphasis depends on both of its neighbours. Where it would not, tags are used.
 */
#pragma once

#include "base/buffer.h"
#include "front/export/formats.h"

/* All zeros at the start of a row. */
struct markdown_row {
    char last;         /* byte that was written, or 0 */
    bool is_past_lead; /* more than digits have been written, so no list can start */
};

/* What follows a span, beside the first byte of unstyled text. */
#define BEFORE_END '\0'
#define BEFORE_MARKUP '['

/* `text` is UTF-8, and not empty. */
void markdown_write_span(struct markdown_row *row, struct buffer *out, const struct style *style,
                         struct bytes text, char next);
void markdown_write_image(struct markdown_row *row, struct buffer *out, struct bytes link,
                          const struct image *image);

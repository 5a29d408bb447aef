/* rich_text: the algebra of npm's rich-text 4.1, most of which the plain text types share.
 *
 * Apply is rope_apply. Results borrow from the arguments and the arena. */
#pragma once

#include "ot/type.h"

/* As the side that ShareDB calls "left": `other` was committed first, and wins ties. */
enum tie_winner {
    OTHER_WINS,
    OP_WINS,
    OP_WINS_AS_PLAIN_TEXT /* where a delete also stays before an insert */
};

/* Makes `*op` apply after `other`. Two small ops can have a huge result, so this spends
 * `*work_left`, roughly in bytes touched, and gives up if that runs out. */
bool rich_text_transform(struct arena *arena, struct delta *op, struct delta other,
                         enum tie_winner winner, size_t *work_left);

struct delta rich_text_compose(struct arena *arena, struct delta first, struct delta second);

/* Pushes what undoes `op`, which starts at `position` of `base`. */
void rich_text_invert(struct delta_builder *inverse, struct delta op, const struct rope *base,
                      size_t position);

/* Where the text of `range` stands after `op`; if it is all deleted, where the gap is. */
struct range rich_text_follow(struct delta op, struct range range);

/* An op that turns `rope` into `content`, and leaves alone the rows and words that they share.
 * Without `formats`, only the plain text is compared, and what stays keeps its formats. */
struct delta rich_text_replace(struct arena *arena, const struct rope *rope, struct delta content,
                               bool formats);

/* The same, but where either of two rows could be said to have moved, one that is `locked` stays.
 * Those are runs of rows as a lock has them, by start. */
struct delta rich_text_replace_around(struct arena *arena, const struct rope *rope,
                                      struct delta content, bool formats,
                                      const struct range *locked, size_t locked_count);

/* Parts of `struct type`. */
bool rich_text_check(struct arena *arena, struct rope *rope, struct delta *op,
                     const struct content_limits *limits, struct error *error);
bool rich_text_apply(struct rope *rope, struct delta op, uint64_t *next_row_id,
                     struct arena *scratch);
struct delta rich_text_diff(struct arena *arena, const struct rope *rope, struct delta content);

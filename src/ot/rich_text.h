/* rich_text: the algebra of npm's rich-text 4.1. Apply is rope_apply.
 *
 * An author never sees its transformed op, but computes it again, so any difference from that
 * package is silent divergence. Results borrow from the arguments and the arena. */
#pragma once

#include "ot/rope.h"

#define RICH_TEXT_NAME "rich-text"
#define RICH_TEXT_URI "http://sharejs.org/types/rich-text/v1"

/* As the side that ShareDB calls "left": `other` was committed first, and wins ties. */
enum tie_winner {
    OTHER_WINS,
    OP_WINS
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

/* The op that turns `rope` into plain `text` and leaves their common start and end alone. */
struct delta rich_text_replace(struct arena *arena, const struct rope *rope, struct bytes text);

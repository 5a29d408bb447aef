/* lock_filter: takes out of an op the changes that other sessions' locks refuse. In strict mode,
 * all rows that the author does not hold count as locked.
 *
 * Each change is judged by its result: every locked run must keep its text and formats, still
 * start a row and still end one. A change that passes, but reaches into a run to do so, is
 * rewritten to the same effect outside the run, so that the holder's concurrent edits stay in it.
 */
#pragma once

#include "state/locks.h"

/* `op` fits the document's loaded text. Returns what may commit. If anything was refused,
 * `amendment->conflict` has a code. The results borrow from `arena`, `op` and the text. */
struct delta lock_filter(struct arena *arena, const struct document *document,
                         const struct session *author, struct delta op,
                         struct amendment *amendment);

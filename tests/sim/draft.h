/* draft: a client's copy of a document, kept by the algorithm of ShareDB's client.
 *
 * The text is that of `version`, then the op in flight, then the pending op. */
#pragma once

#include "state/edit.h"

struct draft {
    struct buffer text;
    uint64_t version;
    struct edit *in_flight, *pending; /* or NULL; only their deltas count */
    struct arena *scratch;            /* may be shared, and is cleared by each call */
};

/* Applies the user's op at once, and adds it to the pending one. */
void draft_type(struct draft *draft, struct delta op);

/* Makes the pending op the one in flight. False if there is none, or one is in flight already. */
bool draft_launch(struct draft *draft);

/* Both take the edit of the draft's version: somebody else's, or the op in flight. */
void draft_receive(struct draft *draft, const struct edit *edit);
void draft_acknowledge(struct draft *draft, const struct edit *edit);

/* Forgets both ops. The text is then void, until the caller has fetched it anew. */
void draft_roll_back(struct draft *draft);

static inline bool draft_is_clean(const struct draft *draft)
{
    return !draft->in_flight && !draft->pending;
}

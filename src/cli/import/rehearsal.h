/* rehearsal: applies a document's edits as the leader would, without a cluster. */
#pragma once

#include "ot/type.h"

/* All zeros is a document that does not exist. */
struct rehearsal {
    const struct type *type;
    struct rope rope;
    uint64_t next_row_id;
};

/* `body` has `op`, `create` or `del`. The limits of size and depth are left to the cluster. */
bool rehearsal_apply(struct rehearsal *rehearsal, struct arena *scratch, const value *body,
                     struct error *error);

bool rehearsals_equal(const struct rehearsal *a, const struct rehearsal *b, struct arena *scratch);
void rehearsal_free(struct rehearsal *rehearsal);

/* shelf_requests: what an archivist may ask about a document of any type. */
#pragma once

#include "sim/random.h"
#include "state/document.h"
#include "state/request.h"

struct archivist_habits {
    uint64_t gap_ms;    /* the mean time between two deeds */
    size_t paste_bytes; /* the most; large pastes soon lead to a checkpoint */
    unsigned locking_percent, destroying_percent; /* of its requests */
    unsigned json_percent;                        /* of the documents that it creates */
};

/* `document` has its text loaded. The request borrows from it and from `arena`, and has no author.
 */
struct request shelf_request_draw(struct arena *arena, struct random *random,
                                  const struct archivist_habits *habits,
                                  const struct document *document);

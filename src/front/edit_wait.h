/* edit_wait: has a worker read a large edit from the store, before the loop asks for it.
 *
 * All who wait for the same edit share one reading. */
#pragma once

#include "front/client.h"
#include "state/document.h"

/* All zeros at first. */
struct edit_wait {
    struct pack_reading *reading;
};

/* Whether document_edit is quick for that version, if called at once. If not, ask again in each
 * turn; one follows the end of the wait. */
bool edit_wait_is_over(struct edit_wait *wait, struct front *front, struct document *document,
                       uint64_t version);

/* Like node_edit, but false while it has to be waited for. */
bool edit_wait_get(struct edit_wait *wait, struct front *front, struct bytes document_key,
                   uint64_t version, struct edit **out);

/* Does nothing unless it waits. */
void edit_wait_cancel(struct edit_wait *wait);

/* pins: runs of rows that a diff must keep if it can, because others have locked them.
 *
 * Where a row has gone past a pin, a diff may as well say that the pin has gone past the row. But a
 * pin that was edited is not looked for among equal rows that stay: that write should be refused.
 */
#pragma once

#include "ot/diff/matching.h"

struct pins {
    const struct range *items; /* of the old text, in order and apart */
    size_t count;
};

/* `gaps` lie between the rows that stay. If they take in a pin that the new text still has, this
 * returns the places of the pins in both texts, in order. Otherwise it returns none. */
area_list pins_place(struct bytes old, struct bytes new, area_list gaps, struct pins pins);

/* text_diff: what differs between two texts, by rows and then by words.
 *
 * No change reaches into a row that stays, and a changed row keeps its newline, so row ids and
 * locks survive. Every search has a bound, past which changes grow larger instead. */
#pragma once

#include "ot/diff/pins.h"

/* Each text ends in one more newline than its document, which stands for the end of the last row.
 * Returns the changes in order, in bytes. None takes in either of those newlines. */
area_list text_diff(struct bytes old, struct bytes new, struct pins pins);

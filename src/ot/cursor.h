/* cursor: a selection in rich text, moved over ops as the npm package's transformPresence does. */
#pragma once

#include "base/json.h"
#include "ot/delta.h"

/* JavaScript's numbers, so that odd ones move as they do in a client. NaN for what is no number. */
struct cursor {
    double index, length;
};

struct cursor cursor_read(const value *presence);

/* An insert exactly at an end pushes it only if the op is by the cursor's owner. */
void cursor_move(struct cursor *cursor, struct delta op, bool is_own_op);

/* Writes the presence that the cursor was read from, with the cursor's numbers in it. */
void cursor_write(struct json *json, const value *presence, struct cursor cursor);

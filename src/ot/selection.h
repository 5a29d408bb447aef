/* selection: a cursor in rich text, moved over ops as the npm package's transformPresence does. */
#pragma once

#include "base/json.h"
#include "ot/delta.h"

/* JavaScript's numbers, so that odd ones move as they do in a client. NaN for what is no number. */
struct selection {
    double index, length;
};

struct selection selection_read(const value *presence);

/* An insert exactly at an end pushes it only if the op is by the cursor's owner. */
void selection_move(struct selection *cursor, struct delta op, bool is_own_op);

/* Writes the presence that the cursor was read from, with the cursor's numbers in it. */
void selection_write(struct json *json, const value *presence, struct selection cursor);

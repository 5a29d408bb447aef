/* tree: reads the JSON document in a rope of tokens.
 *
 * A value is named by its position, which holds until the rope changes. The root is at 0. */
#pragma once

#include "ot/rope.h"

enum json0_kind {
    JSON0_NULL,
    JSON0_BOOLEAN,
    JSON0_NUMBER,
    JSON0_STRING,
    JSON0_ARRAY,
    JSON0_OBJECT
};

enum json0_kind json0_kind_at(const struct rope *rope, size_t position);

/* These move `*position` from a container to a value in it, in logarithmic time. They return false
 * and leave it alone if there is none, or if the container is of another kind. */
bool json0_member(const struct rope *rope, size_t *position, struct bytes key);
bool json0_element(const struct rope *rope, size_t *position, size_t index);

/* Moves from an element of an array to the next. False after the last. */
bool json0_next_element(const struct rope *rope, size_t *position);

/* How many elements or members a container has. */
size_t json0_count(const struct rope *rope, size_t position);

/* The position after the value's last unit. Reading a value takes time in step with its units. */
size_t json0_end(const struct rope *rope, size_t position);

/* The value borrows only from `arena`. */
value json0_read(struct arena *arena, const struct rope *rope, size_t position);

/* extended_json: MongoDB's wrappers for what JSON lacks, in the relaxed, canonical and legacy
 * forms. */
#pragma once

#include "base/value.h"

/* Replaces each wrapper, in place, with what a ShareDB client would have been sent for it: a
 * number, or a string for an ObjectId, a date or binary data. */
void extended_json_unwrap(struct arena *arena, value *v);

/* The milliseconds since 1970 of an unwrapped number or date, or 0. */
uint64_t extended_json_time_ms(const value *v);

/* When an unwrapped ObjectId was made, or 0. */
uint64_t extended_json_id_time_ms(const value *id);

/* edit_request: reads the parts of a request that all front ends spell alike. */
#pragma once

#include "front/past_read.h"

/* ShareDB's `op`, `create` or `del`. Fills in the kind and the body, which borrows from `message`
 * and `arena`. */
bool edit_request_read(struct arena *arena, const value *message, struct request *request,
                       struct error *error);

/* A time, or null for UINT64_MAX. */
void render_time(struct json *json, uint64_t time_ms);

/* An absent or null member leaves `*out` alone. */
bool read_optional_count(const value *number, const char *name, uint64_t *out, struct error *error);

/* From the members `name`, `v` and `ts`, of which there may be one. */
bool read_moment(const value *holder, struct moment *out, struct error *error);

bool read_mode(const value *holder, bool *is_strict, struct error *error);

/* Refuses an object with a member that is not among the words of `known`. */
bool check_members(const value *object, const char *known, struct error *error);

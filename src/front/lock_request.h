/* lock_request: what all front ends spell alike in requests for locks, and in their answers. */
#pragma once

#include "front/edit_request.h"
#include "node/topics.h"

/* Reads `v`, `wait`, `ttl` and what to lock. The path lives in `arena`. */
bool lock_request_read(struct arena *arena, const value *message, struct request *request,
                       struct error *error);

bool read_row_id(const value *id, const char *name, uint64_t *out, struct error *error);
bool read_fence(const value *fence, uint64_t *out, struct error *error);

/* An absent `ttl` leaves `*ttl_ms` alone. */
bool read_session_ttl(const value *holder, uint64_t *ttl_ms, struct error *error);

/* These write `fence` and `range`. */
void write_grant(struct json *json, const struct lock_view *lock, uint64_t version);
void write_granted_result(struct json *json, const struct result *result);

/* Why a wait has ended, if not with the lock. */
const struct error *lock_wait_failure(enum lock_event event);

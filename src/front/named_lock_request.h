/* named_lock_request: what both front ends spell alike about named locks. */
#pragma once

#include "front/identity.h"
#include "front/lock_request.h"
#include "state/named_locks.h"

/* These check the right too. The request's arguments live in `arena`. */
bool named_lock_request_read(struct arena *arena, const struct identity *identity,
                             struct bytes name, const value *message, struct request *request,
                             struct error *error);
bool named_release_request_make(struct arena *arena, const struct identity *identity,
                                const struct name_claim *claim, struct request *request,
                                struct error *error);

/* An absent one is UNSTATED_HOLDS. */
bool read_holds(const value *holds, uint64_t lowest, uint64_t *out, struct error *error);

/* Writes `holds`, if the result is about a named lock. */
void write_holds(struct json *json, const struct result *result);

/* How a wait on that topic has ended, be it for rows or for a name. */
void write_granted_wait(struct json *json, const struct topic *topic, const struct news *news);
struct error failure_of_wait(const struct topic *topic, const struct news *news);

/* In lock_request.c. */
bool read_wait_and_ttl(const value *message, struct request *request, struct error *error);

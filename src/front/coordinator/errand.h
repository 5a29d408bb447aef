/* errand: one call that is due, made again and again until the log says that it no longer is.
 *
 * Each outcome is reported to the log, and only what is announced from there moves a transaction
 * on. So a leader that has been deposed can only repeat calls that were due, and soon stops. */
#pragma once

#include "front/client.h"
#include "state/coordination/coordination.h"

struct errand;

/* For the call that is due for that step. The progress must have committed. */
struct errand *errand_start(struct front *front, const struct progress *progress, size_t step);

bool errand_is_due(const struct errand *errand, const struct progress *progress);

/* Forgets its failures, and ends its pause if it is in one. */
void errand_hurry(struct errand *errand);

/* A call that has left may still arrive. */
void errand_cancel(struct errand *errand);

/* receipts: the results of requests that had an idempotency key, so that a retry gets the same. */
#pragma once

#include "state/decide.h"

/* If the request's key is known, this gives it its result and returns true. */
bool receipt_replay(struct decision *decision);

/* Also lets go of a few that are more than a day old. */
void receipt_issue(struct decision *decision);

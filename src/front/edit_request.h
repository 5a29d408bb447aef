/* edit_request: reads the `op`, `create` or `del` of a message, as ShareDB's protocol has them. */
#pragma once

#include "state/request.h"

/* Fills in the kind and the body, which borrows from `message` and `arena`. */
bool edit_request_read(struct arena *arena, const value *message, struct request *request,
                       struct error *error);

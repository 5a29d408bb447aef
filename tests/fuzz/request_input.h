/* request_input: makes a request about one of two documents out of a fuzzer's bytes. It is one that
 * a front end could have sent. */
#pragma once

#include "state/request.h"
#include "state/state.h"

struct bytes request_input_key(size_t document);

/* Has no sequence number. A restore has only its version. */
struct request request_input_take(struct arena *arena, struct bytes *input, struct state *state,
                                  enum request_kind kind);

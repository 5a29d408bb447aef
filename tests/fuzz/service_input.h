/* service_input: makes a request for a service out of a fuzzer's bytes. Its `text` is well formed,
 * unless the input says to spoil it, as only a faulty peer would. */
#pragma once

#include "state/request.h"
#include "state/state.h"

/* Without input, it is one that succeeds, if those of the kinds before it have. */
struct request service_input_take(struct arena *arena, struct bytes *input, struct state *state,
                                  enum request_kind kind);

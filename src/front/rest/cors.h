/* cors: lets pages of allowed origins read answers. Tokens are never sent by the browser itself, so
 * there is no credentials mode, and a request from another origin needs no refusing. */
#pragma once

#include "front/rest/exchange.h"

/* For every response. */
void cors_add_headers(const struct exchange *exchange, struct buffer *out);

/* Responds and returns true if the request is a preflight. */
bool cors_answer_preflight(struct exchange *exchange);

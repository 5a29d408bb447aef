/* locks: what the routes for rows and for names share. */
#pragma once

#include "front/rest/exchange.h"

/* A request for a lock, with the session's terms filled in. */
struct request exchange_begin_lock(const struct exchange *exchange);

/* Sends it, and responds once it is granted or its wait has ended, which that topic tells. */
void exchange_lock(struct exchange *exchange, struct request *request, struct bytes topic_key);

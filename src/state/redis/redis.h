/* redis: the keys and scripts of the Redis port.
 *
 * A request is a command, or the commands of a transaction. The leader carries it out over an
 * overlay, and only the records that it changed are logged. The result's body is the reply. */
#pragma once

#include "state/decide.h"
#include "state/redis/commands.h"

void redis_close(struct state *state);

/* A request's text is this, and then `count` commands. */
void redis_request_begin(struct buffer *out, bool is_resp3, bool is_transaction, size_t count);
void redis_request_add(struct buffer *out, struct words command);

/* Leaves in `out` the reply to a request that changes nothing, as of the last logged time. */
void redis_read(struct state *state, struct arena *arena, uint64_t wall_clock_ms,
                struct bytes request, struct buffer *out);

/* Takes apart what PUBLISH announces on TOPIC_OF_REDIS. */
bool redis_message_read(struct bytes announcement, struct bytes *channel, struct bytes *text);

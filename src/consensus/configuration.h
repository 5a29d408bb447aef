/* configuration: a list of members as libraft's configuration, which the log and the store carry.
 */
#pragma once

#include "base/buffer.h"
#include "state/members.h"

void members_encode(const struct members *members, struct buffer *out);

/* Checks everything, which libraft's own decoder does not. */
bool members_decode(struct bytes encoded, struct members *out);

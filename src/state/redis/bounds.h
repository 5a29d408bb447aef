/* bounds: what the Redis port takes. docs/redis.md states each. */
#pragma once

#include "base/bytes.h"

/* Of a key, a field, a member of a sorted set or a channel. With its prefix it fits a record's key.
 */
#define REDIS_NAME_MAX_BYTES 400

/* Of any argument, and so of a value, a message or a script. */
#define REDIS_WORD_MAX_BYTES (64 * KIB)

/* Of a command, or of all those of a transaction. */
#define REDIS_REQUEST_MAX_BYTES MIB
#define REDIS_REQUEST_MAX_WORDS 20000

#define REDIS_REPLY_MAX_BYTES (2 * MIB)
#define REDIS_KEYS_MAX 1000000
#define REDIS_SCRIPTS_MAX 1000

/* One request must be able to read or delete the largest collection. */
#define REDIS_ELEMENTS_MAX 5000
#define REDIS_COLLECTION_MAX_BYTES MIB

/* What one request may do. A step is a command, or a record that is read or written. */
#define REDIS_STEPS_MAX 40000
#define REDIS_READ_MAX_BYTES (8 * MIB)
#define REDIS_WRITTEN_MAX_BYTES (2 * MIB)
#define REDIS_MESSAGES_MAX 128
#define REDIS_SCRIPT_MAX_MS 25
#define REDIS_SCRIPT_MAX_BYTES (16 * MIB)

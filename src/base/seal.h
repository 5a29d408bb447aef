/* seal: the envelope of everything on disk: a format version, a checksum, then msgpack.
 *
 * The checksum is seeded with the record's place, so a good record in a wrong place fails it. */
#pragma once

#include "base/buffer.h"

/* Of log records, stored records and peer frames alike. */
#define FORMAT_VERSION 1

#define SEAL_BYTES 9

enum seal_status {
    SEAL_INTACT,
    SEAL_DAMAGED,
    SEAL_NEWER_FORMAT
};

uint64_t checksum(struct bytes data, uint64_t seed);

/* Fills the first SEAL_BYTES of `record`, which the caller left free. */
void seal_close(char *record, size_t size, uint64_t place);

/* If intact, narrows `record` to its contents. */
enum seal_status seal_open(struct bytes *record, uint64_t place);

/* Ends a sentence such as "the log ...". */
const char *seal_problem(enum seal_status status);

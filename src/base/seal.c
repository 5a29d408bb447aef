#include "base/seal.h"

#include <xxhash.h>

#define CHECKSUM_BYTES 8

uint64_t checksum(struct bytes data, uint64_t seed)
{
    return XXH3_64bits_withSeed(data.data, data.size, seed);
}

void seal_close(char *record, size_t size, uint64_t place)
{
    record[CHECKSUM_BYTES] = FORMAT_VERSION;
    struct bytes covered = bytes_from((struct bytes){record, size}, CHECKSUM_BYTES);
    bytes_put_number(record, CHECKSUM_BYTES, checksum(covered, place));
}

enum seal_status seal_open(struct bytes *record, uint64_t place)
{
    if (record->size < SEAL_BYTES || bytes_get_number(record->data, CHECKSUM_BYTES) !=
                                         checksum(bytes_from(*record, CHECKSUM_BYTES), place))
        return SEAL_DAMAGED;
    if ((uint8_t)record->data[CHECKSUM_BYTES] > FORMAT_VERSION)
        return SEAL_NEWER_FORMAT;
    *record = bytes_from(*record, SEAL_BYTES);
    return SEAL_INTACT;
}

const char *seal_problem(enum seal_status status)
{
    return status == SEAL_NEWER_FORMAT ? "has a newer format than this version of Rowlock reads"
                                       : "is damaged";
}

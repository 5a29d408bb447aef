/* reader: finds commands in a client's input, as arrays of bulk strings or as lines of words. */
#pragma once

#include "base/memory.h"
#include "state/redis/words.h"

/* Remembers how far it has got in a command, so that one which trickles in is read only once. All
 * zeros is at the start of one. */
struct resp_reader {
    size_t size_bytes;
    size_t word_count, words_left;
    bool is_whole;
};

struct resp_limits {
    size_t bytes, words;
};

/* `input` starts where the command does, and may have grown since the last call. Returns NULL, or
 * what is wrong with it. */
const char *resp_scan(struct resp_reader *reader, struct bytes input, struct resp_limits limits);

/* Of a command that is whole. They borrow from the input, and there may be none. */
struct words resp_words(const struct resp_reader *reader, struct bytes input, struct arena *arena);

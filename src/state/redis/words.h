/* words: the name and arguments of a command, and numbers in the forms that Redis takes and gives.
 */
#pragma once

#include <strings.h>

#include "base/bytes.h"

struct words {
    struct bytes *items;
    size_t count;
};

/* In either case. */
static inline bool word_is(struct bytes word, const char *name)
{
    return word.size == strlen(name) && (!word.size || !strncasecmp(word.data, name, word.size));
}

/* The flag of the name that it is, where the first has 1, the next 2, and so on. Or 0. */
unsigned word_to_flag(struct bytes word, const char *const *names, size_t count);

/* Only in its shortest form. */
bool word_to_integer(struct bytes word, int64_t *number);

/* Takes infinities, but nothing that is not a number. */
bool word_to_double(struct bytes word, double *number);

struct digits {
    char data[32];
};

/* The results live in `digits`. */
struct bytes word_of_integer(int64_t number, struct digits *digits);
struct bytes word_of_double(double number, struct digits *digits);

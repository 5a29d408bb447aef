#include "state/redis/words.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define DOUBLE_MAX_BYTES 400

unsigned word_to_flag(struct bytes word, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (word_is(word, names[i]))
            return 1U << i;
    return 0;
}

bool word_to_integer(struct bytes word, int64_t *number)
{
    bool is_negative = word.size && word.data[0] == '-';
    struct bytes digits = is_negative ? bytes_from(word, 1) : word;
    uint64_t magnitude;
    *number = 0;
    if (!digits.size || (digits.data[0] == '0' && word.size > 1) ||
        !bytes_to_number(digits, &magnitude) || magnitude > (uint64_t)INT64_MAX + is_negative)
        return false;
    *number = (int64_t)(is_negative ? -magnitude : magnitude);
    return true;
}

bool word_to_double(struct bytes word, double *number)
{
    char text[DOUBLE_MAX_BYTES + 1], *end;
    *number = 0;
    if (!word.size || word.size > DOUBLE_MAX_BYTES || isspace((uint8_t)word.data[0]))
        return false;
    memcpy(text, word.data, word.size);
    text[word.size] = '\0';
    errno = 0;
    *number = strtod(text, &end);
    return end == text + word.size && !isnan(*number) &&
           !(errno == ERANGE && (isinf(*number) || *number == 0));
}

struct bytes word_of_integer(int64_t number, struct digits *digits)
{
    char *end = digits->data + sizeof digits->data, *start = end;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do
        *--start = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0)
        *--start = '-';
    return (struct bytes){start, (size_t)(end - start)};
}

struct bytes word_of_double(double number, struct digits *digits)
{
    int size = snprintf(digits->data, sizeof digits->data, "%.17g", number);
    return (struct bytes){digits->data, (size_t)size};
}

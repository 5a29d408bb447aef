/* bytes: a borrowed run of bytes. It is not terminated and may hold zeros. */
#pragma once

#include <ctype.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h> /* MIN and MAX */

struct bytes {
    const char *data;
    size_t size;
};

#define BYTES(literal) ((struct bytes){"" literal, sizeof(literal) - 1})
#define NO_BYTES ((struct bytes){NULL, 0})

/* The two arguments that "%.*s" takes. */
#define BYTES_ARGS(b) (int)(b).size, (b).data

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)

static inline struct bytes bytes_of(const char *string)
{
    return (struct bytes){string, strlen(string)};
}

static inline struct bytes bytes_from(struct bytes b, size_t offset)
{
    return (struct bytes){b.data + offset, b.size - offset};
}

static inline bool bytes_equal(struct bytes a, struct bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline int bytes_compare(struct bytes a, struct bytes b)
{
    int order = a.size && b.size ? memcmp(a.data, b.data, MIN(a.size, b.size)) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static inline bool bytes_start_with(struct bytes b, struct bytes prefix)
{
    return b.size >= prefix.size && bytes_equal((struct bytes){b.data, prefix.size}, prefix);
}

/* Returns what stands before the first `separator`, and leaves what follows it in `rest`. */
static inline struct bytes bytes_split(struct bytes *rest, char separator)
{
    struct bytes head = *rest;
    const char *found = rest->size ? memchr(rest->data, separator, rest->size) : NULL;
    if (found)
        head.size = (size_t)(found - head.data);
    *rest = found ? bytes_from(*rest, head.size + 1) : NO_BYTES;
    return head;
}

static inline struct bytes bytes_trim(struct bytes b)
{
    while (b.size && isspace((uint8_t)b.data[0]))
        b = bytes_from(b, 1);
    while (b.size && isspace((uint8_t)b.data[b.size - 1]))
        b.size--;
    return b;
}

/* Copies `b` to `*place` and moves that on, to lay several fields in one allocation. */
static inline struct bytes bytes_place(char **place, struct bytes b)
{
    struct bytes copy = {*place, b.size};
    if (b.size)
        memcpy(*place, b.data, b.size);
    *place += b.size;
    return copy;
}

/* Big-endian, so that numbers in keys sort in order. */
static inline void bytes_put_number(char *place, size_t width, uint64_t number)
{
    for (size_t i = width; i-- > 0; number >>= 8)
        place[i] = (char)number;
}

static inline uint64_t bytes_get_number(const char *place, size_t width)
{
    uint64_t number = 0;
    for (size_t i = 0; i < width; i++)
        number = number << 8 | (uint8_t)place[i];
    return number;
}

/* Reads a string of decimal digits and nothing else. */
static inline bool bytes_to_number(struct bytes b, uint64_t *number)
{
    *number = 0;
    for (size_t i = 0; i < b.size; i++) {
        unsigned digit = (unsigned)b.data[i] - '0';
        if (digit > 9 || *number > (UINT64_MAX - digit) / 10)
            return false;
        *number = *number * 10 + digit;
    }
    return b.size > 0;
}

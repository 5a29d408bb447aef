/* values: answers as programs get them, with strings that are UTF-8 and terminated. */
#pragma once

#include "base/json.h"
#include "rowlock.h"

struct rowlock_value {
    value source;
    struct bytes text;           /* of a string */
    const char *name;            /* of a member */
    struct rowlock_value *items; /* of an array or object */
};

/* Owns what its value borrows. */
struct answer {
    struct arena arena;
    struct rowlock_value root;
};

struct answer *answer_new(void);

/* `source` must last as long as the arena. rowlock_free of the result frees the answer. */
rowlock_value *answer_fill(struct answer *answer, const value *source);

/* json_parse and json_value, whatever the program's locale. */
bool values_parse(struct arena *arena, struct bytes text, value *out, struct error *error);
void values_write(struct json *json, const value *v);

/* Empty unless it is a string. */
struct bytes values_utf8(struct arena *arena, const value *string);

/* Decimal digits, perhaps after a minus, that fit. */
bool values_read_integer(struct bytes text, int64_t *out);

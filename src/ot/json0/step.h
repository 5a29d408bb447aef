/* step: one item of a path, which compares as it would in JavaScript.
 *
 * Packed, a step is msgpack in its shortest form: an integer, a string, or nil for none. */
#pragma once

#include "ot/json0/scanner.h"

enum step_kind {
    STEP_NONE, /* as undefined */
    STEP_NUMBER,
    STEP_KEY
};

struct step {
    enum step_kind kind;
    double number; /* whole, and within 64 bits */
    struct bytes key;
};

/* Room for a number spelled as a key. */
struct digits {
    char text[24];
};

static inline struct step step_of_number(double number)
{
    return (struct step){.kind = STEP_NUMBER, .number = number};
}

static inline struct step step_of_key(struct bytes key)
{
    return (struct step){.kind = STEP_KEY, .key = key};
}

/* STEP_NONE unless `v` is a string, or a whole number of at most 2^53 either way. */
struct step step_of_value(const value *v);

void step_pack(struct buffer *out, struct step step);
void step_write(struct json *json, struct step step);

/* Writes each step of a path, without brackets. */
void steps_write(struct json *json, struct bytes path);

/* Takes a step off the front. At the end or at anything else, empties `*packed` and gives none. */
struct step step_take(struct bytes *packed);

/* The name of the member that the step stands for. */
struct bytes step_key(struct step step, struct digits *digits);

/* Whether it is a number from 0 up, or such a number as JavaScript would spell it. */
bool step_index(struct step step, size_t *index);

/* Whether both name the same member or element. */
bool steps_alike(struct step a, struct step b);

/* Moves from a container to the value that `step` names, as the scanner's own searches do. */
bool step_into(struct scanner *scanner, struct step step, struct scanner *item);

/* JavaScript's unary +, ===, ==, < and <=. */
double step_to_number(struct step step);
bool steps_identical(struct step a, struct step b);
bool steps_loosely_equal(struct step a, struct step b);
bool step_below(struct step a, struct step b);
bool step_at_most(struct step a, struct step b);

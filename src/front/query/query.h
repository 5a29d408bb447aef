/* query: a query in sharedb-mongo's language, checked and made ready to match with. */
#pragma once

#include "base/error.h"
#include "front/query/order.h"
#include "state/edit.h"

#define QUERY_MAX_CONDITIONS 256
#define QUERY_MAX_VALUES 20000
#define QUERY_MAX_TEXT_BYTES MIB
#define QUERY_MAX_DEPTH 32 /* of the query, and of each of its paths */
#define QUERY_MAX_SORT_FIELDS 8
#define QUERY_MAX_SKIP 100000
#define QUERY_MAX_RESULTS 10000

/* Sorting looks at this much of each value's spelling. */
#define QUERY_SORTED_BYTES (8 * KIB)

#define NO_INDEX SIZE_MAX

struct path_step {
    struct bytes name;
    size_t index; /* if the name is one, or else NO_INDEX */
};

/* Within `$elemMatch`, an empty one stands for the element itself. */
struct field_path {
    const struct path_step *steps;
    size_t count;
};

enum condition_kind {
    ALL_OF,
    ANY_OF,
    NONE_OF,
    IS_AMONG,
    COMPARES,
    EXISTS,
    HAS_SIZE,
    HAS_ELEMENT,  /* that meets all the parts */
    HAS_CONTAINER /* the same, for parts that name its members */
};

enum comparison {
    IS_BELOW = 1,
    IS_EQUAL = 2,
    IS_ABOVE = 4
};

struct condition {
    enum condition_kind kind;
    struct condition *parts, *next;
    struct field_path path;
    const struct bytes *operands; /* spelled, and in order */
    size_t count;                 /* of operands; for HAS_SIZE, of elements */
    size_t longest_operand;
    unsigned ranks;       /* a bit for that of each operand */
    unsigned comparisons; /* that make COMPARES hold */
};

struct sort_field {
    struct field_path path;
    bool is_descending;
};

struct query {
    struct condition filter;
    struct sort_field sort[QUERY_MAX_SORT_FIELDS];
    size_t sort_count;
    size_t skip, limit; /* the limit is SIZE_MAX if there is none */
    bool counts;
    bool sees_deleted;

    bool names_ids;           /* so no other document can match */
    VECTOR(struct bytes) ids; /* in order */

    /* What it depends on. */
    size_t longest_spelling;
    unsigned types_read;          /* a bit for each type whose content matters */
    VECTOR(struct bytes) members; /* of a JSON document, as json0 paths */
    bool depends_on_every_edit;

    VECTOR(void *) allocations;
    size_t size_bytes;
};

/* NULL if it is refused. The query borrows nothing. */
struct query *query_parse(const value *source, struct error *error);
void query_free(struct query *query);

/* False only if the edit cannot change whether its document matches, or how it sorts. */
bool query_depends_on(const struct query *query, struct bytes id, const struct edit *edit,
                      struct arena *scratch);

/* For the parser. */
void *query_allocate(struct query *query, size_t size);
struct bytes query_keep(struct query *query, struct bytes b);
void query_note_field(struct query *query, struct field_path path);
void query_note_ids(struct query *query, const value *ids, size_t count);

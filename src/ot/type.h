/* type: what the rest of Rowlock needs from an OT type.
 *
 * Every type keeps its content in a rope and its ops in deltas, so storage, history and snapshots
 * are the same for all. Content travels as a delta of inserts, which rope_apply puts into an empty
 * rope. An author never sees its transformed op, but computes it again, so any difference from the
 * npm package is silent divergence. Results borrow from the arguments and the arena. */
#pragma once

#include "base/json.h"
#include "ot/rope.h"

/* These numbers are stored. */
enum document_type {
    TYPE_NONE,
    TYPE_RICH_TEXT,
    TYPE_TEXT,
    TYPE_TEXT_UNICODE,
    TYPE_JSON0,
    TYPE_LAST = TYPE_JSON0
};

#define TYPE_URI(name) "http://sharejs.org/types/" name

struct content_limits {
    size_t size_bytes;
    unsigned depth;
    bool is_hurried; /* an op that takes more than some 10 ms is refused too */
};

/* Where the writing of a document's content has got to. All zeros before the first run. */
struct content_writer {
    bool started;
    const struct component *open_run; /* whose text has been begun */
    char open_token;
    struct buffer token; /* that goes on in the next run; its user frees this */
};

struct type {
    enum document_type id;
    const char *name, *uri;
    bool has_rows;

    /* From what a client sent. `data` is NULL if it sent none. */
    bool (*parse_op)(struct arena *arena, const value *op, struct delta *out, struct error *error);
    bool (*parse_content)(struct arena *arena, const value *data, struct delta *out,
                          struct error *error);

    void (*write_op)(struct json *json, struct delta op);
    /* Writes the content as one value: each of its runs in turn, and then NULL. */
    void (*write_run)(struct content_writer *writer, struct json *json,
                      const struct component *run);

    /* Makes `*op` apply after `committed`, as the side that ShareDB calls "left". Two small ops
     * can have a huge result, so this spends `*work_left`, of which 64 stands for some 25 ns, and
     * fails with ERR_LIMIT_EXCEEDED if that runs out. */
    bool (*transform)(struct arena *arena, struct delta *op, struct delta committed,
                      size_t *work_left, struct error *error);

    /* Whether `*op` applies within the limits. May replace it with one of the same effect that
     * reaches past no end. Leaves the rope as it was, down to the ids and bounds of its chunks. */
    bool (*check)(struct arena *arena, struct rope *rope, struct delta *op,
                  const struct content_limits *limits, struct error *error);

    /* False, with the rope in any state, only for an op that `check` did not give. */
    bool (*apply)(struct rope *rope, struct delta op, uint64_t *next_row_id, struct arena *scratch);

    /* An op that turns the rope into `content`, and leaves much of what they share alone. */
    struct delta (*diff)(struct arena *arena, const struct rope *rope, struct delta content);
};

extern const struct type rich_text_type, text_type, text_unicode_type, json0_type;

/* `id` is not TYPE_NONE. */
const struct type *type_of(enum document_type id);

/* By its short name or its URI. */
const struct type *type_find(struct bytes name, struct error *error);

void type_write_content(const struct type *type, struct json *json, struct delta content);

/* These fill in the error for a check or a transform that met its limit, and return false. */
bool type_refuse_size(const struct content_limits *limits, struct error *error);
bool type_refuse_work(struct error *error);

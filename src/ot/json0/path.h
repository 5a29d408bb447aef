/* path: names a value in a JSON document, and follows it through ops.
 *
 * A path is its steps, packed one after another. The root's is empty. As in apply, the steps 1 and
 * "1" are the same to every function here. A `component` is one of a json0 op that `check` gave. */
#pragma once

#include "base/json.h"
#include "ot/rope.h"

#define JSON0_PATH_MAX_BYTES 4096

/* From a client's array of keys and indexes. Fails with ERR_MESSAGE_BADLY_FORMED, also for a
 * reserved name, or with ERR_LIMIT_EXCEEDED. */
bool json0_path_parse(struct arena *arena, const value *steps, struct bytes *path,
                      struct error *error);

void json0_path_write(struct json *json, struct bytes path);

/* Whether the value exists. If so, `*path` is spelled anew in the arena, with numbers for lists and
 * strings for objects, so that paths to one value are equal bytes. */
bool json0_path_resolve(struct arena *arena, const struct rope *rope, struct bytes *path);

/* Whether `inner` is `outer` or lies beneath it. */
bool json0_path_contains(struct bytes outer, struct bytes inner);

/* Whether all that `component` changes is at or beneath `path`. An insert, delete or move in a list
 * changes the list; replacing an element, or oi and od, change only that element or member. */
bool json0_path_covers(struct bytes path, const struct component *component);

enum json0_fate {
    JSON0_UNTOUCHED, /* though it or an ancestor may have moved in a list */
    JSON0_CHANGED,   /* edited, or replaced where it stands */
    JSON0_REMOVED    /* deleted, or an ancestor was deleted or replaced */
};

/* Moves `*path` over `component`. A path that moves is made anew in the arena; any other keeps its
 * `data`. A rich-text edit replaces all that lies beneath its path. */
enum json0_fate json0_path_follow(struct arena *arena, struct bytes *path,
                                  const struct component *component);

/* The path of the smallest value in `rope` that covers `component`. It is spelled as by resolve. */
struct bytes json0_path_around(struct arena *arena, const struct rope *rope,
                               const struct component *component);

/* `component` as it is once the value at `from`, which covers it, has moved to `to`. */
struct component json0_path_carry(struct arena *arena, const struct component *component,
                                  struct bytes from, struct bytes to);

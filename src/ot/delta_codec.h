/* delta_codec: deltas as clients write them, and as we store them.
 *
 * Packed, a delta is an array. An item is n (retain), -n (delete), a string (text), a binary
 * (an embed), or a pair of one of these and a binary: its attributes, or the text of a delete. */
#pragma once

#include "base/json.h"
#include "ot/delta.h"

/* These keep the order of components, which decides ties. They refuse what the npm package
 * would accept and then corrupt the document with. */
bool delta_parse_op(struct arena *arena, const value *op, struct delta *out, struct error *error);
bool delta_parse_document(struct arena *arena, const value *data, struct delta *out,
                          struct error *error);

/* Writes {"ops":[...]}. */
void delta_write_json(struct json *json, struct delta delta);
void component_write_json(struct json *json, const struct component *component);
void component_write_attributes(struct json *json, const struct component *component);

void delta_pack(struct buffer *out, struct delta delta);

/* The delta borrows from `packed` and `arena`. False if it is malformed. */
bool delta_unpack(struct arena *arena, struct bytes packed, struct delta *out);
bool delta_from_packed_value(struct arena *arena, const value *packed, struct delta *out);

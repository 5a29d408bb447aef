/* json0: npm's ot-json0 1.1 as ShareDB uses it, with the subtypes text0 and rich-text. */
#include "ot/json0/apply.h"
#include "ot/json0/codec.h"
#include "ot/json0/diff.h"
#include "ot/json0/transform.h"

static bool parse_content(struct arena *arena, const value *data, struct delta *out,
                          struct error *error)
{
    (void)error;
    struct delta_builder content = {.arena = arena};
    delta_append(&content, tokens_as_insert(data ? tokens_of_value(arena, data) : NULL_TOKENS));
    *out = delta_finish(&content);
    return true;
}

const struct type json0_type = {
    .id = TYPE_JSON0,
    .name = "json0",
    .uri = TYPE_URI("JSONv0"),
    .parse_op = json0_parse_op,
    .parse_content = parse_content,
    .write_op = json0_write_op,
    .write_run = tokens_write_run,
    .transform = json0_transform,
    .check = json0_check,
    .apply = json0_apply,
    .diff = json0_diff,
};

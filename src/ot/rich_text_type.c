#include "base/planted.h"
#include "ot/delta_codec.h"
#include "ot/rich_text.h"

static void close_run(struct content_writer *writer, struct json *json)
{
    json_close(json, '"');
    component_write_attributes(json, writer->open_run);
    json_close(json, '}');
    writer->open_run = NULL;
}

/* A run that spans chunks goes out as one insert. */
static void write_run(struct content_writer *writer, struct json *json, const struct component *run)
{
    if (!writer->started) {
        json_open(json, '{');
        JSON_OPEN(json, "ops", '[');
        writer->started = true;
    }
    if (writer->open_run && (!run || run->kind != INSERT_TEXT ||
                             !bytes_equal(run->attributes, writer->open_run->attributes)))
        close_run(writer, json);

    if (!run) {
        json_close(json, ']');
        json_close(json, '}');
    } else if (run->kind != INSERT_TEXT) {
        component_write_json(json, run);
    } else {
        if (!writer->open_run) {
            json_open(json, '{');
            JSON_OPEN(json, "insert", '"');
            writer->open_run = run;
        }
        json_string_piece(json, run->content);
    }
}

static bool transform(struct arena *arena, struct delta *op, struct delta committed,
                      size_t *work_left, struct error *error)
{
    return rich_text_transform(arena, op, committed,
                               PLANTED(WRONG_TIE_BREAK) ? OP_WINS : OTHER_WINS, work_left) ||
           type_refuse_work(error);
}

bool rich_text_check(struct arena *arena, struct rope *rope, struct delta *op,
                     const struct content_limits *limits, struct error *error)
{
    (void)arena;
    if (!rope_fits(rope, *op))
        return FAIL(error, ERR_OT_OP_NOT_APPLIED,
                    "the op reaches past the end of the document, at %zu", rope_length(rope));
    return rope_has_room(rope, *op, limits->size_bytes) || type_refuse_size(limits, error);
}

bool rich_text_apply(struct rope *rope, struct delta op, uint64_t *next_row_id,
                     struct arena *scratch)
{
    if (!rope_fits(rope, op))
        return false;
    rope_apply(rope, op, next_row_id, scratch);
    return true;
}

struct delta rich_text_diff(struct arena *arena, const struct rope *rope, struct delta content)
{
    return rich_text_replace(arena, rope, content, true);
}

const struct type rich_text_type = {
    .id = TYPE_RICH_TEXT,
    .name = "rich-text",
    .uri = TYPE_URI("rich-text/v1"),
    .has_rows = true,
    .parse_op = delta_parse_op,
    .parse_content = delta_parse_document,
    .write_op = delta_write_json,
    .write_run = write_run,
    .transform = transform,
    .check = rich_text_check,
    .apply = rich_text_apply,
    .diff = rich_text_diff,
};

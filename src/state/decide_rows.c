/* Decides writes to rows by id. Each becomes an ordinary op on the current version. */
#include "state/decide.h"

#include <inttypes.h>

#include "ot/rich_text.h"
#include "state/sheet.h"

bool decision_find_row(struct decision *decision, struct rope *rope, uint64_t id, size_t *row)
{
    return rope_find_row(rope, id, row) ||
           REFUSE(decision, ERR_NOT_FOUND, "the document has no row %" PRIu64, id);
}

static struct range range_of_row(const struct rope *rope, size_t row)
{
    return (struct range){rope_row_start(rope, row),
                          MIN(rope_row_start(rope, row + 1), rope_length(rope))};
}

/* The last row goes by the one before it. */
static struct bytes line_end_of(const struct rope *rope, size_t row)
{
    size_t newlines = rope_measure(rope).newlines;
    size_t end = rope_row_start(rope, MIN(row + 1, newlines));
    struct rope_cursor cursor = rope_seek(rope, end < 2 ? 0 : end - 2);
    struct component piece;
    return end >= 2 && rope_take(&cursor, 1, &piece) && bytes_equal(piece.content, BYTES("\r"))
               ? BYTES("\r\n")
               : BYTES("\n");
}

static struct bytes without_line_end(struct bytes text)
{
    if (text.size && text.data[text.size - 1] == '\n')
        text.size -= 1 + (text.size > 1 && text.data[text.size - 2] == '\r');
    return text;
}

static struct bytes joined(struct decision *decision, struct bytes first, struct bytes second)
{
    struct buffer text = {0};
    buffer_add(&text, first);
    buffer_add(&text, second);
    return buffer_move(&text, &decision->state->scratch);
}

static struct bytes with_line_end(struct decision *decision, struct bytes text,
                                  struct bytes line_end)
{
    return without_line_end(text).size < text.size ? text : joined(decision, text, line_end);
}

static struct delta op_at(struct decision *decision, size_t position, struct delta change)
{
    struct delta_builder op = {.arena = &decision->state->scratch};
    delta_push_skip(&op, position);
    VECTOR_EACH (component, change)
        delta_push(&op, *component);
    return delta_finish(&op);
}

/* The result says which of the ids that rope_apply hands out goes to the first new row. */
static bool insert_rows(struct decision *decision, struct document *document, size_t row,
                        struct delta *out)
{
    const struct rope *rope = &document->rope;
    struct bytes text = decision->request.text, line_end = line_end_of(rope, row);
    struct range range = range_of_row(rope, row);
    bool is_after = decision->request.kind == REQUEST_INSERT_AFTER;
    if (is_after && row == rope_measure(rope).newlines && range.end > range.start) {
        decision->result.number = text.size && memchr(text.data, '\n', text.size) ? 2 : 0;
        text = joined(decision, line_end, text);
    } else {
        text = with_line_end(decision, text, line_end);
    }
    struct delta content;
    decision->result.created = true;
    if (!decision_parse_text(decision, type_of(document->type), text, &content))
        return false;
    *out = op_at(decision, is_after ? range.end : range.start, content);
    return true;
}

static bool replace_row(struct decision *decision, struct document *document, size_t row,
                        struct delta *out)
{
    struct arena *arena = &decision->state->scratch;
    const struct rope *rope = &document->rope;
    struct bytes text = decision->request.text, line = without_line_end(text);
    if (line.size && memchr(line.data, '\n', line.size))
        return REFUSE(decision, ERR_MESSAGE_BADLY_FORMED,
                      "a row's text is one line; insert the others after it");
    struct range range = range_of_row(rope, row);
    if (!decision_check_bulk(decision, range.end - range.start >= bulk_bytes))
        return false;
    bool is_last = row == rope_measure(rope).newlines;
    struct delta content;
    if (!decision_parse_text(decision, type_of(document->type),
                             is_last ? line : with_line_end(decision, text, line_end_of(rope, row)),
                             &content))
        return false;

    struct delta_builder pieces = {.arena = arena};
    struct rope_cursor cursor = rope_seek(rope, range.start);
    struct component piece;
    for (size_t left = range.end - range.start; left && rope_take(&cursor, left, &piece);
         left -= piece.length)
        delta_push(&pieces, piece);
    struct rope old = {0};
    rope_apply(&old, delta_finish(&pieces), NULL, arena);
    decision->result.number = decision->request.row_id;
    *out = op_at(decision, range.start, rich_text_replace(arena, &old, content, false));
    chunk_tree_free(&old.tree);
    return true;
}

static bool shape_rows(struct decision *decision, struct document *document, struct delta *out)
{
    const struct request *request = &decision->request;
    struct rope *rope = document_text(decision->state, document);
    size_t row = rope_measure(rope).newlines;
    if (request->row_id != LAST_ROW && !decision_find_row(decision, rope, request->row_id, &row))
        return false;
    if (request->kind == REQUEST_REPLACE_ROW)
        return replace_row(decision, document, row, out);
    if (request->kind != REQUEST_DELETE_ROW)
        return insert_rows(decision, document, row, out);
    struct range range = range_of_row(rope, row);
    struct delta_builder change = {.arena = &decision->state->scratch};
    delta_push_delete(&change, range.end - range.start);
    *out = op_at(decision, range.start, delta_finish(&change));
    return true;
}

void decide_rows(struct decision *decision)
{
    struct document *document = decision_existing_document(decision);
    struct delta op;
    if (!document)
        return;
    if (!type_of(document->type)->has_rows) {
        decision_refuse(decision, ERR_WRONG_TYPE, NO_ROWS_REFUSAL);
        return;
    }
    if (!decision_shape(decision, document, shape_rows, &op))
        return;
    decision_commit_change(decision, document, op);
    if (decision->result.created)
        decision->result.number += decision_first_row_id(decision, document);
}

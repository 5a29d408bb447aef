#include "front/row_range.h"

#include "net/outbox.h"

static void hold_chunks(struct row_range *range, struct snapshot *snapshot, const struct rope *rope,
                        struct range text)
{
    struct rope_cursor cursor = rope_seek(rope, text.start);
    struct measure before;
    struct chunk_node *node = chunk_tree_find(&rope->tree, IN_UNITS, text.start, &before);
    range->next_run = cursor.next_run;
    range->rest_of_run = cursor.rest_of_run.length ? cursor.rest_of_run.content : NO_BYTES;
    range->next_id = range->start - before.newlines;
    for (size_t position = before.units; node && position < text.end;
         node = chunk_tree_next(node)) {
        VECTOR_PUSH(snapshot->chunks, chunk_hold(node->chunk));
        position += node->chunk->measure.units;
    }
}

static void hold_locks(struct snapshot *snapshot, const struct document *document,
                       struct range text)
{
    VECTOR_EACH (lock, document->locks) {
        if ((*lock)->extent.range.start >= text.end)
            break;
        if ((*lock)->extent.range.end > text.start)
            VECTOR_PUSH(snapshot->locks, lock_view_make(*lock));
    }
}

/* Takes the rows of the range in turn, and then the one after it. */
static uint64_t take_id(struct row_range *range, const struct snapshot *snapshot, size_t row)
{
    if (row == range->start + range->count)
        return range->id_after;
    for (; range->id_chunk < snapshot->chunks.count; range->id_chunk++, range->next_id = 0) {
        const struct chunk *chunk = snapshot->chunks.items[range->id_chunk];
        if (range->next_id < chunk->measure.newlines)
            return chunk->row_ids[range->next_id++];
    }
    return snapshot->last_row_id;
}

struct row_range row_range_take(struct snapshot *snapshot, const struct document *document,
                                size_t start, size_t limit)
{
    const struct rope *rope = &document->rope;
    struct row_range range = {
        .start = start, .row = start, .total = rope_measure(rope).newlines + 1};
    range.count = start < range.total ? MIN(limit, range.total - start) : 0;
    if (!range.count)
        return range;
    struct range text = {rope_row_start(rope, start), rope_row_start(rope, start + range.count)};
    hold_chunks(&range, snapshot, rope, text);
    hold_locks(snapshot, document, text);
    range.position = text.start;
    range.previous_id = start ? rope_row_id(rope, start - 1) : 0;
    range.id_after = rope_row_id(rope, start + range.count);
    range.id = take_id(&range, snapshot, start);
    return range;
}

static void write_lock(struct row_range *range, const struct snapshot *snapshot, struct json *json)
{
    for (; range->next_lock < snapshot->locks.count; range->next_lock++) {
        const struct lock_view *lock = &snapshot->locks.items[range->next_lock];
        if (lock->range.start > range->position)
            break;
        if (lock->range.end > range->position || lock->holds_last_row) {
            json_open(json, '{');
            render_lock(json, lock);
            json_close(json, '}');
            return;
        }
    }
    json_null(json);
}

static void write_neighbour(struct json *json, bool exists, uint64_t id)
{
    if (exists)
        json_id(json, id);
    else
        json_null(json);
}

/* Writes all but the text. */
static void open_row(struct row_range *range, const struct snapshot *snapshot, struct json *json)
{
    uint64_t next_id = take_id(range, snapshot, range->row + 1);
    JSON_ID(json, "id", range->id);
    JSON_KEY(json, "prev");
    write_neighbour(json, range->row > 0, range->previous_id);
    JSON_KEY(json, "next");
    write_neighbour(json, range->row + 1 < range->total, next_id);
    JSON_KEY(json, "lock");
    write_lock(range, snapshot, json);
    JSON_OPEN(json, "text", '"');
    range->previous_id = range->id;
    range->id = next_id;
}

/* False at the end of the document. */
static bool find_text(struct row_range *range, const struct snapshot *snapshot)
{
    while (!range->rest_of_run.size && range->next_chunk < snapshot->chunks.count) {
        const struct chunk *chunk = snapshot->chunks.items[range->next_chunk];
        if (range->next_run < chunk->run_count) {
            range->rest_of_run = component_text(&chunk->runs[range->next_run++]);
        } else {
            range->next_chunk++;
            range->next_run = 0;
        }
    }
    return range->rest_of_run.size;
}

/* Writes one run's share of the row, and returns true if the row goes on. */
static bool write_text(struct row_range *range, const struct snapshot *snapshot, struct json *json)
{
    if (!find_text(range, snapshot))
        return false;
    struct bytes text = range->rest_of_run;
    const char *newline = memchr(text.data, '\n', text.size);
    if (newline)
        text.size = (size_t)(newline + 1 - text.data);
    json_string_piece(json, text);
    range->position += text_count(text).units;
    range->rest_of_run = bytes_from(range->rest_of_run, text.size);
    return !newline;
}

bool row_range_write(struct row_range *range, const struct snapshot *snapshot, struct json *json,
                     bool in_braces)
{
    size_t enough = json->out->size + SOURCE_PIECE_BYTES, end = range->start + range->count;
    while (range->row < end && json->out->size < enough) {
        if (!range->is_open && in_braces)
            json_open(json, '{');
        if (!range->is_open)
            open_row(range, snapshot, json);
        range->is_open = write_text(range, snapshot, json);
        if (range->is_open)
            continue;
        json_close(json, '"');
        if (in_braces)
            json_close(json, '}');
        range->row++;
    }
    return range->row < end;
}

#include "front/export/export.h"

#include "net/outbox.h"

/* Rows and embeds can come to nothing, so a piece also ends after this many steps. */
#define PIECE_STEPS 16384
#define BYTES_PER_STEP 64

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

struct exporter *export_new(const struct dialect *dialect, const struct snapshot *snapshot,
                            struct buffer *out)
{
    struct exporter *exporter = NEW(struct exporter);
    *exporter = (struct exporter){dialect, snapshot, out,
                                  .state = must_have(calloc(1, MAX(1, dialect->state_size)))};
    arena_init(&exporter->scratch);
    return exporter;
}

void export_free(struct exporter *exporter)
{
    arena_free(&exporter->scratch);
    buffer_free(&exporter->text);
    buffer_free(&exporter->held);
    free(exporter->state);
    free(exporter);
}

struct bytes export_utf8(struct buffer *out, struct bytes text)
{
    struct utf8_writer writer = {0};
    out->size = 0;
    utf8_write(&writer, out, text);
    utf8_finish(&writer, out);
    return buffer_bytes(out);
}

/* False at the end. With `needs_newline`, it passes over chunks that have none. */
static bool fill(struct run_cursor *cursor, const struct snapshot *snapshot, bool needs_newline)
{
    while (!cursor->rest.size && cursor->chunk < snapshot->chunks.count) {
        const struct chunk *chunk = snapshot->chunks.items[cursor->chunk];
        if (cursor->next_run == chunk->run_count || (needs_newline && !chunk->measure.newlines)) {
            *cursor = (struct run_cursor){.chunk = cursor->chunk + 1};
        } else {
            cursor->run = &chunk->runs[cursor->next_run++];
            cursor->rest = component_text(cursor->run);
        }
    }
    return cursor->rest.size;
}

static struct bytes next_newline_attributes(const struct exporter *exporter)
{
    for (struct run_cursor ahead = exporter->cursor; fill(&ahead, exporter->snapshot, true);
         ahead.rest.size = 0)
        if (memchr(ahead.rest.data, '\n', ahead.rest.size))
            return ahead.run->attributes;
    return NO_BYTES;
}

/* Whether all that is left of the row is its line end. */
static bool is_at_line_end(const struct exporter *exporter)
{
    struct run_cursor ahead = exporter->cursor;
    if (fill(&ahead, exporter->snapshot, false) && ahead.rest.data[0] == '\r')
        ahead.rest = bytes_from(ahead.rest, 1);
    return fill(&ahead, exporter->snapshot, false) && ahead.rest.data[0] == '\n';
}

/* Formats can be large, and one run can have many rows. */
static bool take_if_new(struct bytes *known, struct bytes attributes)
{
    bool is_new = known->size != attributes.size ||
                  (known->data != attributes.data && !bytes_equal(*known, attributes));
    *known = attributes;
    return is_new;
}

/* Quill lets an item skip levels, which no list can. */
static void place_in_lists(struct row_layout *row, size_t previous_depth)
{
    size_t parents = 0;
    while (parents < previous_depth && row->lists[parents].indent < row->block.indent)
        parents++;
    struct list_level *level = &row->lists[parents];
    bool is_ordered = row->block.kind == BLOCK_ORDERED;
    row->depth = parents + 1;
    row->continues = parents < previous_depth && level->is_ordered == is_ordered;
    *level =
        (struct list_level){row->block.indent, is_ordered, row->continues ? level->count + 1 : 1};
}

static void enter_block(struct exporter *exporter, struct bytes attributes)
{
    struct row_layout previous = exporter->row, *row = &exporter->row;
    if (take_if_new(&exporter->block_attributes, attributes))
        row->block = block_read(&exporter->scratch, attributes);
    row->depth = 0;
    row->continues = (row->block.kind == BLOCK_QUOTE || row->block.kind == BLOCK_CODE) &&
                     row->block.kind == previous.block.kind &&
                     bytes_equal(row->block.language, previous.block.language);
    if (block_is_item(&row->block))
        place_in_lists(row, previous.depth);
    exporter->dialect->leave_block(exporter, &previous);
}

static const struct style *current_style(struct exporter *exporter)
{
    static const struct style none;
    if (exporter->row.block.kind == BLOCK_CODE)
        return &none;
    if (take_if_new(&exporter->style_attributes, exporter->cursor.run->attributes))
        exporter->style = style_read(&exporter->scratch, exporter->style_attributes);
    return &exporter->style;
}

/* Neither language can hold the other control characters. */
static size_t printable_size(struct bytes text)
{
    size_t size = 0;
    while (size < text.size && ((uint8_t)text.data[size] >= ' ' || text.data[size] == '\t'))
        size++;
    return size;
}

static void pass_text(struct exporter *exporter)
{
    if (exporter->text.size)
        exporter->dialect->add_text(exporter, current_style(exporter),
                                    buffer_bytes(&exporter->text));
    exporter->text.size = 0;
}

/* Gives up a high surrogate that is still waiting for its other half. */
static void finish_text(struct exporter *exporter)
{
    utf8_finish(&exporter->utf8, &exporter->text);
    pass_text(exporter);
}

static void close_row(struct exporter *exporter)
{
    exporter->dialect->close_row(exporter);
    exporter->is_row_open = false;
}

static void write_next(struct exporter *exporter)
{
    struct run_cursor *cursor = &exporter->cursor;
    struct bytes text = {cursor->rest.data, printable_size(cursor->rest)};
    struct image image;
    if (cursor->run->kind == INSERT_EMBED && exporter->row.block.kind != BLOCK_CODE &&
        image_read(&exporter->scratch, cursor->run, &image)) {
        finish_text(exporter);
        exporter->dialect->add_image(exporter, current_style(exporter), &image);
    } else if (text.size) {
        utf8_write(&exporter->utf8, &exporter->text, text);
    } else if (text.data[0] == '\n') {
        finish_text(exporter);
        close_row(exporter);
    } else if (!is_at_line_end(exporter)) {
        utf8_write(&exporter->utf8, &exporter->text, BYTES(REPLACEMENT_CHARACTER));
    }
    pass_text(exporter);
    cursor->rest = bytes_from(cursor->rest, MAX(1, text.size));
}

static void end(struct exporter *exporter)
{
    static const struct component plain;
    exporter->cursor.run = &plain;
    finish_text(exporter);
    if (exporter->is_row_open)
        close_row(exporter);
    enter_block(exporter, NO_BYTES);
    if (exporter->dialect->end)
        exporter->dialect->end(exporter);
}

bool export_write(struct exporter *exporter)
{
    if (!exporter->started && exporter->dialect->begin) {
        exporter->dialect->begin(exporter, export_utf8(&exporter->text, exporter->snapshot->title));
        exporter->text.size = 0;
    }
    exporter->started = true;
    /* An outbox asks again at once after a small piece, but waits a turn after an empty one. */
    if (exporter->steps >= PIECE_STEPS) {
        exporter->steps = 0;
        return true;
    }
    size_t enough = exporter->out->size + SOURCE_PIECE_BYTES;
    while (exporter->steps < PIECE_STEPS && exporter->out->size < enough) {
        arena_clear(&exporter->scratch);
        if (!fill(&exporter->cursor, exporter->snapshot, false)) {
            end(exporter);
            return false;
        }
        if (!exporter->is_row_open) {
            enter_block(exporter, next_newline_attributes(exporter));
            exporter->row.is_empty = is_at_line_end(exporter);
            exporter->dialect->open_row(exporter);
            exporter->is_row_open = true;
        }
        const struct component *run = exporter->cursor.run;
        size_t parsed = run->attributes.size + (run->kind == INSERT_EMBED ? run->content.size : 0);
        exporter->steps += 1 + parsed / BYTES_PER_STEP;
        write_next(exporter);
    }
    return true;
}

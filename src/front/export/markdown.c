/* CommonMark, with GitHub's strikethrough and task lists. Each row is a block of its own. */
#include "front/export/export.h"

#include "front/export/markdown_span.h"
#include "front/export/markup.h"

/* A span waits for what follows it. A longer one is written in parts. */
#define MAX_SPAN_BYTES (64 * KIB)

/* A fence is longer than any run of backticks. Past this, code is written as HTML. */
#define LONGEST_FENCE "````````````````"
#define MIN_FENCE 3

struct markdown {
    bool has_blocks;
    enum block_kind last_kind; /* that was written */
    size_t fence_size;         /* 0 until there is code */
    int content_columns[MAX_INDENT + 1];
    bool has_other_markers; /* which keep a list apart from one just before it */
    struct markdown_row row;
    struct style held_style;
};

static void add(struct exporter *exporter, const char *markup)
{
    buffer_add(exporter->out, bytes_of(markup));
}

static size_t longest_backtick_run(const struct snapshot *snapshot)
{
    size_t longest = 0, current = 0;
    VECTOR_EACH (chunk, snapshot->chunks) {
        for (size_t run = 0; run < (*chunk)->run_count; run++) {
            struct bytes text = component_text(&(*chunk)->runs[run]);
            if (!memchr(text.data, '`', text.size))
                text.size = 1;
            for (size_t i = 0; i < text.size; i++) {
                current = text.data[i] == '`' ? current + 1 : 0;
                longest = MAX(longest, current);
            }
        }
    }
    return longest;
}

/* Empty if none would be long enough. */
static struct bytes fence(struct exporter *exporter)
{
    struct markdown *markdown = exporter->state;
    if (!markdown->fence_size)
        markdown->fence_size = longest_backtick_run(exporter->snapshot) + 1;
    size_t size = MAX(MIN_FENCE, markdown->fence_size);
    return size < sizeof LONGEST_FENCE ? (struct bytes){LONGEST_FENCE, size} : NO_BYTES;
}

static void leave_block(struct exporter *exporter, const struct row_layout *previous)
{
    if (previous->block.kind != BLOCK_CODE || exporter->row.continues)
        return;
    buffer_add(exporter->out, fence(exporter).size ? fence(exporter) : BYTES("</code></pre>"));
    add(exporter, "\n");
}

static void open_item(struct exporter *exporter)
{
    struct markdown *markdown = exporter->state;
    const struct row_layout *row = &exporter->row;
    size_t level = row->depth - 1, start = exporter->out->size;
    if (!level && !row->continues)
        markdown->has_other_markers =
            markdown->last_kind >= BLOCK_ORDERED &&
            (markdown->last_kind == BLOCK_ORDERED) == row->lists[0].is_ordered &&
            !markdown->has_other_markers;
    buffer_printf(exporter->out, "%*s", level ? markdown->content_columns[level - 1] : 0, "");
    if (row->block.kind == BLOCK_ORDERED)
        buffer_printf(exporter->out, "%zu%c ", row->lists[level].count,
                      markdown->has_other_markers ? ')' : '.');
    else
        add(exporter, markdown->has_other_markers ? "* " : "- ");
    markdown->content_columns[level] = (int)(exporter->out->size - start);
    if (row->block.kind == BLOCK_CHECKED || row->block.kind == BLOCK_UNCHECKED)
        add(exporter, row->block.kind == BLOCK_CHECKED ? "[x] " : "[ ] ");
    /* A dash alone would make a heading of the item above. */
    if (row->is_empty)
        add(exporter, "&#32;");
}

static void open_code(struct exporter *exporter)
{
    struct bytes language = exporter->row.block.language;
    if (!fence(exporter).size) {
        markup_open_code(exporter->out, language);
        return;
    }
    buffer_add(exporter->out, fence(exporter));
    buffer_add(exporter->out, language);
    add(exporter, "\n");
}

/* Markdown has no empty paragraph. */
static bool is_left_out(const struct row_layout *row)
{
    return row->is_empty && row->block.kind == BLOCK_PARAGRAPH;
}

static void open_row(struct exporter *exporter)
{
    struct markdown *markdown = exporter->state;
    const struct row_layout *row = &exporter->row;
    enum block_kind kind = row->block.kind;
    if (is_left_out(row))
        return;
    if (markdown->has_blocks && !row->continues && row->depth <= 1)
        add(exporter, "\n");
    if (kind == BLOCK_HEADER)
        buffer_printf(exporter->out, "%.*s ", (int)row->block.header_level, "######");
    else if (kind == BLOCK_QUOTE)
        add(exporter, row->continues ? ">\n> " : "> ");
    else if (kind == BLOCK_CODE && !row->continues)
        open_code(exporter);
    else if (row->depth)
        open_item(exporter);
    markdown->has_blocks = true;
    if (row->depth <= 1)
        markdown->last_kind = kind;
    markdown->row = (struct markdown_row){0};
}

static void write_held(struct exporter *exporter, char next)
{
    struct markdown *markdown = exporter->state;
    if (exporter->held.size)
        markdown_write_span(&markdown->row, exporter->out, &markdown->held_style,
                            buffer_bytes(&exporter->held), next);
    exporter->held.size = 0;
}

static void add_text(struct exporter *exporter, const struct style *style, struct bytes text)
{
    struct markdown *markdown = exporter->state;
    if (exporter->row.block.kind == BLOCK_CODE) {
        (fence(exporter).size ? buffer_add : markup_add_text)(exporter->out, text);
        return;
    }
    if (exporter->held.size > MAX_SPAN_BYTES || style->marks != markdown->held_style.marks ||
        !bytes_equal(style->link, markdown->held_style.link))
        write_held(exporter,
                   (char)(style->marks || style->link.size ? BEFORE_MARKUP : text.data[0]));
    markdown->held_style = *style;
    buffer_add(&exporter->held, text);
}

static void add_image(struct exporter *exporter, const struct style *style,
                      const struct image *image)
{
    struct markdown *markdown = exporter->state;
    write_held(exporter, BEFORE_MARKUP);
    markdown_write_image(&markdown->row, exporter->out, style->link, image);
}

static void close_row(struct exporter *exporter)
{
    write_held(exporter, BEFORE_END);
    if (!is_left_out(&exporter->row))
        add(exporter, "\n");
}

const struct dialect markdown_dialect = {.state_size = sizeof(struct markdown),
                                         .leave_block = leave_block,
                                         .open_row = open_row,
                                         .add_text = add_text,
                                         .add_image = add_image,
                                         .close_row = close_row};

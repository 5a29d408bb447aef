/* A page that stands alone, and runs nothing even once it has been saved without its headers. */
#include "front/export/export.h"

#include "front/export/markup.h"

#define INDENT_EMS 3

static void add(struct exporter *exporter, const char *markup)
{
    buffer_add(exporter->out, bytes_of(markup));
}

static void begin(struct exporter *exporter, struct bytes title)
{
    add(exporter, "<!DOCTYPE html>\n<html>\n<head>\n<meta charset=\"utf-8\">\n"
                  "<meta http-equiv=\"Content-Security-Policy\" content=\"" EXPORT_POLICY "\">\n"
                  "<meta name=\"referrer\" content=\"no-referrer\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width\">\n<title>");
    markup_add_text(exporter->out, title);
    add(exporter, "</title>\n<style>p,li,h1,h2,h3,h4,h5,h6{white-space:pre-wrap}p{margin:0}"
                  "img{max-width:100%}</style>\n</head>\n<body>\n");
}

static bool styles_equal(const struct style *a, const struct style *b)
{
    return a->marks == b->marks && bytes_equal(a->link, b->link) &&
           bytes_equal(a->color, b->color) && bytes_equal(a->background, b->background);
}

static void open_style(struct exporter *exporter, const struct style *style)
{
    if (style->link.size) {
        add(exporter, "<a href=\"");
        markup_add_url(exporter->out, style->link);
        add(exporter, "\">");
    }
    if (style->color.size || style->background.size) {
        add(exporter, "<span style=\"");
        if (style->color.size)
            buffer_printf(exporter->out, "color:%.*s;", BYTES_ARGS(style->color));
        if (style->background.size)
            buffer_printf(exporter->out, "background-color:%.*s;", BYTES_ARGS(style->background));
        add(exporter, "\">");
    }
    markup_open_marks(exporter->out, style->marks);
}

static void change_style(struct exporter *exporter, const struct style *style)
{
    struct style *open = exporter->state;
    if (styles_equal(open, style))
        return;
    markup_close_marks(exporter->out, open->marks);
    if (open->color.size || open->background.size)
        add(exporter, "</span>");
    if (open->link.size)
        add(exporter, "</a>");
    open_style(exporter, style);
    *open = *style;
}

/* An item stays open for the lists inside it. White space there would show. */
static void leave_block(struct exporter *exporter, const struct row_layout *previous)
{
    const struct row_layout *row = &exporter->row;
    size_t kept_lists = row->depth && !row->continues ? row->depth - 1 : row->depth;
    for (size_t depth = previous->depth; depth > kept_lists; depth--)
        buffer_printf(exporter->out, "</li></%s>%s",
                      previous->lists[depth - 1].is_ordered ? "ol" : "ul", depth == 1 ? "\n" : "");
    if (row->depth && row->continues)
        add(exporter, row->depth == 1 ? "</li>\n" : "</li>");
    if (previous->block.kind == BLOCK_CODE && !row->continues)
        add(exporter, "</code></pre>\n");
    if (previous->block.kind == BLOCK_QUOTE && !row->continues)
        add(exporter, "</blockquote>\n");
}

static void add_row_tag(struct exporter *exporter, const char *opening)
{
    const struct block *block = &exporter->row.block;
    add(exporter, opening);
    if (block->kind == BLOCK_HEADER)
        buffer_printf(exporter->out, "h%u", block->header_level);
    else
        add(exporter, block_is_item(block) ? "li" : "p");
}

static void add_row_attributes(struct exporter *exporter)
{
    const struct block *block = &exporter->row.block;
    unsigned indent = block_is_item(block) ? 0 : block->indent;
    if (block->is_right_to_left)
        add(exporter, " dir=\"rtl\"");
    if (!block->align.size && !indent)
        return;
    add(exporter, " style=\"");
    if (block->align.size)
        buffer_printf(exporter->out, "text-align:%.*s;", BYTES_ARGS(block->align));
    if (indent)
        buffer_printf(exporter->out, "margin-inline-start:%uem;", indent * INDENT_EMS);
    add(exporter, "\"");
}

static void open_row(struct exporter *exporter)
{
    const struct row_layout *row = &exporter->row;
    enum block_kind kind = row->block.kind;
    if (kind == BLOCK_CODE) {
        if (!row->continues)
            markup_open_code(exporter->out, row->block.language);
        return;
    }
    if (!row->continues && kind == BLOCK_QUOTE)
        add(exporter, "<blockquote>\n");
    if (!row->continues && row->depth)
        add(exporter, kind == BLOCK_ORDERED ? "<ol>" : "<ul>");
    add_row_tag(exporter, "<");
    add_row_attributes(exporter);
    add(exporter, ">");
    if (kind == BLOCK_CHECKED || kind == BLOCK_UNCHECKED)
        buffer_printf(exporter->out, "<input type=\"checkbox\" disabled%s> ",
                      kind == BLOCK_CHECKED ? " checked" : "");
    if (row->is_empty)
        add(exporter, "<br>");
}

static void add_text(struct exporter *exporter, const struct style *style, struct bytes text)
{
    change_style(exporter, style);
    markup_add_text(exporter->out, text);
}

static void add_image(struct exporter *exporter, const struct style *style,
                      const struct image *image)
{
    change_style(exporter, style);
    add(exporter, "<img src=\"");
    markup_add_url(exporter->out, image->source);
    add(exporter, "\" alt=\"");
    markup_add_text(exporter->out, export_utf8(&exporter->held, image->alt));
    add(exporter, "\"");
    if (image->width)
        buffer_printf(exporter->out, " width=\"%u\"", image->width);
    if (image->height)
        buffer_printf(exporter->out, " height=\"%u\"", image->height);
    add(exporter, ">");
}

static void close_row(struct exporter *exporter)
{
    change_style(exporter, &(struct style){0});
    if (exporter->row.block.kind == BLOCK_CODE) {
        add(exporter, "\n");
    } else if (!exporter->row.depth) {
        add_row_tag(exporter, "</");
        add(exporter, ">\n");
    }
}

static void end(struct exporter *exporter)
{
    add(exporter, "</body>\n</html>\n");
}

const struct dialect html_dialect = {
    sizeof(struct style), begin, leave_block, open_row, add_text, add_image, close_row, end};

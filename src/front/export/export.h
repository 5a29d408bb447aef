/* export: a snapshot with rows as HTML or Markdown, written in pieces.
 *
 * export.c walks the rows and works out their structure, and a dialect writes them. */
#pragma once

#include "base/text.h"
#include "front/export/formats.h"
#include "state/snapshot.h"

/* What a browser may do with an export. */
#define EXPORT_POLICY "default-src 'none'; style-src 'unsafe-inline'; img-src http: https: data:"

struct list_level {
    unsigned indent;
    bool is_ordered;
    size_t count; /* of its items so far */
};

struct row_layout {
    struct block block;
    bool is_empty;
    bool continues; /* the quote, the code or the list at its depth that earlier rows began */
    size_t depth;   /* of lists; 0 for a row that is no item */
    struct list_level lists[MAX_INDENT + 1];
};

struct exporter;

/* Text is UTF-8, and has no newline. Inside code it has no style, and there are no images. */
struct dialect {
    size_t state_size;
    void (*begin)(struct exporter *exporter, struct bytes title); /* optional */
    /* `exporter->row` is the new one. At the end this comes once more, with an empty paragraph. */
    void (*leave_block)(struct exporter *exporter, const struct row_layout *previous);
    void (*open_row)(struct exporter *exporter);
    void (*add_text)(struct exporter *exporter, const struct style *style, struct bytes text);
    void (*add_image)(struct exporter *exporter, const struct style *style,
                      const struct image *image);
    void (*close_row)(struct exporter *exporter);
    void (*end)(struct exporter *exporter); /* optional */
};

extern const struct dialect html_dialect, markdown_dialect;

struct run_cursor {
    size_t chunk, next_run;
    const struct component *run;
    struct bytes rest; /* of its plain text */
};

struct exporter {
    const struct dialect *dialect;
    const struct snapshot *snapshot;
    struct buffer *out;
    struct row_layout row;
    void *state;        /* the dialect's; all zeros at first */
    struct buffer held; /* likewise */

    bool started, is_row_open;
    size_t steps; /* since the last pause */
    struct run_cursor cursor;
    struct bytes style_attributes, block_attributes; /* that were read last */
    struct style style;
    struct utf8_writer utf8;
    struct buffer text;
    struct arena scratch;
};

/* The snapshot and `out` must outlast it. */
struct exporter *export_new(const struct dialect *dialect, const struct snapshot *snapshot,
                            struct buffer *out);

/* Adds the next piece to `out`, and returns true if there are more. */
bool export_write(struct exporter *exporter);
void export_free(struct exporter *exporter);

/* Stored text as UTF-8, in place of what `out` held. */
struct bytes export_utf8(struct buffer *out, struct bytes text);

/* table: aligned columns for people to read. */
#pragma once

#include "base/buffer.h"

#define TABLE_MAX_COLUMNS 12

/* Cells are added row by row. */
struct table {
    size_t columns;
    VECTOR(char *) cells;
    size_t widths[TABLE_MAX_COLUMNS];
};

void table_add(struct table *table, const char *format, ...) PRINTF_LIKE(2);

/* `headings` is separated by spaces. */
struct table table_start(const char *headings);

/* For users' text, which may hold zeros. */
void table_add_text(struct table *table, struct bytes text);

/* Between rows: prints those so far if they are many, so that a long table takes little memory. */
void table_print_if_long(struct table *table);

/* Also frees it. */
void table_print(struct table *table);

/* May be called again. */
void table_free(struct table *table);

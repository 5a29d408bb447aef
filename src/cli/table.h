/* table: aligned columns for people to read. */
#pragma once

#include "base/buffer.h"

/* Cells are added row by row. */
struct table {
    size_t columns;
    VECTOR(char *) cells;
};

void table_add(struct table *table, const char *format, ...) PRINTF_LIKE(2);

/* `headings` is separated by spaces. */
struct table table_start(const char *headings);

/* Also frees it. */
void table_print(struct table *table);

/* May be called again. */
void table_free(struct table *table);

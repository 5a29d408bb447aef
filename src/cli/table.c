#include "cli/table.h"

#include <stdarg.h>
#include <stdio.h>

#include "cli/printable.h"

#define LONG_ROWS 1000

void table_add_text(struct table *table, struct bytes text)
{
    struct buffer cell = {0};
    printable_add(&cell, text);
    buffer_string(&cell);
    VECTOR_PUSH(table->cells, cell.data);
}

void table_add(struct table *table, const char *format, ...)
{
    char *cell;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&cell, format, arguments) < 0)
        fatal("out of memory");
    va_end(arguments);
    table_add_text(table, bytes_of(cell));
    free(cell);
}

struct table table_start(const char *headings)
{
    struct table table = {0};
    for (struct bytes rest = bytes_of(headings); rest.size; table.columns++) {
        struct bytes heading = bytes_split(&rest, ' ');
        table_add(&table, "%.*s", BYTES_ARGS(heading));
    }
    ASSERT(table.columns <= TABLE_MAX_COLUMNS);
    return table;
}

void table_print(struct table *table)
{
    for (size_t i = 0; i < table->cells.count; i++) {
        size_t column = i % table->columns;
        if (column + 1 < table->columns)
            table->widths[column] =
                MAX(table->widths[column], printable_width(table->cells.items[i]));
    }
    for (size_t i = 0; i < table->cells.count; i++) {
        const char *cell = table->cells.items[i];
        size_t column = i % table->columns;
        if (column + 1 == table->columns)
            puts(cell);
        else
            printf("%s%*s  ", cell, (int)(table->widths[column] - printable_width(cell)), "");
    }
    table_free(table);
}

void table_print_if_long(struct table *table)
{
    if (table->cells.count >= LONG_ROWS * table->columns)
        table_print(table);
}

void table_free(struct table *table)
{
    VECTOR_EACH (cell, table->cells)
        free(*cell);
    VECTOR_FREE(table->cells);
}

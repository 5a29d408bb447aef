#include "cli/table.h"

#include <stdarg.h>
#include <stdio.h>

void table_add(struct table *table, const char *format, ...)
{
    char *cell;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&cell, format, arguments) < 0)
        fatal("out of memory");
    va_end(arguments);
    for (char *c = cell; *c; c++)
        *c = iscntrl((uint8_t)*c) ? '?' : *c;
    VECTOR_PUSH(table->cells, cell);
}

struct table table_start(const char *headings)
{
    struct table table = {0};
    for (struct bytes rest = bytes_of(headings); rest.size; table.columns++) {
        struct bytes heading = bytes_split(&rest, ' ');
        table_add(&table, "%.*s", BYTES_ARGS(heading));
    }
    return table;
}

void table_print(struct table *table)
{
    for (size_t i = 0; i < table->cells.count; i++) {
        size_t column = i % table->columns, width = 0;
        for (size_t other = column; other < table->cells.count; other += table->columns)
            width = MAX(width, strlen(table->cells.items[other]));
        if (column + 1 == table->columns)
            puts(table->cells.items[i]);
        else
            printf("%-*s  ", (int)width, table->cells.items[i]);
    }
    table_free(table);
}

void table_free(struct table *table)
{
    VECTOR_EACH (cell, table->cells)
        free(*cell);
    VECTOR_FREE(table->cells);
}

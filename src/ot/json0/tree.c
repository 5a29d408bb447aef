#include "ot/json0/tree.h"

#include "ot/json0/scanner.h"

/* Nothing here is rationed. */
#define SCANNER_AT(rope, position) scanner_at(rope, position, &(size_t){0})

enum json0_kind json0_kind_at(const struct rope *rope, size_t position)
{
    struct scanner scanner = SCANNER_AT(rope, position);
    enum marker marker = scanner_peek(&scanner);
    if (marker == OPEN_ARRAY || marker == OPEN_OBJECT)
        return marker == OPEN_ARRAY ? JSON0_ARRAY : JSON0_OBJECT;
    if (marker != MARK_LITERAL)
        return marker == MARK_STRING ? JSON0_STRING : JSON0_NULL;
    scanner_step(&scanner);
    char first = (char)scanner_peek(&scanner);
    return first == 'n' ? JSON0_NULL : first == 't' || first == 'f' ? JSON0_BOOLEAN : JSON0_NUMBER;
}

bool json0_member(const struct rope *rope, size_t *position, struct bytes key)
{
    struct scanner scanner = SCANNER_AT(rope, *position), item;
    if (scanner_peek(&scanner) != OPEN_OBJECT || !scanner_find_member(&scanner, key, &item))
        return false;
    *position = scanner_position(&scanner);
    return true;
}

bool json0_element(const struct rope *rope, size_t *position, size_t index)
{
    struct scanner scanner = SCANNER_AT(rope, *position), item;
    if (scanner_peek(&scanner) != OPEN_ARRAY || !scanner_find_element(&scanner, index, &item))
        return false;
    *position = scanner_position(&scanner);
    return true;
}

bool json0_next_element(const struct rope *rope, size_t *position)
{
    struct scanner scanner = SCANNER_AT(rope, *position);
    scanner_pass_value(&scanner);
    if (scanner_peek(&scanner) != MARK_ITEM)
        return false;
    *position = scanner_position(&scanner) + 1;
    return true;
}

size_t json0_count(const struct rope *rope, size_t position)
{
    struct scanner scanner = SCANNER_AT(rope, position);
    if (scanner_peek(&scanner) != OPEN_ARRAY && scanner_peek(&scanner) != OPEN_OBJECT)
        return 0;
    scanner_step(&scanner);
    return scanner_find_item(&scanner, SIZE_MAX);
}

size_t json0_end(const struct rope *rope, size_t position)
{
    struct scanner scanner = SCANNER_AT(rope, position);
    scanner_pass_value(&scanner);
    return scanner_position(&scanner);
}

value json0_read(struct arena *arena, const struct rope *rope, size_t position)
{
    return tokens_to_value(arena, scanner_copy_value(arena, SCANNER_AT(rope, position)));
}

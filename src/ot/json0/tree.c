#include "ot/json0/tree.h"

#include "ot/json0/cursor.h"

/* Nothing here is rationed. */
#define CURSOR_AT(rope, position) cursor_at(rope, position, &(size_t){0})

enum json0_kind json0_kind_at(const struct rope *rope, size_t position)
{
    struct cursor cursor = CURSOR_AT(rope, position);
    enum marker marker = cursor_peek(&cursor);
    if (marker == OPEN_ARRAY || marker == OPEN_OBJECT)
        return marker == OPEN_ARRAY ? JSON0_ARRAY : JSON0_OBJECT;
    if (marker != MARK_LITERAL)
        return marker == MARK_STRING ? JSON0_STRING : JSON0_NULL;
    cursor_step(&cursor);
    char first = (char)cursor_peek(&cursor);
    return first == 'n' ? JSON0_NULL : first == 't' || first == 'f' ? JSON0_BOOLEAN : JSON0_NUMBER;
}

bool json0_member(const struct rope *rope, size_t *position, struct bytes key)
{
    struct cursor cursor = CURSOR_AT(rope, *position), item;
    if (cursor_peek(&cursor) != OPEN_OBJECT || !cursor_find_member(&cursor, key, &item))
        return false;
    *position = cursor_position(&cursor);
    return true;
}

bool json0_element(const struct rope *rope, size_t *position, size_t index)
{
    struct cursor cursor = CURSOR_AT(rope, *position), item;
    if (cursor_peek(&cursor) != OPEN_ARRAY || !cursor_find_element(&cursor, index, &item))
        return false;
    *position = cursor_position(&cursor);
    return true;
}

bool json0_next_element(const struct rope *rope, size_t *position)
{
    struct cursor cursor = CURSOR_AT(rope, *position);
    cursor_pass_value(&cursor);
    if (cursor_peek(&cursor) != MARK_ITEM)
        return false;
    *position = cursor_position(&cursor) + 1;
    return true;
}

size_t json0_count(const struct rope *rope, size_t position)
{
    struct cursor cursor = CURSOR_AT(rope, position);
    if (cursor_peek(&cursor) != OPEN_ARRAY && cursor_peek(&cursor) != OPEN_OBJECT)
        return 0;
    cursor_step(&cursor);
    return cursor_find_item(&cursor, SIZE_MAX);
}

size_t json0_end(const struct rope *rope, size_t position)
{
    struct cursor cursor = CURSOR_AT(rope, position);
    cursor_pass_value(&cursor);
    return cursor_position(&cursor);
}

value json0_read(struct arena *arena, const struct rope *rope, size_t position)
{
    return tokens_to_value(arena, cursor_copy_value(arena, CURSOR_AT(rope, position)));
}

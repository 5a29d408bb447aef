#include "front/query/order.h"

#include "ot/json0/tokens.h"

#define SIGN_BIT (1ULL << 63)

enum rank rank_of_value(const value *v)
{
    switch (v->type) {
    case MSGPACK_OBJECT_NIL:
        return RANK_NULL;
    case MSGPACK_OBJECT_BOOLEAN:
        return RANK_BOOLEAN;
    case MSGPACK_OBJECT_STR:
    case MSGPACK_OBJECT_BIN:
        return RANK_STRING;
    case MSGPACK_OBJECT_MAP:
        return RANK_OBJECT;
    case MSGPACK_OBJECT_ARRAY:
        return RANK_ARRAY;
    default:
        return RANK_NUMBER;
    }
}

static void add_number(struct buffer *out, const value *v)
{
    double number = 0;
    uint64_t bits = 0;
    if (number_from_value(v, &number) && number != 0) /* -0 is 0 */
        memcpy(&bits, &number, sizeof bits);
    bytes_put_number(buffer_extend(out, 8), 8, bits & SIGN_BIT ? ~bits : bits | SIGN_BIT);
}

/* MongoDB goes by code points, so surrogates move above all other units. Each byte rises by one,
 * to leave zero for the end. */
static void add_text(struct buffer *out, struct bytes text, size_t enough)
{
    size_t size = MIN(text.size, enough - MIN(enough, out->size));
    char *place = buffer_extend(out, size);
    for (size_t i = 0; i < size; i++) {
        bool opens_surrogate =
            text.data[i] == '\xed' && i + 1 < text.size && (uint8_t)text.data[i + 1] >= 0xa0;
        place[i] = (char)((opens_surrogate ? 0xf0 : (uint8_t)text.data[i]) + 1);
    }
    order_add_rank(out, RANK_END);
}

/* `name` is NULL unless the value is a member of an object. */
static void add_head(struct buffer *out, enum rank rank, const struct bytes *name, size_t enough)
{
    order_add_rank(out, rank);
    if (name)
        add_text(out, *name, enough);
}

static void add_value(struct buffer *out, const struct bytes *name, const value *v, size_t enough)
{
    enum rank rank = rank_of_value(v);
    add_head(out, rank, name, enough);
    if (rank == RANK_NUMBER) {
        add_number(out, v);
    } else if (rank == RANK_BOOLEAN) {
        buffer_add_char(out, (char)v->via.boolean);
    } else if (rank == RANK_STRING) {
        add_text(out, value_bytes(v), enough);
    } else if (rank == RANK_ARRAY) {
        for (size_t i = 0; i < v->via.array.size && out->size < enough; i++)
            add_value(out, NULL, &v->via.array.ptr[i], enough);
        order_add_rank(out, RANK_END);
    } else if (rank == RANK_OBJECT) {
        for (size_t i = 0; i < v->via.map.size && out->size < enough; i++) {
            struct bytes key = value_bytes(&v->via.map.ptr[i].key);
            add_value(out, &key, &v->via.map.ptr[i].val, enough);
        }
        order_add_rank(out, RANK_END);
    }
}

void order_add_value(struct buffer *out, const value *v, size_t enough)
{
    add_value(out, NULL, v, enough);
}

static enum marker take_marker(struct bytes *tokens)
{
    enum marker marker = tokens_first(*tokens);
    *tokens = bytes_from(*tokens, tokens->size > 0);
    return marker;
}

static void add_tokens(struct buffer *out, const struct bytes *name, struct bytes *tokens,
                       size_t enough)
{
    enum marker marker = take_marker(tokens);
    if (marker != OPEN_ARRAY && marker != OPEN_OBJECT) {
        struct bytes text = tokens_take_text(tokens);
        value scalar = marker == MARK_STRING ? value_of_string(text) : literal_value(text);
        add_value(out, name, &scalar, enough);
        return;
    }
    add_head(out, marker == OPEN_ARRAY ? RANK_ARRAY : RANK_OBJECT, name, enough);
    while (out->size < enough && take_marker(tokens) == MARK_ITEM) {
        struct bytes key = tokens_take_text(tokens);
        if (marker == OPEN_OBJECT)
            take_marker(tokens);
        add_tokens(out, marker == OPEN_OBJECT ? &key : NULL, tokens, enough);
    }
    order_add_rank(out, RANK_END);
}

void order_add_tokens(struct buffer *out, struct bytes tokens, size_t enough)
{
    add_tokens(out, NULL, &tokens, enough);
}

int order_compare(const void *a, const void *b)
{
    return bytes_compare(*(const struct bytes *)a, *(const struct bytes *)b);
}

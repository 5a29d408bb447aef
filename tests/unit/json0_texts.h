/* json0_texts: documents and ops for tests, from formatted text. */
#pragma once

#include "ot/type.h"
#include "unit/property.h"

static const struct content_limits roomy = {.size_bytes = 64 * MIB, .depth = 128};
static struct error error;

static inline value parsed(struct test_case *test, struct buffer *text)
{
    value v;
    CHECK(json_parse(&test->arena, buffer_move(text, &test->arena), VALUE_MAX_DEPTH, &v, &error));
    return v;
}

static inline struct rope rope_of(struct test_case *test, struct buffer *text)
{
    struct rope rope = {0};
    struct delta content;
    value data = parsed(test, text);
    CHECK(json0_type.parse_content(&test->arena, &data, &content, &error));
    rope_apply(&rope, content, &(uint64_t){1}, &test->arena);
    return rope;
}

static inline struct delta op_of(struct test_case *test, struct buffer *text)
{
    struct delta op;
    value components = parsed(test, text);
    CHECK(json0_type.parse_op(&test->arena, &components, &op, &error));
    return op;
}

static struct buffer spare;

/* A text for the functions above, with ' for ". */
static inline struct buffer *quoted(struct buffer *text)
{
    for (size_t i = 0; i < text->size; i++)
        if (text->data[i] == '\'')
            text->data[i] = '"';
    return text;
}

#define TEXT(...) (buffer_printf(&spare, __VA_ARGS__), quoted(&spare))

/* An opening, `count` items that are numbered from 0, and a closing. */
#define SERIES(opening, count, closing, ...)                    \
    ({                                                          \
        buffer_printf(&spare, opening);                         \
        for (size_t n = 0, count_ = (count); n < count_; n++) { \
            buffer_printf(&spare, n ? "," : " ");               \
            buffer_printf(&spare, __VA_ARGS__);                 \
        }                                                       \
        TEXT(closing);                                          \
    })

static inline void commit(struct test_case *test, struct rope *rope, struct delta *op)
{
    CHECK(json0_type.check(&test->arena, rope, op, &roomy, &error));
    CHECK(json0_type.apply(rope, *op, &(uint64_t){1}, &test->arena));
}

static inline struct bytes written(struct test_case *test, value v)
{
    struct buffer text = {0};
    json_value(&(struct json){.out = &text}, &v);
    return buffer_move(&text, &test->arena);
}

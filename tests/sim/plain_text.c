#include "sim/plain_text.h"

#include "sim/sim.h"

static void format(char *text, const struct component *component)
{
    bool is_bold = bytes_equal(component->attributes, BOLD);
    for (size_t i = 0; component->attributes.size && i < component->length; i++)
        text[i] = (char)(is_bold ? toupper(text[i]) : tolower(text[i]));
}

void plain_text_read(struct buffer *text, const struct rope *rope, size_t start, size_t length)
{
    struct rope_cursor cursor = rope_seek(rope, start);
    text->size = 0;
    buffer_reserve(text, 1);
    for (struct component piece;
         text->size < length && rope_take(&cursor, length - text->size, &piece);) {
        buffer_add(text, piece.content);
        format(text->data + text->size - piece.length, &piece);
    }
}

void plain_text_apply(struct buffer *text, struct delta op)
{
    size_t position = 0;
    VECTOR_EACH (component, op) {
        size_t length = component->length, rest = text->size - position;
        EXPECT_OR(component_inserts(component) || length <= rest,
                  "diverged: an op reaches past the end of the text");
        if (component->kind == DELETE) {
            memmove(text->data + position, text->data + position + length, rest - length);
            text->size -= length;
            continue;
        }
        if (component_inserts(component)) {
            buffer_extend(text, length);
            memmove(text->data + position + length, text->data + position, rest);
            memcpy(text->data + position, component->content.data, length);
        }
        format(text->data + position, component);
        position += length;
    }
}

#include "ot/delta.h"

#include "base/text.h"

struct component component_take(struct component *component, uint32_t length)
{
    struct component head = *component;
    if (length < head.length) {
        head.length = length;
        if (head.content.size) {
            head.content = text_prefix(head.content, component->length, length);
            component->content = bytes_from(component->content, head.content.size);
        }
    }
    component->length -= head.length;
    return head;
}

bool components_equal(const struct component *a, const struct component *b)
{
    return a->kind == b->kind && bytes_equal(a->content, b->content) &&
           bytes_equal(a->attributes, b->attributes);
}

size_t component_newlines(const struct component *component)
{
    return component->kind == INSERT_TEXT ? text_count(component->content).newlines : 0;
}

void delta_append(struct delta_builder *builder, struct component component)
{
    if (builder->count == builder->capacity) {
        builder->capacity = MAX(4, builder->capacity * 2);
        struct component *items = arena_allocate(builder->arena, builder->capacity * sizeof *items);
        if (builder->count)
            memcpy(items, builder->items, builder->count * sizeof *items);
        builder->items = items;
    }
    builder->items[builder->count++] = component;
}

static void join_text(struct delta_builder *builder, struct bytes *text, struct bytes more)
{
    size_t size = text->size + more.size;
    if (text->data != builder->joined_text || size > builder->joined_capacity) {
        builder->joined_capacity = 2 * size;
        builder->joined_text = arena_allocate(builder->arena, builder->joined_capacity);
        memcpy(builder->joined_text, text->data, text->size);
    }
    memcpy(builder->joined_text + text->size, more.data, more.size);
    *text = (struct bytes){builder->joined_text, size};
}

void delta_push(struct delta_builder *builder, struct component component)
{
    if (!component.length)
        return;
    size_t place = builder->count;
    if (place && builder->items[place - 1].kind == DELETE && component_inserts(&component) &&
        !builder->keeps_order)
        place--;

    struct component *before = place ? &builder->items[place - 1] : NULL;
    if (before && before->kind == component.kind && component.kind != INSERT_EMBED &&
        bytes_equal(before->attributes, component.attributes)) {
        before->length += component.length;
        if (before->content.size && component.content.size)
            join_text(builder, &before->content, component.content);
        else
            before->content = NO_BYTES;
    } else if (place < builder->count) {
        delta_append(builder, builder->items[place]);
        builder->items[place] = component;
    } else {
        delta_append(builder, component);
    }
}

struct delta delta_finish(struct delta_builder *builder)
{
    if (builder->count && component_skips(&builder->items[builder->count - 1]))
        builder->count--;
    return (struct delta){builder->items, builder->count};
}

static void advance(struct delta_reader *reader)
{
    reader->ended = !reader->rest.count;
    if (reader->ended) {
        reader->head = (struct component){.kind = RETAIN, .length = UINT32_MAX};
    } else {
        reader->head = *reader->rest.items++;
        reader->rest.count--;
    }
}

struct delta_reader delta_read(struct delta delta)
{
    struct delta_reader reader = {.rest = delta};
    advance(&reader);
    return reader;
}

struct component delta_take(struct delta_reader *reader, uint32_t length)
{
    struct component piece = component_take(&reader->head, length);
    if (!reader->head.length || reader->ended)
        advance(reader);
    return piece;
}

static bool leaves_alone(const struct component *component, bool formats)
{
    return formats ? component_skips(component) : component->kind == RETAIN;
}

bool delta_next_change(struct delta op, bool formats, struct change *change)
{
    struct delta done = change->components;
    size_t next = done.items ? (size_t)(done.items - op.items) + done.count : 0;
    struct change found = {.position = change->position + change->old_length,
                           .new_position = change->new_position + change->new_length};
    for (; next < op.count && leaves_alone(&op.items[next], formats); next++) {
        found.position += op.items[next].length;
        found.new_position += op.items[next].length;
    }
    if (next == op.count)
        return false;
    found.components.items = &op.items[next];
    for (; next < op.count && !leaves_alone(&op.items[next], formats); next++) {
        const struct component *component = &op.items[next];
        found.old_length += component_inserts(component) ? 0 : component->length;
        found.new_length += component->kind == DELETE ? 0 : component->length;
        found.components.count++;
    }
    *change = found;
    return true;
}

/* delta: an op or a document, as a list of components.
 *
 * A delta borrows its components and their bytes, usually from an arena. */
#pragma once

#include "base/memory.h"

/* No op spans more units, so sums of lengths fit 32 bits. */
#define DELTA_MAX_UNITS (1U << 30)

enum component_kind {
    RETAIN,
    DELETE,
    INSERT_TEXT,
    INSERT_EMBED
};

struct component {
    enum component_kind kind;
    uint32_t length;         /* in UTF-16 units, never 0; an embed is 1 */
    struct bytes content;    /* the text, or the embed packed canonically; a delete may have text */
    struct bytes attributes; /* a map packed canonically, or empty for none */
};

struct delta {
    const struct component *items;
    size_t count;
};

struct range {
    size_t start, end;
};

static inline bool component_inserts(const struct component *component)
{
    return component->kind >= INSERT_TEXT;
}

static inline bool component_skips(const struct component *component)
{
    return component->kind == RETAIN && !component->attributes.size;
}

/* An insert as plain text, in which U+FFFC stands for an embed so that positions still hold. */
static inline struct bytes component_text(const struct component *insert)
{
    return insert->kind == INSERT_TEXT ? insert->content : BYTES("\xef\xbf\xbc");
}

/* Cuts up to `length` units off the front of `component`, and returns them. */
struct component component_take(struct component *component, uint32_t length);

/* Whether two inserts have the same content and formats. */
bool components_equal(const struct component *a, const struct component *b);

size_t component_newlines(const struct component *component);

/* Start one with only `arena` set. */
struct delta_builder {
    struct arena *arena;
    bool keeps_order; /* of inserts and deletes, which decides ties in plain text */
    struct component *items;
    size_t count, capacity;
    char *joined_text; /* the last text that was joined, with room to grow */
    size_t joined_capacity;
};

/* Adds the component as it is. */
void delta_append(struct delta_builder *builder, struct component component);

/* Adds it in normal form: joined with its like, inserts before a delete, nothing of length 0. */
void delta_push(struct delta_builder *builder, struct component component);

static inline void delta_push_skip(struct delta_builder *builder, size_t length)
{
    delta_push(builder, (struct component){.kind = RETAIN, .length = (uint32_t)length});
}

static inline void delta_push_delete(struct delta_builder *builder, size_t length)
{
    delta_push(builder, (struct component){.kind = DELETE, .length = (uint32_t)length});
}

/* Drops a final skip. */
struct delta delta_finish(struct delta_builder *builder);

/* Reads a delta in pieces. Past its end, `head` is an endless skip. */
struct delta_reader {
    struct component head;
    struct delta rest;
    bool ended;
};

struct delta_reader delta_read(struct delta delta);
struct component delta_take(struct delta_reader *reader, uint32_t length);

/* A change is a stretch of an op with no skip inside it. */
struct change {
    struct delta components;
    size_t position;     /* in the document before the op */
    size_t new_position; /* after it */
    size_t old_length, new_length;
};

/* Moves `change`, all zeros at first, to the op's next one. Formats count as changes only with
 * `formats`. At the end it returns false. */
bool delta_next_change(struct delta op, bool formats, struct change *change);

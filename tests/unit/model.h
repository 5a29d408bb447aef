/* model: a document as a plain array with one cell for each unit, too simple to be wrong. */
#pragma once

#include "base/pack.h"
#include "base/text.h"
#include "ot/rope.h"
#include "unit/property.h"

/* A set of formats is a mask of these. */
enum format {
    BOLD = 1,
    ITALIC = 2,
    LINK = 4,
    ALL_FORMATS = 7
};

#define LINK_BYTES 200

struct cell {
    uint32_t content; /* a unit, or the size of an embed */
    uint8_t formats;
    bool is_embed;
};

struct model {
    struct cell *cells;
    size_t length;
};

struct restyle {
    unsigned added, removed;
};

static inline struct bytes pack_restyle(struct restyle restyle)
{
    static struct buffer known[ALL_FORMATS + 1][ALL_FORMATS + 1];
    static const char link[LINK_BYTES];
    struct buffer *out = &known[restyle.added][restyle.removed];
    unsigned named = restyle.added | restyle.removed;
    if (!named || out->size)
        return buffer_bytes(out);
    pack_map(out, (size_t)__builtin_popcount(named));
    for (unsigned bit = 0, format = 1; format <= named; bit++, format <<= 1) {
        if (!(named & format))
            continue;
        pack_string(out, (struct bytes){&"bil"[bit], 1});
        if (restyle.removed & format)
            msgpack_pack_nil(PACKER(out));
        else
            pack_string(out, (struct bytes){link, format == LINK ? LINK_BYTES : 1});
    }
    return buffer_bytes(out);
}

static inline struct restyle unpack_restyle(struct bytes attributes)
{
    for (unsigned removed = 0; removed <= ALL_FORMATS; removed++)
        for (unsigned added = 0; added <= ALL_FORMATS; added++)
            if (!(added & removed) &&
                bytes_equal(attributes, pack_restyle((struct restyle){added, removed})))
                return (struct restyle){added, removed};
    fail_case("the attributes are ones that the test made", __FILE__, __LINE__);
}

static inline bool cell_is_newline(struct cell cell)
{
    return !cell.is_embed && cell.content == '\n';
}

static inline bool cells_equal(const struct cell *a, const struct cell *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (a[i].content != b[i].content || a[i].formats != b[i].formats ||
            a[i].is_embed != b[i].is_embed)
            return false;
    return true;
}

static inline bool models_equal(struct model a, struct model b)
{
    return a.length == b.length && cells_equal(a.cells, b.cells, a.length);
}

/* The model must have room. */
static inline void model_add(struct model *model, const struct component *insert)
{
    struct cell cell = {(uint32_t)insert->content.size,
                        (uint8_t)unpack_restyle(insert->attributes).added,
                        insert->kind == INSERT_EMBED};
    struct bytes text = insert->content;
    for (size_t i = 0; i < insert->length; i++) {
        if (!cell.is_embed)
            text = bytes_from(text, text_decode(text, &cell.content));
        model->cells[model->length++] = cell;
    }
    CHECK(cell.is_embed || !text.size);
}

static inline struct model model_with_room(struct arena *arena, size_t length)
{
    return (struct model){arena_allocate(arena, (length + 1) * sizeof(struct cell)), 0};
}

/* Applies `op` from `position` on. */
static inline struct model model_apply(struct arena *arena, struct model old, size_t position,
                                       struct delta op)
{
    size_t room = old.length;
    for (size_t i = 0; i < op.count; i++)
        room += component_inserts(&op.items[i]) ? op.items[i].length : 0;
    struct model result = model_with_room(arena, room);
    for (; result.length < position; result.length++)
        result.cells[result.length] = old.cells[result.length];
    for (const struct component *step = op.items; step != op.items + op.count; step++) {
        if (component_inserts(step)) {
            model_add(&result, step);
            continue;
        }
        CHECK(position + step->length <= old.length);
        struct restyle restyle = unpack_restyle(step->attributes);
        for (size_t i = 0; step->kind == RETAIN && i < step->length; i++) {
            struct cell cell = old.cells[position + i];
            cell.formats = (uint8_t)((cell.formats | restyle.added) & ~restyle.removed);
            result.cells[result.length++] = cell;
        }
        position += step->length;
    }
    while (position < old.length)
        result.cells[result.length++] = old.cells[position++];
    return result;
}

static inline struct model model_of_rope(struct arena *arena, const struct rope *rope)
{
    struct model model = model_with_room(arena, rope_length(rope));
    struct rope_cursor cursor = rope_seek(rope, 0);
    for (struct component piece; rope_take(&cursor, SIZE_MAX, &piece);)
        model_add(&model, &piece);
    return model;
}

/* As in a lock's range, length + 1 is where the last row ends. */
static inline bool model_starts_row(struct model model, size_t position)
{
    return !position || position == model.length + 1 ||
           (position <= model.length && cell_is_newline(model.cells[position - 1]));
}

#define DELETED SIZE_MAX

/* Where `op` takes each position up to `length`, which stands for the end and always survives. */
static inline size_t *trace_positions(struct arena *arena, size_t length, struct delta op)
{
    size_t *places = arena_allocate(arena, (length + 1) * sizeof *places), old = 0, new = 0;
    for (const struct component *step = op.items; step != op.items + op.count; step++) {
        if (component_inserts(step))
            new += step->length;
        else
            for (size_t i = 0; i < step->length; i++)
                places[old++] = step->kind == DELETE ? DELETED : new ++;
    }
    while (old <= length)
        places[old++] = new ++;
    return places;
}

#include "state/edit.h"

#include "base/chore.h"
#include "base/pack.h"
#include "ot/delta_codec.h"

/* One small number holds the kind, whether it is imported, and the type of the rest. */
#define KIND_MASK 3U
#define IMPORTED_BIT 4U
#define TYPE_SHIFT 3

struct edit *edit_clone(const struct edit *edit)
{
    size_t count = edit->delta.count;
    size_t size = sizeof *edit + count * sizeof(struct component) + edit->author.user.size +
                  edit->author.source.size + edit->amendment.size;
    for (size_t i = 0; i < count; i++)
        size += edit->delta.items[i].content.size + edit->delta.items[i].attributes.size;

    struct edit *copy = allocate(size);
    struct component *items = (struct component *)(copy + 1);
    char *place = (char *)(items + count);
    *copy = *edit;
    copy->references = 1;
    copy->size_bytes = size;
    copy->author.user = bytes_place(&place, edit->author.user);
    copy->author.source = bytes_place(&place, edit->author.source);
    copy->amendment = bytes_place(&place, edit->amendment);
    copy->delta.items = items;
    for (size_t i = 0; i < count; i++) {
        items[i] = edit->delta.items[i];
        items[i].content = bytes_place(&place, items[i].content);
        items[i].attributes = bytes_place(&place, items[i].attributes);
    }
    return copy;
}

struct edit *edit_hold(struct edit *edit)
{
    edit->references++;
    return edit;
}

void edit_release(struct edit *edit)
{
    if (--edit->references == 0)
        chore_free_memory(edit, edit->size_bytes);
}

void edit_pack_body(struct buffer *out, const struct edit *edit)
{
    pack_uint(out, edit->type << TYPE_SHIFT | (edit->is_imported ? IMPORTED_BIT : 0) | edit->kind);
    delta_pack(out, edit->delta);
    if (edit->amendment.size)
        pack_binary(out, edit->amendment);
}

void edit_read_body(struct arena *arena, struct fields *fields, struct edit *edit)
{
    uint32_t bits = fields_small(fields, TYPE_LAST << TYPE_SHIFT | IMPORTED_BIT | KIND_MASK);
    edit->kind = (enum edit_kind)(bits & KIND_MASK);
    edit->is_imported = bits & IMPORTED_BIT;
    edit->type = (enum document_type)(bits >> TYPE_SHIFT);
    if (edit->kind > EDIT_DELETE || (edit->kind == EDIT_DELETE) != !edit->type ||
        !delta_from_packed_value(arena, fields_value(fields), &edit->delta))
        fields->failed = true;
    edit->amendment = fields->left ? fields_bytes(fields) : NO_BYTES;
}

void author_pack(struct buffer *out, const struct authorship *author)
{
    pack_string(out, author->user);
    pack_string(out, author->source);
    pack_uint(out, author->sequence);
}

struct authorship author_read(struct fields *fields)
{
    struct bytes user = fields_bytes(fields), source = fields_bytes(fields);
    return (struct authorship){user, source, fields_uint(fields)};
}

void edit_pack_authored(struct buffer *out, const struct edit *edit)
{
    author_pack(out, &edit->author);
    edit_pack_body(out, edit);
}

void edit_read_authored(struct arena *arena, struct fields *fields, struct edit *edit)
{
    edit->author = author_read(fields);
    edit_read_body(arena, fields, edit);
}

bool edit_apply(const struct edit *edit, struct rope *rope, uint64_t *next_row_id,
                struct arena *scratch)
{
    return edit_algebra(edit)->apply(rope, edit->delta, next_row_id, scratch);
}

bool edit_apply_with_rows(const struct edit *edit, struct rope *rope, uint64_t *next_row_id,
                          struct arena *scratch)
{
    if (edit->kind == EDIT_CREATE)
        rope->last_row_id = (*next_row_id)++;
    return edit_apply(edit, rope, next_row_id, scratch);
}

void conflict_pack(struct buffer *out, const struct lock_conflict *conflict)
{
    pack_array(out, 2 + conflict->row_count);
    pack_string(out, conflict->holder);
    pack_binary(out, conflict->path);
    for (size_t i = 0; i < conflict->row_count; i++)
        pack_uint(out, conflict->row_ids[i]);
}

void conflict_read(struct fields *fields, struct lock_conflict *conflict)
{
    struct fields parts = fields_array(fields);
    conflict->holder = fields_bytes(&parts);
    conflict->path = fields_bytes(&parts);
    for (conflict->row_count = 0; parts.left && conflict->row_count < CONFLICT_MAX_ROWS;)
        conflict->row_ids[conflict->row_count++] = fields_uint(&parts);
    fields->failed |= parts.failed;
}

void amendment_pack(struct buffer *out, const struct amendment *amendment)
{
    pack_array(out, 3);
    delta_pack(out, amendment->fixup);
    delta_pack(out, amendment->attempted);
    conflict_pack(out, &amendment->conflict);
}

void amendment_unpack(struct arena *arena, struct bytes packed, struct amendment *out)
{
    struct fields fields = fields_unpack(arena, packed);
    bool valid = delta_from_packed_value(arena, fields_value(&fields), &out->fixup) &&
                 delta_from_packed_value(arena, fields_value(&fields), &out->attempted);
    conflict_read(&fields, &out->conflict);
    ASSERT(valid && !fields.failed);
}

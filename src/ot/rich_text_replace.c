/* Diffs the plain texts, and then makes an op of the changes, and of the formats that differ. */
#include "ot/rich_text.h"

#include "base/seal.h"
#include "base/text.h"
#include "ot/attributes.h"
#include "ot/diff/text_diff.h"

/* Each piece of a run repeats its formats, so a fine op could be far larger than both documents.
 * One that takes this much more than twice the new content's components is given up. */
#define SPARE_OP_BYTES (32 * MIB)
#define FORMAT_CHANGE_BYTES 512 /* what working one out counts as */

#define KNOWN_FORMAT_CHANGES 64

struct format_change {
    struct bytes old, new, change;
    bool is_possible;
};

struct replacement {
    struct delta_builder op;
    bool formats;
    struct rope_cursor old;
    struct delta_reader new;
    size_t bytes_left;
    struct format_change known[KNOWN_FORMAT_CHANGES];
};

/* With formats, embeds differ. Each is then one character that no text has, made of its hash. */
static void add_run(struct buffer *text, const struct component *run, bool formats)
{
    if (run->kind == INSERT_TEXT || !formats) {
        buffer_add(text, component_text(run));
        return;
    }
    uint64_t hash = checksum(run->content, 0);
    buffer_add_char(text, (char)0xf8);
    for (int i = 0; i < 4; i++, hash >>= 6)
        buffer_add_char(text, (char)(0x80 | (hash & 0x3f)));
}

static struct buffer text_of_rope(const struct rope *rope, bool formats)
{
    struct buffer text = {0};
    struct rope_cursor cursor = rope_seek(rope, 0);
    buffer_reserve(&text, rope_length(rope) + 1);
    for (struct component run; rope_take(&cursor, SIZE_MAX, &run);)
        add_run(&text, &run, formats);
    buffer_add_char(&text, '\n');
    return text;
}

static struct buffer text_of_content(struct delta content, bool formats)
{
    struct buffer text = {0};
    buffer_reserve(&text, content.count ? content.items[0].content.size + 1 : 1);
    for (size_t i = 0; i < content.count; i++)
        add_run(&text, &content.items[i], formats);
    buffer_add_char(&text, '\n');
    return text;
}

static void spend(struct replacement *replacement, size_t size_bytes)
{
    replacement->bytes_left -= MIN(replacement->bytes_left, size_bytes);
}

static void push(struct replacement *replacement, struct component component)
{
    size_t count = replacement->op.count;
    delta_push(&replacement->op, component);
    spend(replacement,
          (replacement->op.count - count) * sizeof component + component.attributes.size);
}

/* No retain can give a format the value null, which an insert can. */
static const struct format_change *find_format_change(struct replacement *replacement,
                                                      struct bytes old, struct bytes new)
{
    struct format_change *known =
        &replacement->known[checksum(new, checksum(old, 0)) % KNOWN_FORMAT_CHANGES];
    if (bytes_equal(known->old, old) && bytes_equal(known->new, new))
        return known;
    struct arena *arena = replacement->op.arena;
    struct bytes change = attributes_compose(arena, attributes_invert(arena, old, new),
                                             attributes_yield(arena, new, old), true);
    spend(replacement, FORMAT_CHANGE_BYTES + old.size + new.size);
    *known = (struct format_change){
        old, new, change, bytes_equal(attributes_compose(arena, old, change, false), new)};
    return known;
}

static void keep_piece(struct replacement *replacement, const struct component *old,
                       const struct component *new)
{
    struct component retain = {.kind = RETAIN, .length = old->length};
    bool stays = old->kind == new->kind &&
                 (old->kind == INSERT_TEXT || bytes_equal(old->content, new->content));
    if (stays && !bytes_equal(old->attributes, new->attributes)) {
        const struct format_change *change =
            find_format_change(replacement, old->attributes, new->attributes);
        spend(replacement, new->attributes.size);
        retain.attributes = change->change;
        stays = change->is_possible;
    }
    push(replacement, stays ? retain : *new);
    if (!stays)
        delta_push_delete(&replacement->op, old->length);
}

/* Passes text that both sides have. */
static void keep(struct replacement *replacement, size_t length)
{
    if (!replacement->formats)
        delta_push_skip(&replacement->op, length);
    struct component old = {0};
    while (length && replacement->bytes_left) {
        size_t most = MIN(length, replacement->new.head.length);
        if (replacement->formats)
            rope_take(&replacement->old, most, &old);
        struct component new =
            delta_take(&replacement->new, replacement->formats ? old.length : (uint32_t)most);
        if (replacement->formats)
            keep_piece(replacement, &old, &new);
        length -= new.length;
    }
}

static void change(struct replacement *replacement, size_t deleted, size_t inserted)
{
    struct component piece;
    for (; inserted && replacement->bytes_left; inserted -= piece.length) {
        piece = delta_take(&replacement->new, (uint32_t)inserted);
        push(replacement, piece);
    }
    delta_push_delete(&replacement->op, deleted);
    while (replacement->formats && deleted && rope_take(&replacement->old, deleted, &piece))
        deleted -= piece.length;
}

static size_t units_in(struct bytes text, struct range range)
{
    return text_count((struct bytes){text.data + range.start, range_size(range)}).units;
}

/* Joins those that overlap, and counts in bytes. */
static struct pins pins_of(struct arena *arena, struct bytes text, const struct range *locked,
                           size_t count)
{
    struct range *items = arena_allocate(arena, count * sizeof *items), last = {0, 0};
    struct pins pins = {items, 0};
    size_t end_bytes = 0;
    for (const struct range *rows = locked; count; rows++, count--) {
        if (rows->end <= last.end)
            continue;
        if (rows->start >= last.end) {
            end_bytes +=
                text_prefix(bytes_from(text, end_bytes), SIZE_MAX, rows->start - last.end).size;
            items[pins.count++].start = end_bytes;
        }
        end_bytes += text_prefix(bytes_from(text, end_bytes), SIZE_MAX,
                                 rows->end - MAX(rows->start, last.end))
                         .size;
        items[pins.count - 1].end = end_bytes;
        last = *rows;
    }
    return pins;
}

static void follow_diff(struct replacement *replacement, struct bytes old, struct bytes new,
                        struct pins pins)
{
    area_list changes = text_diff(old, new, pins);
    size_t position = 0;
    VECTOR_EACH (each, changes) {
        keep(replacement, units_in(old, (struct range){position, each->old.start}));
        change(replacement, units_in(old, each->old), units_in(new, each->new));
        position = each->old.end;
    }
    if (replacement->formats)
        keep(replacement, units_in(old, (struct range){position, old.size - 1}));
    VECTOR_FREE(changes);
}

static struct delta replace_all(struct arena *arena, const struct rope *rope, struct delta content)
{
    struct delta_builder op = {.arena = arena};
    for (size_t i = 0; i < content.count; i++)
        delta_push(&op, content.items[i]);
    delta_push_delete(&op, rope_length(rope));
    return delta_finish(&op);
}

struct delta rich_text_replace_around(struct arena *arena, const struct rope *rope,
                                      struct delta content, bool formats,
                                      const struct range *locked, size_t locked_count)
{
    if (!rope_length(rope) || !content.count)
        return replace_all(arena, rope, content);
    struct replacement replacement = {.op.arena = arena,
                                      .formats = formats,
                                      .old = rope_seek(rope, 0),
                                      .new = delta_read(content),
                                      .bytes_left = SPARE_OP_BYTES};
    for (size_t i = 0; i < content.count; i++)
        replacement.bytes_left += 2 * (sizeof *content.items + content.items[i].attributes.size);
    struct buffer old = text_of_rope(rope, formats), new = text_of_content(content, formats);
    follow_diff(&replacement, buffer_bytes(&old), buffer_bytes(&new),
                pins_of(arena, buffer_bytes(&old), locked, locked_count));
    buffer_free(&old);
    buffer_free(&new);
    return replacement.bytes_left ? delta_finish(&replacement.op)
                                  : replace_all(arena, rope, content);
}

struct delta rich_text_replace(struct arena *arena, const struct rope *rope, struct delta content,
                               bool formats)
{
    return rich_text_replace_around(arena, rope, content, formats, NULL, 0);
}

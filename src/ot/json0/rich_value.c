#include "ot/json0/rich_value.h"

#include "base/pack.h"
#include "ot/attributes.h"
#include "ot/delta_codec.h"

#define WORK_PER_BYTE 2
#define WORK_PER_MARKER 30
#define WORK_PER_PIECE 50
#define WORK_PER_FORMAT 300
#define WORK_PER_FORMAT_BYTE 20

static void copy_skipped_inserts(struct delta_builder *result, struct delta_reader *earlier,
                                 struct delta_reader *later)
{
    bool skipping = !later->ended && component_skips(&later->head);
    while (skipping && component_inserts(&earlier->head) &&
           earlier->head.length <= later->head.length) {
        skipping = earlier->head.length < later->head.length;
        delta_take(later, earlier->head.length);
        delta_append(result, delta_take(earlier, UINT32_MAX));
    }
}

static void copy_rest(struct delta_builder *result, struct delta_reader *earlier)
{
    if (!earlier->ended)
        delta_push(result, delta_take(earlier, UINT32_MAX));
    while (!earlier->ended)
        delta_append(result, delta_take(earlier, UINT32_MAX));
}

/* Unlike rich_text_compose, this leaves unjoined just what the package leaves unjoined: here each
 * run is an element that paths can name, and a merged op's order decides later ties. */
static bool compose(struct planner *planner, struct delta *first, struct delta second)
{
    struct delta_builder result = {.arena = planner->arena};
    struct delta_reader earlier = delta_read(*first), later = delta_read(second);
    copy_skipped_inserts(&result, &earlier, &later);
    while (!earlier.ended || !later.ended) {
        size_t work = WORK_PER_PIECE + earlier.head.attributes.size;
        if (component_inserts(&later.head) || earlier.head.kind == DELETE) {
            delta_push(&result,
                       delta_take(component_inserts(&later.head) ? &later : &earlier, UINT32_MAX));
            continue;
        }
        uint32_t length = MIN(earlier.head.length, later.head.length);
        struct component piece = delta_take(&earlier, length), over = delta_take(&later, length);
        if (over.attributes.size)
            work += WORK_PER_FORMAT +
                    WORK_PER_FORMAT_BYTE * (piece.attributes.size + over.attributes.size);
        if (!json0_plan_spend(planner, work))
            return false;
        if (over.kind == DELETE) {
            if (piece.kind == RETAIN)
                delta_push(&result, over);
            continue;
        }
        piece.attributes = attributes_compose(planner->arena, piece.attributes, over.attributes,
                                              piece.kind == RETAIN);
        delta_push(&result, piece);
        const struct component *last = &result.items[result.count - 1];
        if (later.ended && last->kind == piece.kind && last->length == piece.length)
            copy_rest(&result, &earlier);
    }
    *first = delta_finish(&result);
    return true;
}

static bool unpack(struct planner *planner, struct bytes packed, struct delta *delta)
{
    if (!delta_unpack(planner->arena, packed, delta))
        return json0_refuse_malformed(planner->error);
    return json0_plan_spend(planner, WORK_PER_BYTE * packed.size + WORK_PER_PIECE * delta->count);
}

bool rich_value_compose(struct planner *planner, struct bytes *first, struct bytes second)
{
    struct delta earlier, later;
    if (!unpack(planner, *first, &earlier) || !unpack(planner, second, &later) ||
        !compose(planner, &earlier, later))
        return false;
    struct buffer packed = {0};
    delta_pack(&packed, earlier);
    *first = buffer_move(&packed, planner->arena);
    return true;
}

static void add_packed(struct arena *arena, struct buffer *out, struct bytes packed)
{
    value unpacked = {.type = MSGPACK_OBJECT_NIL};
    (void)value_unpack_next(arena, &packed, &unpacked);
    tokens_add_value(out, &unpacked);
}

static void add_run(struct arena *arena, struct buffer *out, const struct component *run)
{
    tokens_add_marker(out, MARK_ITEM);
    tokens_add_marker(out, OPEN_OBJECT);
    tokens_add_key(out, BYTES("insert"));
    if (run->kind == INSERT_TEXT) {
        tokens_add_marker(out, MARK_STRING);
        buffer_add(out, run->content);
    } else {
        add_packed(arena, out, run->content);
    }
    if (run->attributes.size) {
        tokens_add_key(out, BYTES("attributes"));
        add_packed(arena, out, run->attributes);
    }
    tokens_add_marker(out, CLOSE_OBJECT);
}

static bool write_document(struct planner *planner, struct delta document, struct bytes *tokens)
{
    struct buffer out = {0};
    tokens_add_marker(&out, OPEN_OBJECT);
    tokens_add_key(&out, BYTES("ops"));
    tokens_add_marker(&out, OPEN_ARRAY);
    bool valid = true;
    for (size_t i = 0; valid && i < document.count; i++) {
        const struct component *run = &document.items[i];
        valid = component_inserts(run)
                    ? json0_plan_spend(planner,
                                       WORK_PER_BYTE * (run->content.size + run->attributes.size))
                    : FAIL(planner->error, ERR_OT_OP_NOT_APPLIED,
                           "the op reaches past the end of the rich text");
        if (valid)
            add_run(planner->arena, &out, run);
    }
    tokens_add_marker(&out, CLOSE_ARRAY);
    tokens_add_marker(&out, CLOSE_OBJECT);
    *tokens = buffer_move(&out, planner->arena);
    return valid;
}

static size_t count_markers(struct bytes tokens)
{
    size_t count = 0;
    for (size_t i = 0; i < tokens.size; i++)
        count += byte_is_marker(tokens.data[i]);
    return count;
}

bool rich_value_apply(struct planner *planner, struct bytes old, struct bytes op, struct bytes *new)
{
    struct delta document = {0}, change;
    if (!json0_plan_spend(planner, old.size + WORK_PER_MARKER * count_markers(old)))
        return false;
    if (old.size) {
        value read = tokens_to_value(planner->arena, old);
        if (!delta_parse_document(planner->arena, &read, &document, planner->error))
            return FAIL(planner->error, ERR_OT_OP_NOT_APPLIED,
                        "the path does not lead to rich text");
    }
    return unpack(planner, op, &change) && compose(planner, &document, change) &&
           write_document(planner, document, new);
}

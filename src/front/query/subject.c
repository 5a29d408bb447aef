#include "front/query/subject.h"

#include "ot/json0/tree.h"

#define STEP_NS 100
#define SEARCH_NS 500
#define CHUNK_NS 30

static struct spot spot_of_value(value v)
{
    return (struct spot){SPOT_VALUE, rank_of_value(&v), .value = v};
}

static value value_of_members(msgpack_object_kv *members, uint32_t count)
{
    return (value){MSGPACK_OBJECT_MAP, .via.map = {count, members}};
}

static struct spot spot_of_tokens(struct subject *subject, size_t position)
{
    static const enum rank ranks[] = {
        [JSON0_NULL] = RANK_NULL,     [JSON0_BOOLEAN] = RANK_BOOLEAN, [JSON0_NUMBER] = RANK_NUMBER,
        [JSON0_STRING] = RANK_STRING, [JSON0_ARRAY] = RANK_ARRAY,     [JSON0_OBJECT] = RANK_OBJECT};
    subject->work_ns += SEARCH_NS;
    return (struct spot){SPOT_TOKENS, ranks[json0_kind_at(subject->rope, position)],
                         .position = position};
}

/* Borrows from the rope if it can, and else from `storage`. */
static struct bytes read_units(struct subject *subject, size_t position, size_t units,
                               struct buffer *storage)
{
    struct rope_cursor cursor = rope_seek(subject->rope, position);
    storage->size = 0;
    subject->work_ns += units;
    for (struct component piece; units && rope_take(&cursor, units, &piece);
         units -= piece.length) {
        if (piece.length == units && !storage->size)
            return piece.content;
        buffer_add(storage, piece.content);
    }
    return buffer_bytes(storage);
}

static value read_text(struct subject *subject, size_t start, size_t end)
{
    return value_of_string(
        read_units(subject, start, MIN(end - start, subject->text_units), &subject->text));
}

/* A run that spans chunks is one insert, as in a snapshot. */
static bool continues(const struct component *before, const struct component *run)
{
    return before->kind == INSERT_TEXT && run->kind == INSERT_TEXT &&
           bytes_equal(before->attributes, run->attributes);
}

/* Finds where the run with that index starts, or else the end. Returns how many come before. */
static size_t find_run(struct subject *subject, size_t index, size_t *position)
{
    size_t passed = 0;
    const struct component *last = NULL;
    *position = 0;
    for (const struct chunk_node *node = chunk_tree_first(&subject->rope->tree); node;
         node = chunk_tree_next(node), subject->work_ns += CHUNK_NS) {
        const struct chunk *chunk = node->chunk;
        size_t continued = last && continues(last, chunk->runs);
        if (index - passed < chunk->run_count - continued) {
            for (size_t i = 0; i < index - passed + continued; i++)
                *position += chunk->runs[i].length;
            return index;
        }
        passed += chunk->run_count - continued;
        *position += chunk->measure.units;
        last = &chunk->runs[chunk->run_count - 1];
    }
    return passed;
}

static void add_run_member(struct subject *subject, struct bytes name, value v)
{
    subject->run_members[subject->run_member_count++] =
        (msgpack_object_kv){value_of_string(name), v};
}

static value unpack(struct subject *subject, struct bytes packed)
{
    if (!subject->run_arena)
        arena_init(subject->run_arena = NEW(struct arena));
    subject->work_ns += 4 * packed.size;
    value v;
    bool valid = value_unpack_next(subject->run_arena, &packed, &v);
    ASSERT(valid);
    return v;
}

static void load_run(struct subject *subject, size_t start)
{
    struct rope_cursor cursor = rope_seek(subject->rope, start);
    struct component run, more;
    rope_take(&cursor, SIZE_MAX, &run);
    subject->work_ns += SEARCH_NS;
    subject->run_start = start;
    subject->run_end = start + run.length;
    for (; rope_take(&cursor, SIZE_MAX, &more) && continues(&run, &more);
         subject->work_ns += CHUNK_NS)
        subject->run_end += more.length;

    if (subject->run_arena)
        arena_clear(subject->run_arena);
    subject->run_member_count = 0;
    add_run_member(subject, BYTES("insert"),
                   run.kind == INSERT_TEXT ? read_text(subject, start, subject->run_end)
                                           : unpack(subject, run.content));
    if (run.attributes.size)
        add_run_member(subject, BYTES("attributes"), unpack(subject, run.attributes));
}

static struct spot spot_of_run(struct subject *subject, size_t start)
{
    if (start == rope_length(subject->rope))
        return MISSING_SPOT;
    if (!subject->run_member_count || subject->run_start != start)
        load_run(subject, start);
    struct spot spot =
        spot_of_value(value_of_members(subject->run_members, subject->run_member_count));
    spot.position = subject->run_end;
    return spot;
}

static struct spot child_of_tokens(struct subject *subject, const struct spot *parent,
                                   struct path_step step)
{
    size_t position = parent->position;
    subject->work_ns += SEARCH_NS;
    bool exists =
        parent->rank == RANK_ARRAY
            ? step.index != NO_INDEX && json0_element(subject->rope, &position, step.index)
            : json0_member(subject->rope, &position, step.name);
    return exists ? spot_of_tokens(subject, position) : MISSING_SPOT;
}

static struct spot child_of_value(struct subject *subject, const value *parent,
                                  struct path_step step)
{
    if (parent->type == MSGPACK_OBJECT_ARRAY && step.index < parent->via.array.size)
        return spot_of_value(parent->via.array.ptr[step.index]);
    for (size_t i = 0; parent->type == MSGPACK_OBJECT_MAP && i < parent->via.map.size; i++) {
        subject->work_ns += CHUNK_NS;
        if (bytes_equal(value_bytes(&parent->via.map.ptr[i].key), step.name))
            return spot_of_value(parent->via.map.ptr[i].val);
    }
    return MISSING_SPOT;
}

/* Data that is not an object is the member `_data`. */
static struct spot member_of_data(struct subject *subject, struct path_step step)
{
    bool is_data = bytes_equal(step.name, BYTES("_data"));
    if (!subject->rope)
        return MISSING_SPOT;
    if (subject->type == TYPE_RICH_TEXT)
        return bytes_equal(step.name, BYTES("ops")) ? (struct spot){SPOT_RUNS, .rank = RANK_ARRAY}
                                                    : MISSING_SPOT;
    if (subject->type != TYPE_JSON0)
        return is_data ? spot_of_value(read_text(subject, 0, rope_length(subject->rope)))
                       : MISSING_SPOT;
    struct spot data = spot_of_tokens(subject, 0);
    if (data.rank == RANK_OBJECT)
        return child_of_tokens(subject, &data, step);
    return is_data ? data : MISSING_SPOT;
}

static struct spot member_of_root(struct subject *subject, struct path_step step)
{
    if (bytes_equal(step.name, BYTES("_id")))
        return spot_of_value(value_of_string(subject->id));
    if (bytes_equal(step.name, BYTES("_v")))
        return spot_of_value(value_of_number((double)subject->version));
    if (bytes_equal(step.name, BYTES("_type")))
        return spot_of_value(subject->type ? value_of_string(bytes_of(type_of(subject->type)->uri))
                                           : (value){.type = MSGPACK_OBJECT_NIL});
    if (!bytes_equal(step.name, BYTES("_m")))
        return member_of_data(subject, step);
    subject->times[0] = (msgpack_object_kv){value_of_string(BYTES("ctime")),
                                            value_of_number((double)subject->created_ms)};
    subject->times[1] = (msgpack_object_kv){value_of_string(BYTES("mtime")),
                                            value_of_number((double)subject->changed_ms)};
    return spot_of_value(value_of_members(subject->times, COUNT_OF(subject->times)));
}

struct spot spot_child(struct subject *subject, const struct spot *parent, struct path_step step)
{
    size_t position;
    subject->work_ns += STEP_NS;
    switch (parent->kind) {
    case SPOT_ROOT:
        return member_of_root(subject, step);
    case SPOT_VALUE:
        return child_of_value(subject, &parent->value, step);
    case SPOT_TOKENS:
        return child_of_tokens(subject, parent, step);
    case SPOT_RUNS:
        if (step.index == NO_INDEX)
            return MISSING_SPOT;
        find_run(subject, step.index, &position);
        return spot_of_run(subject, position);
    default:
        return MISSING_SPOT;
    }
}

struct element element_first(struct subject *subject, const struct spot *array)
{
    return (struct element){spot_child(subject, array, (struct path_step){.index = 0}), 0};
}

void element_next(struct subject *subject, const struct spot *array, struct element *element)
{
    size_t position = element->spot.position;
    element->index++;
    if (array->kind == SPOT_RUNS)
        element->spot = spot_of_run(subject, position);
    else if (array->kind == SPOT_VALUE)
        element->spot = spot_child(subject, array, (struct path_step){.index = element->index});
    else if (json0_next_element(subject->rope, &position))
        element->spot = spot_of_tokens(subject, position);
    else
        element->spot = MISSING_SPOT;
}

size_t spot_count_elements(struct subject *subject, const struct spot *array)
{
    subject->work_ns += SEARCH_NS;
    return array->kind == SPOT_RUNS    ? find_run(subject, SIZE_MAX, &(size_t){0})
           : array->kind == SPOT_VALUE ? array->value.via.array.size
                                       : json0_count(subject->rope, array->position);
}

static void spell_runs(struct subject *subject, const struct spot *runs, size_t enough,
                       struct buffer *out)
{
    order_add_rank(out, RANK_ARRAY);
    for (struct element run = element_first(subject, runs); run.spot.kind && out->size < enough;
         element_next(subject, runs, &run))
        order_add_value(out, &run.spot.value, enough);
    order_add_rank(out, RANK_END);
}

void spot_spell(struct subject *subject, const struct spot *spot, size_t enough, struct buffer *out)
{
    out->size = 0;
    if (spot->rank == RANK_NULL) {
        order_add_rank(out, RANK_NULL);
    } else if (spot->kind == SPOT_VALUE) {
        order_add_value(out, &spot->value, enough);
    } else if (spot->kind == SPOT_RUNS) {
        spell_runs(subject, spot, enough, out);
    } else {
        size_t units = json0_end(subject->rope, spot->position) - spot->position;
        order_add_tokens(out,
                         read_units(subject, spot->position, MIN(units, ORDER_UNITS_FOR(enough)),
                                    &subject->tokens),
                         enough);
    }
    subject->work_ns += STEP_NS + 2 * out->size;
    out->size = MIN(out->size, enough);
}

void subject_free(struct subject *subject)
{
    buffer_free(&subject->text);
    buffer_free(&subject->tokens);
    if (subject->run_arena)
        arena_free(subject->run_arena);
    free(subject->run_arena);
}

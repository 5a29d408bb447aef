/* Turns what a client sent into a tree of conditions. Negations become NONE_OF. */
#include "front/query/query.h"

#include <math.h>

#include "ot/json0/tokens.h"

#define MALFORMED(parser, ...) FAIL((parser)->error, ERR_QUERY_BADLY_FORMED, __VA_ARGS__)

struct parser {
    struct query *query;
    struct error *error;
    size_t values, text_bytes, conditions;
};

/* Where a condition goes, and what it is about. */
struct place {
    struct condition *parent;
    struct field_path path;
    bool is_in_element; /* its paths start at an element, not at the document */
    bool is_required;   /* no document matches without meeting it */
};

static bool is(struct bytes name, const char *wanted)
{
    return bytes_equal(name, bytes_of(wanted));
}

static bool is_operator(struct bytes name)
{
    return bytes_start_with(name, BYTES("$"));
}

static bool is_logical(struct bytes name)
{
    return is(name, "$and") || is(name, "$or") || is(name, "$nor");
}

static struct bytes first_key(const value *v)
{
    return value_is(v, MSGPACK_OBJECT_MAP) && v->via.map.size ? value_bytes(&v->via.map.ptr->key)
                                                              : NO_BYTES;
}

static bool refuse_operator(struct parser *parser, struct bytes name)
{
    return FAIL(parser->error, ERR_NOT_SUPPORTED, "queries do not support this operator here: %.*s",
                BYTES_ARGS(name));
}

static bool within_limit(struct parser *parser, size_t amount, size_t limit, const char *what)
{
    return amount <= limit ||
           FAIL(parser->error, ERR_LIMIT_EXCEEDED, "the query has more than %zu %s", limit, what);
}

static bool measure(struct parser *parser, const value *v, size_t depth)
{
    parser->text_bytes += value_bytes(v).size;
    if (!within_limit(parser, ++parser->values, QUERY_MAX_VALUES, "keys and values") ||
        !within_limit(parser, parser->text_bytes, QUERY_MAX_TEXT_BYTES, "bytes of text") ||
        !within_limit(parser, depth, QUERY_MAX_DEPTH, "levels of nesting"))
        return false;
    for (size_t i = 0; v->type == MSGPACK_OBJECT_ARRAY && i < v->via.array.size; i++)
        if (!measure(parser, &v->via.array.ptr[i], depth + 1))
            return false;
    for (size_t i = 0; v->type == MSGPACK_OBJECT_MAP && i < v->via.map.size; i++)
        if (!measure(parser, &v->via.map.ptr[i].key, depth + 1) ||
            !measure(parser, &v->via.map.ptr[i].val, depth + 1))
            return false;
    return true;
}

static size_t index_of(struct bytes name)
{
    uint64_t number;
    return bytes_to_number(name, &number) && (name.data[0] != '0' || name.size == 1) ? number
                                                                                     : NO_INDEX;
}

static bool parse_path(struct parser *parser, struct bytes dotted, struct field_path *path)
{
    path->count = 1;
    for (size_t i = 0; i < dotted.size; i++)
        path->count += dotted.data[i] == '.';
    if (!within_limit(parser, path->count, QUERY_MAX_DEPTH, "steps in a path"))
        return false;
    struct path_step *steps = query_allocate(parser->query, path->count * sizeof *steps);
    dotted = query_keep(parser->query, dotted);
    for (size_t i = 0; i < path->count; i++) {
        steps[i].name = bytes_split(&dotted, '.');
        steps[i].index = index_of(steps[i].name);
    }
    path->steps = steps;
    return true;
}

static struct condition *add(struct parser *parser, struct place place, enum condition_kind kind)
{
    struct condition *condition = query_allocate(parser->query, sizeof *condition);
    *condition = (struct condition){.kind = kind, .path = place.path};
    struct condition **end = &place.parent->parts;
    while (*end)
        end = &(*end)->next;
    return *end = condition;
}

/* Returns the place for its parts. */
static struct place add_group(struct parser *parser, struct place place, enum condition_kind kind)
{
    place.parent = add(parser, place, kind);
    place.is_required &= kind == ALL_OF;
    return place;
}

static bool count_condition(struct parser *parser)
{
    return within_limit(parser, ++parser->conditions, QUERY_MAX_CONDITIONS, "conditions");
}

static void set_operands(struct query *query, struct condition *condition, const value *values,
                         size_t count)
{
    struct bytes *operands = query_allocate(query, count * sizeof *operands);
    struct buffer spelling = {0};
    for (size_t i = 0; i < count; i++, spelling.size = 0) {
        order_add_value(&spelling, &values[i], SIZE_MAX);
        operands[i] = query_keep(query, buffer_bytes(&spelling));
        condition->longest_operand = MAX(condition->longest_operand, spelling.size);
        condition->ranks |= 1U << rank_of_value(&values[i]);
    }
    buffer_free(&spelling);
    qsort(operands, count, sizeof *operands, order_compare);
    condition->operands = operands;
    condition->count = count;
    query->longest_spelling = MAX(query->longest_spelling, condition->longest_operand);
}

static bool add_among(struct parser *parser, struct place place, const value *values, size_t count)
{
    set_operands(parser->query, add(parser, place, IS_AMONG), values, count);
    if (place.is_required && place.path.count == 1 && is(place.path.steps[0].name, "_id"))
        query_note_ids(parser->query, values, count);
    return true;
}

static bool parse_list(struct parser *parser, struct place place, struct bytes name,
                       const value *list)
{
    if (list->type != MSGPACK_OBJECT_ARRAY)
        return MALFORMED(parser, "%.*s needs an array", BYTES_ARGS(name));
    for (size_t i = 0; i < list->via.array.size; i++)
        if (is_operator(first_key(&list->via.array.ptr[i])))
            return refuse_operator(parser, first_key(&list->via.array.ptr[i]));
    return add_among(parser, place, list->via.array.ptr, list->via.array.size);
}

static bool parse_filter(struct parser *parser, struct place place, const value *filter);
static bool parse_operators(struct parser *parser, struct place place, const value *operators);

static bool parse_element_match(struct parser *parser, struct place place, const value *operand)
{
    if (operand->type != MSGPACK_OBJECT_MAP)
        return MALFORMED(parser, "$elemMatch needs an object");
    bool is_of_values = is_operator(first_key(operand)) && !is_logical(first_key(operand));
    struct place inside = {add(parser, place, is_of_values ? HAS_ELEMENT : HAS_CONTAINER),
                           .is_in_element = true};
    return (is_of_values ? parse_operators : parse_filter)(parser, inside, operand);
}

static bool parse_all(struct parser *parser, struct place place, const value *list)
{
    if (list->type != MSGPACK_OBJECT_ARRAY)
        return MALFORMED(parser, "$all needs an array");
    if (!list->via.array.size)
        return add_among(parser, place, NULL, 0);
    const value *items = list->via.array.ptr;
    bool is_of_matches = is(first_key(items), "$elemMatch");
    for (const value *item = items; item < items + list->via.array.size; item++) {
        if (is_of_matches ? !is(first_key(item), "$elemMatch") : is_operator(first_key(item)))
            return MALFORMED(parser, "$all needs only values, or only $elemMatch");
        if (!count_condition(parser) ||
            !(is_of_matches ? parse_element_match(parser, place, &item->via.map.ptr->val)
                            : add_among(parser, place, item, 1)))
            return false;
    }
    return true;
}

static bool parse_whole_number(struct parser *parser, const value *v, const char *name, size_t *out)
{
    if (!value_is_count(v))
        return MALFORMED(parser, "%s needs a whole number, from 0 up", name);
    *out = v->via.u64;
    return true;
}

/* As MongoDB has it: an empty string is true. */
static bool is_truthy(const value *v)
{
    double number;
    if (number_from_value(v, &number))
        return number != 0;
    return v->type == MSGPACK_OBJECT_BOOLEAN ? v->via.boolean : !value_is_null(v);
}

static unsigned comparisons_of(struct bytes name)
{
    return is(name, "$lt")    ? IS_BELOW
           : is(name, "$lte") ? IS_BELOW | IS_EQUAL
           : is(name, "$gt")  ? IS_ABOVE
           : is(name, "$gte") ? IS_ABOVE | IS_EQUAL
                              : 0;
}

static bool parse_operator(struct parser *parser, struct place place, struct bytes name,
                           const value *operand)
{
    if (is(name, "$ne") || is(name, "$nin") || is(name, "$not") ||
        (is(name, "$exists") && !is_truthy(operand)))
        place = add_group(parser, place, NONE_OF);

    if (is(name, "$eq") || is(name, "$ne"))
        return add_among(parser, place, operand, 1);
    if (is(name, "$in") || is(name, "$nin"))
        return parse_list(parser, place, name, operand);
    if (is(name, "$exists"))
        return add(parser, place, EXISTS);
    if (is(name, "$size"))
        return parse_whole_number(parser, operand, "$size", &add(parser, place, HAS_SIZE)->count);
    if (is(name, "$all"))
        return parse_all(parser, place, operand);
    if (is(name, "$elemMatch"))
        return parse_element_match(parser, place, operand);
    if (is(name, "$not"))
        return is_operator(first_key(operand))
                   ? parse_operators(parser, add_group(parser, place, ALL_OF), operand)
                   : MALFORMED(parser, "$not needs an object of operators");
    if (!comparisons_of(name))
        return refuse_operator(parser, name);
    struct condition *condition = add(parser, place, COMPARES);
    condition->comparisons = comparisons_of(name);
    set_operands(parser->query, condition, operand, 1);
    return true;
}

static bool parse_operators(struct parser *parser, struct place place, const value *operators)
{
    for (size_t i = 0; i < operators->via.map.size; i++) {
        const msgpack_object_kv *member = &operators->via.map.ptr[i];
        if (!count_condition(parser) ||
            !parse_operator(parser, place, value_bytes(&member->key), &member->val))
            return false;
    }
    return true;
}

static bool parse_logical(struct parser *parser, struct place place, struct bytes name,
                          const value *list)
{
    if (list->type != MSGPACK_OBJECT_ARRAY || !list->via.array.size)
        return MALFORMED(parser, "%.*s needs an array that is not empty", BYTES_ARGS(name));
    place = add_group(parser, place,
                      is(name, "$and")  ? ALL_OF
                      : is(name, "$or") ? ANY_OF
                                        : NONE_OF);
    for (size_t i = 0; i < list->via.array.size; i++) {
        const value *filter = &list->via.array.ptr[i];
        if (filter->type != MSGPACK_OBJECT_MAP)
            return MALFORMED(parser, "%.*s needs an array of objects", BYTES_ARGS(name));
        if ((!filter->via.map.size && !count_condition(parser)) ||
            !parse_filter(parser, add_group(parser, place, ALL_OF), filter))
            return false;
    }
    return true;
}

static bool parse_clause(struct parser *parser, struct place place, struct bytes name,
                         const value *operand)
{
    if (is_logical(name))
        return count_condition(parser) && parse_logical(parser, place, name, operand);
    if (is_operator(name))
        return refuse_operator(parser, name);
    if (!parse_path(parser, name, &place.path))
        return false;
    if (!place.is_in_element)
        query_note_field(parser->query, place.path);
    return is_operator(first_key(operand))
               ? parse_operators(parser, place, operand)
               : count_condition(parser) && add_among(parser, place, operand, 1);
}

static bool parse_filter(struct parser *parser, struct place place, const value *filter)
{
    for (size_t i = 0; i < filter->via.map.size; i++) {
        const msgpack_object_kv *member = &filter->via.map.ptr[i];
        if (!parse_clause(parser, place, value_bytes(&member->key), &member->val))
            return false;
    }
    return true;
}

static bool parse_sort_field(struct parser *parser, const msgpack_object_kv *member,
                             struct sort_field *field)
{
    struct bytes name = value_bytes(&member->key), word = value_bytes(&member->val);
    double sign = is(word, "asc") || is(word, "ascending")     ? 1
                  : is(word, "desc") || is(word, "descending") ? -1
                                                               : 0;
    if (!sign && (!number_from_value(&member->val, &sign) || fabs(sign) != 1))
        return MALFORMED(parser, "$sort needs 1 or -1 for %.*s", BYTES_ARGS(name));
    field->is_descending = sign < 0;
    if (!parse_path(parser, name, &field->path))
        return false;
    for (size_t i = 0; i < field->path.count; i++)
        if (!field->path.steps[i].name.size || is_operator(field->path.steps[i].name))
            return MALFORMED(parser, "$sort cannot go by \"%.*s\"", BYTES_ARGS(name));
    query_note_field(parser->query, field->path);
    return true;
}

static bool parse_sort(struct parser *parser, const value *sort)
{
    struct query *query = parser->query;
    if (query->sort_count)
        return MALFORMED(parser, "a query takes only one of $sort and $orderby");
    if (sort->type != MSGPACK_OBJECT_MAP)
        return MALFORMED(parser, "$sort needs an object");
    if (!within_limit(parser, sort->via.map.size, QUERY_MAX_SORT_FIELDS, "fields in $sort"))
        return false;
    query->longest_spelling = MAX(query->longest_spelling, QUERY_SORTED_BYTES);
    for (size_t i = 0; i < sort->via.map.size; i++)
        if (!parse_sort_field(parser, &sort->via.map.ptr[i], &query->sort[query->sort_count++]))
            return false;
    return true;
}

/* In MongoDB the sign makes no difference, and 0 is no limit. */
static bool parse_limit(struct parser *parser, value limit)
{
    struct query *query = parser->query;
    if (limit.type == MSGPACK_OBJECT_NEGATIVE_INTEGER)
        limit = value_of_number(-(double)limit.via.i64);
    if (!parse_whole_number(parser, &limit, "$limit", &query->limit))
        return false;
    query->limit = query->limit ? query->limit : SIZE_MAX;
    return true;
}

static bool parse_top_member(struct parser *parser, struct bytes name, const value *operand)
{
    struct query *query = parser->query;
    if (is(name, "$sort") || is(name, "$orderby"))
        return parse_sort(parser, operand);
    if (is(name, "$limit"))
        return parse_limit(parser, *operand);
    if (is(name, "$skip"))
        return parse_whole_number(parser, operand, "$skip", &query->skip) &&
               within_limit(parser, query->skip, QUERY_MAX_SKIP, "documents in $skip");
    if (is(name, "$count"))
        return query->counts = true; /* whatever its value, as in sharedb-mongo */
    query->sees_deleted |= is(name, "_type");
    return parse_clause(parser, (struct place){&query->filter, .is_required = true}, name, operand);
}

static bool parse_top(struct parser *parser, const value *source)
{
    if (source->type != MSGPACK_OBJECT_MAP)
        return MALFORMED(parser, "a query must be an object");
    if (!measure(parser, source, 0))
        return false;
    for (size_t i = 0; i < source->via.map.size; i++) {
        const msgpack_object_kv *member = &source->via.map.ptr[i];
        if (!parse_top_member(parser, value_bytes(&member->key), &member->val))
            return false;
    }
    return true;
}

struct query *query_parse(const value *source, struct error *error)
{
    struct query *query = NEW(struct query);
    *query = (struct query){.filter.kind = ALL_OF, .limit = SIZE_MAX, .size_bytes = sizeof *query};
    if (!value_is_null(source) && !parse_top(&(struct parser){query, .error = error}, source)) {
        query_free(query);
        return NULL;
    }
    if (query->counts)
        query->sort_count = 0;
    return query;
}

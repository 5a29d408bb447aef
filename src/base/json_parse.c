#include "base/json.h"

#include "base/text.h"

struct parser {
    struct arena *arena;
    const char *at, *end;
    unsigned depth_left;
    bool too_deep;
    /* The items of all open containers, moved to the arena as each one closes. */
    value *items;
    size_t item_count, item_capacity;
    value first_items[48];
};

static bool parse_value(struct parser *parser, value *out);

static char peek(const struct parser *parser)
{
    return (char)(parser->at < parser->end ? *parser->at : '\0');
}

static bool consume(struct parser *parser, char c)
{
    bool found = peek(parser) == c;
    parser->at += found;
    return found;
}

static void skip_space(struct parser *parser)
{
    for (char c; (c = peek(parser)) == ' ' || c == '\n' || c == '\t' || c == '\r';)
        parser->at++;
}

static struct bytes remaining(const struct parser *parser)
{
    return (struct bytes){parser->at, (size_t)(parser->end - parser->at)};
}

static bool parse_word(struct parser *parser, struct bytes word, value meaning, value *out)
{
    if (!bytes_start_with(remaining(parser), word))
        return false;
    parser->at += word.size;
    *out = meaning;
    return true;
}

static bool skip_digits(struct parser *parser)
{
    const char *start = parser->at;
    while (peek(parser) >= '0' && peek(parser) <= '9')
        parser->at++;
    return parser->at > start;
}

static bool parse_number(struct parser *parser, value *out)
{
    const char *start = parser->at;
    consume(parser, '-');
    if (!consume(parser, '0') && !skip_digits(parser))
        return false;
    if (consume(parser, '.') && !skip_digits(parser))
        return false;
    if (consume(parser, 'e') || consume(parser, 'E')) {
        (void)(consume(parser, '+') || consume(parser, '-'));
        if (!skip_digits(parser))
            return false;
    }
    struct bytes digits = {start, (size_t)(parser->at - start)};
    uint64_t whole;
    if (digits.size <= 15 && bytes_to_number(digits, &whole)) {
        *out = (value){MSGPACK_OBJECT_POSITIVE_INTEGER, .via.u64 = whole};
    } else {
        struct bytes terminated = bytes_clone(digits);
        *out = value_of_number(strtod(terminated.data, NULL));
        bytes_free(terminated);
    }
    return true;
}

static bool parse_escape(struct parser *parser, uint32_t *unit)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    if (!consume(parser, 'u')) {
        const char *letter = peek(parser) ? strchr(letters, peek(parser)) : NULL;
        *unit = letter ? (uint8_t)meanings[letter - letters] : 0;
        return letter && consume(parser, *letter);
    }
    *unit = 0;
    for (int i = 0; i < 4; i++, parser->at++) {
        char c = peek(parser), lower = (char)(c | 0x20);
        if (c >= '0' && c <= '9')
            *unit = *unit << 4 | (uint32_t)(c - '0');
        else if (lower >= 'a' && lower <= 'f')
            *unit = *unit << 4 | (uint32_t)(lower - 'a' + 10);
        else
            return false;
    }
    return true;
}

/* Moves past ASCII that stands for itself, or with `any_script` past all that does. */
static struct bytes take_plain(struct parser *parser, bool any_script)
{
    const char *start = parser->at, *at = start;
    uint8_t highest = any_script ? 0xff : 0x7f;
    while (at < parser->end && *at != '"' && *at != '\\' && (uint8_t)*at >= ' ' &&
           (uint8_t)*at <= highest)
        at++;
    parser->at = at;
    return (struct bytes){start, (size_t)(at - start)};
}

static bool convert_string(struct parser *parser, struct buffer *text)
{
    for (;;) {
        struct bytes plain = take_plain(parser, true);
        size_t valid = text_from_utf8(text, plain);
        if (valid < plain.size) {
            parser->at = plain.data + valid;
            return false;
        }
        if (consume(parser, '"'))
            return true;
        uint32_t unit;
        if (!consume(parser, '\\') || !parse_escape(parser, &unit))
            return false;
        text_add_point(text, unit);
    }
}

static bool parse_string(struct parser *parser, value *out)
{
    if (!consume(parser, '"'))
        return false;
    struct bytes text = take_plain(parser, false);
    bool valid = consume(parser, '"');
    if (!valid) {
        struct buffer converted = {0};
        buffer_add(&converted, text);
        valid = convert_string(parser, &converted);
        text = buffer_move(&converted, parser->arena);
    }
    *out = value_of_string(text);
    return valid;
}

static void push_item(struct parser *parser, value item)
{
    if (parser->item_count == parser->item_capacity) {
        bool first = parser->items == parser->first_items;
        parser->items =
            vector_grow(first ? NULL : parser->items, &parser->item_capacity, sizeof(value));
        if (first)
            memcpy(parser->items, parser->first_items, sizeof parser->first_items);
    }
    parser->items[parser->item_count++] = item;
}

static bool parse_items(struct parser *parser, char closer)
{
    skip_space(parser);
    if (consume(parser, closer))
        return true;
    do {
        value item;
        if (closer == '}') {
            skip_space(parser);
            if (!parse_string(parser, &item))
                return false;
            push_item(parser, item);
            skip_space(parser);
            if (!consume(parser, ':'))
                return false;
        }
        if (!parse_value(parser, &item))
            return false;
        push_item(parser, item);
        skip_space(parser);
    } while (consume(parser, ','));
    return consume(parser, closer);
}

static bool parse_container(struct parser *parser, char closer, value *out)
{
    _Static_assert(sizeof(msgpack_object_kv) == 2 * sizeof(value), "a member is two values");
    parser->too_deep = parser->depth_left == 0;
    if (parser->too_deep)
        return false;
    size_t first = parser->item_count;
    parser->at++;
    parser->depth_left--;
    if (!parse_items(parser, closer))
        return false;
    parser->depth_left++;

    uint32_t count = (uint32_t)(parser->item_count - first);
    void *items = arena_allocate(parser->arena, count * sizeof(value));
    memcpy(items, parser->items + first, count * sizeof(value));
    parser->item_count = first;
    *out = closer == '}' ? (value){MSGPACK_OBJECT_MAP, .via.map = {count / 2, items}}
                         : (value){MSGPACK_OBJECT_ARRAY, .via.array = {count, items}};
    return true;
}

static bool parse_value(struct parser *parser, value *out)
{
    skip_space(parser);
    switch (peek(parser)) {
    case '{':
        return parse_container(parser, '}', out);
    case '[':
        return parse_container(parser, ']', out);
    case '"':
        return parse_string(parser, out);
    case 't':
        return parse_word(parser, BYTES("true"), (value){MSGPACK_OBJECT_BOOLEAN, {true}}, out);
    case 'f':
        return parse_word(parser, BYTES("false"), (value){MSGPACK_OBJECT_BOOLEAN, {false}}, out);
    case 'n':
        return parse_word(parser, BYTES("null"), (value){MSGPACK_OBJECT_NIL, {false}}, out);
    default:
        return parse_number(parser, out);
    }
}

bool json_parse(struct arena *arena, struct bytes input, unsigned max_depth, value *out,
                struct error *error)
{
    if (!input.size)
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "expected JSON, but got nothing");
    struct parser parser; /* not zeroed: first_items is large */
    parser.arena = arena;
    parser.at = input.data;
    parser.end = input.data + input.size;
    parser.depth_left = max_depth;
    parser.too_deep = false;
    parser.items = parser.first_items;
    parser.item_count = 0;
    parser.item_capacity = COUNT_OF(parser.first_items);

    bool valid = parse_value(&parser, out);
    if (parser.items != parser.first_items)
        free(parser.items);
    if (parser.too_deep)
        return FAIL(error, ERR_LIMIT_EXCEEDED, "JSON is nested deeper than max-depth (%u)",
                    max_depth);
    if (valid)
        skip_space(&parser);
    if (!valid || parser.at != parser.end)
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "invalid JSON at byte %td",
                    parser.at - input.data);
    return true;
}

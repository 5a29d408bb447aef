#include "client/values.h"

#include <locale.h>

#include "base/text.h"

/* A document lies a few levels down in an answer. */
#define MAX_DEPTH (VALUE_MAX_DEPTH + 8)

/* The program may have chosen a locale that writes 1.5 as 1,5. */
static locale_t enter_plain_locale(void)
{
    return uselocale(must_have(newlocale(LC_ALL_MASK, "C", (locale_t)0)));
}

static void leave_plain_locale(locale_t previous)
{
    freelocale(uselocale(previous));
}

bool values_parse(struct arena *arena, struct bytes text, value *out, struct error *error)
{
    locale_t previous = enter_plain_locale();
    bool is_valid = json_parse(arena, text, MAX_DEPTH, out, error);
    leave_plain_locale(previous);
    return is_valid;
}

void values_write(struct json *json, const value *v)
{
    locale_t previous = enter_plain_locale();
    json_value(json, v);
    leave_plain_locale(previous);
}

char *rowlock_json(const rowlock_value *of)
{
    struct buffer text = {0};
    values_write(&(struct json){.out = &text}, of ? &of->source : &(value){0});
    buffer_string(&text);
    return text.data;
}

struct bytes values_utf8(struct arena *arena, const value *string)
{
    struct buffer utf8 = {0};
    struct utf8_writer writer = {0};
    utf8_write(&writer, &utf8, value_bytes(string));
    utf8_finish(&writer, &utf8);
    buffer_add_char(&utf8, '\0');
    struct bytes text = buffer_move(&utf8, arena);
    text.size--;
    return text;
}

size_t rowlock_count(const rowlock_value *array_or_object)
{
    const value *source = array_or_object ? &array_or_object->source : NULL;
    return value_is(source, MSGPACK_OBJECT_ARRAY) ? source->via.array.size
           : value_is(source, MSGPACK_OBJECT_MAP) ? source->via.map.size
                                                  : 0;
}

static void convert(struct arena *arena, const value *source, rowlock_value *out)
{
    *out = (rowlock_value){.source = *source};
    if (source->type == MSGPACK_OBJECT_STR)
        out->text = values_utf8(arena, source);
    size_t count = rowlock_count(out);
    out->items = count ? arena_allocate(arena, count * sizeof *out->items) : NULL;
    for (size_t i = 0; i < count; i++) {
        if (source->type == MSGPACK_OBJECT_ARRAY) {
            convert(arena, &source->via.array.ptr[i], &out->items[i]);
        } else {
            convert(arena, &source->via.map.ptr[i].val, &out->items[i]);
            out->items[i].name = values_utf8(arena, &source->via.map.ptr[i].key).data;
        }
    }
}

struct answer *answer_new(void)
{
    struct answer *answer = NEW(struct answer);
    arena_init(&answer->arena);
    return answer;
}

rowlock_value *answer_fill(struct answer *answer, const value *source)
{
    convert(&answer->arena, source, &answer->root);
    return &answer->root;
}

void rowlock_free(rowlock_value *answer)
{
    if (!answer)
        return;
    struct answer *whole = CONTAINER_OF(answer, struct answer, root);
    arena_free(&whole->arena);
    free(whole);
}

const rowlock_value *rowlock_item(const rowlock_value *array_or_object, size_t index)
{
    return index < rowlock_count(array_or_object) ? &array_or_object->items[index] : NULL;
}

const char *rowlock_item_name(const rowlock_value *object, size_t index)
{
    return index < rowlock_count(object) ? object->items[index].name : NULL;
}

const rowlock_value *rowlock_member(const rowlock_value *object, const char *name)
{
    if (!name)
        return object;
    for (size_t i = rowlock_count(object); i-- > 0;)
        if (object->items[i].name && strcmp(object->items[i].name, name) == 0)
            return &object->items[i];
    return NULL;
}

const char *rowlock_string(const rowlock_value *of, const char *name)
{
    const rowlock_value *found = rowlock_member(of, name);
    return found ? found->text.data : NULL;
}

size_t rowlock_string_size(const rowlock_value *of, const char *name)
{
    const rowlock_value *found = rowlock_member(of, name);
    return found ? found->text.size : 0;
}

uint64_t rowlock_number(const rowlock_value *of, const char *name)
{
    const rowlock_value *found = rowlock_member(of, name);
    return found && value_is_count(&found->source) ? found->source.via.u64 : 0;
}

bool values_read_integer(struct bytes text, int64_t *out)
{
    bool is_negative = bytes_start_with(text, BYTES("-"));
    uint64_t size;
    if (!text.size || !bytes_to_number(bytes_from(text, is_negative), &size) ||
        size > (uint64_t)INT64_MAX + is_negative)
        return false;
    *out = (int64_t)(is_negative ? 0 - size : size);
    return true;
}

int64_t rowlock_integer(const rowlock_value *of, const char *name)
{
    const rowlock_value *found = rowlock_member(of, name);
    int64_t number;
    if (!found)
        return 0;
    if (value_is_count(&found->source) || found->source.type == MSGPACK_OBJECT_NEGATIVE_INTEGER)
        return found->source.via.i64;
    return values_read_integer(found->text, &number) ? number : 0;
}

bool rowlock_is_true(const rowlock_value *of, const char *name)
{
    const rowlock_value *found = rowlock_member(of, name);
    return found && value_is_true(&found->source);
}

#include "ot/json0/step.h"

#include <math.h>
#include <stdio.h>

#include "base/pack.h"
#include "base/text.h"

struct step step_of_value(const value *v)
{
    double number;
    if (value_is(v, MSGPACK_OBJECT_STR))
        return step_of_key(value_bytes(v));
    if (number_from_value(v, &number) && number == trunc(number) && fabs(number) <= 0x1p53)
        return step_of_number(number);
    return (struct step){0};
}

void step_pack(struct buffer *out, struct step step)
{
    if (step.kind == STEP_KEY)
        pack_string(out, step.key);
    else if (step.kind == STEP_NUMBER)
        pack_int(out, (int64_t)step.number);
    else
        msgpack_pack_nil(PACKER(out));
}

void step_write(struct json *json, struct step step)
{
    if (step.kind == STEP_KEY) {
        json_string(json, step.key);
    } else if (step.kind == STEP_NUMBER) {
        value number = number_to_value(step.number);
        json_value(json, &number);
    }
}

void steps_write(struct json *json, struct bytes path)
{
    while (path.size)
        step_write(json, step_take(&path));
}

static struct step take_nothing(struct bytes *packed)
{
    packed->size = 0;
    return (struct step){0};
}

static struct step take_key(struct bytes *packed, uint64_t size)
{
    if (size > packed->size)
        return take_nothing(packed);
    struct bytes key = {packed->data, size};
    *packed = bytes_from(*packed, size);
    return step_of_key(key);
}

/* Setting up the library's parser would cost more than a whole transform. */
struct step step_take(struct bytes *packed)
{
    enum {
        FIXSTR = 0xa0,
        NIL = 0xc0,
        UINT8 = 0xcc,
        INT8 = 0xd0,
        INT64 = 0xd3,
        STR8 = 0xd9,
        STR32 = 0xdb,
        NEGATIVE_FIXINT = 0xe0
    };
    if (!packed->size)
        return take_nothing(packed);
    uint8_t tag = (uint8_t)packed->data[0];
    *packed = bytes_from(*packed, 1);
    if (tag <= INT8_MAX || tag >= NEGATIVE_FIXINT)
        return step_of_number((int8_t)tag);
    if (tag >= FIXSTR && tag <= NIL)
        return tag == NIL ? (struct step){0} : take_key(packed, tag - FIXSTR);

    bool is_key = tag >= STR8 && tag <= STR32;
    size_t width = (size_t)1 << ((tag - (is_key ? STR8 : UINT8)) & 3);
    if ((!is_key && (tag < UINT8 || tag > INT64)) || width > packed->size)
        return take_nothing(packed);
    uint64_t number = bytes_get_number(packed->data, width);
    *packed = bytes_from(*packed, width);
    if (is_key)
        return take_key(packed, number);
    bool negative = tag >= INT8;
    if (negative)
        number = -number & UINT64_MAX >> (64 - 8 * width);
    if (number >> 62)
        return take_nothing(packed);
    return step_of_number(negative ? -(double)number : (double)number);
}

struct bytes step_key(struct step step, struct digits *digits)
{
    if (step.kind != STEP_NUMBER)
        return step.key;
    snprintf(digits->text, sizeof digits->text, "%lld", (long long)step.number);
    return bytes_of(digits->text);
}

bool step_index(struct step step, size_t *index)
{
    uint64_t number = 0;
    bool valid = step.kind == STEP_NUMBER && step.number >= 0;
    if (valid)
        number = (uint64_t)step.number;
    else if (step.kind == STEP_KEY)
        valid = bytes_to_number(step.key, &number) && number <= MAX_SAFE_INTEGER &&
                (step.key.size == 1 || step.key.data[0] != '0');
    *index = number;
    return valid;
}

bool steps_identical(struct step a, struct step b)
{
    return a.kind == b.kind && a.number == b.number && bytes_equal(a.key, b.key);
}

bool steps_alike(struct step a, struct step b)
{
    struct digits digits; /* only one of them is a number */
    if (a.kind == b.kind || !a.kind || !b.kind)
        return steps_identical(a, b);
    return bytes_equal(step_key(a, &digits), step_key(b, &digits));
}

bool step_into(struct scanner *scanner, struct step step, struct scanner *item)
{
    struct digits digits;
    size_t index;
    if (scanner_peek(scanner) == OPEN_OBJECT)
        return scanner_find_member(scanner, step_key(step, &digits), item);
    return scanner_peek(scanner) == OPEN_ARRAY && step_index(step, &index) &&
           scanner_find_element(scanner, index, item);
}

static bool is_space(uint32_t unit)
{
    static const uint16_t singles[] = {' ',    0xa0,   0x1680, 0x2028, 0x2029,
                                       0x202f, 0x205f, 0x3000, 0xfeff};
    for (size_t i = 0; i < COUNT_OF(singles); i++)
        if (unit == singles[i])
            return true;
    return (unit >= '\t' && unit <= '\r') || (unit >= 0x2000 && unit <= 0x200a);
}

/* The one word between any spaces. False if there is more, or it is not ASCII. */
static bool find_word(struct bytes text, struct bytes *word)
{
    *word = NO_BYTES;
    for (size_t size; text.size; text = bytes_from(text, size)) {
        uint32_t unit;
        size = text_decode(text, &unit);
        if (size && is_space(unit))
            continue;
        if (size != 1 || (word->size && word->data + word->size != text.data))
            return false;
        *word = (struct bytes){word->size ? word->data : text.data, word->size + 1};
    }
    return true;
}

static double read_word(const char *word, size_t size)
{
    static const struct {
        char letter;
        int base;
        const char *digits;
    } radixes[] = {{'x', 16, "0123456789abcdefABCDEF"}, {'o', 8, "01234567"}, {'b', 2, "01"}};
    for (size_t i = 0; size > 2 && word[0] == '0' && i < COUNT_OF(radixes); i++)
        if ((word[1] | 0x20) == radixes[i].letter &&
            strspn(word + 2, radixes[i].digits) == size - 2)
            return (double)strtoull(word + 2, NULL, radixes[i].base);

    bool has_sign = word[0] == '+' || word[0] == '-';
    if (strspn(word, "0123456789+-.eE") != size && strcmp(word + has_sign, "Infinity") != 0)
        return NAN;
    char *end;
    double number = strtod(word, &end);
    return end == word + size ? number : NAN;
}

double step_to_number(struct step step)
{
    struct bytes word;
    if (step.kind == STEP_NUMBER)
        return step.number;
    if (step.kind == STEP_NONE || !find_word(step.key, &word))
        return NAN;
    word = bytes_clone(word);
    double number = read_word(word.data, word.size);
    bytes_free(word);
    return number;
}

bool steps_loosely_equal(struct step a, struct step b)
{
    return a.kind == b.kind ? steps_identical(a, b) : step_to_number(a) == step_to_number(b);
}

bool step_below(struct step a, struct step b)
{
    if (a.kind == STEP_KEY && b.kind == STEP_KEY)
        return bytes_compare(a.key, b.key) < 0;
    return step_to_number(a) < step_to_number(b);
}

bool step_at_most(struct step a, struct step b)
{
    return step_below(a, b) || (a.kind && steps_loosely_equal(a, b));
}

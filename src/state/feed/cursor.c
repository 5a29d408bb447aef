#include "state/feed/cursor.h"

#include "base/pack.h"
#include "state/feed/feed.h"

/* The epoch and the position in hexadecimal, with a dash between them. */
#define EPOCH_DIGITS 8
#define POSITION_DIGITS (CURSOR_BYTES - EPOCH_DIGITS - 1)

static const char digits[16] = "0123456789abcdef";

static void put_digits(char *place, size_t width, uint64_t number)
{
    for (size_t i = width; i-- > 0; number >>= 4)
        place[i] = digits[number & 15];
}

static bool get_digits(const char *place, size_t width, uint64_t *number)
{
    *number = 0;
    for (size_t i = 0; i < width; i++) {
        const char *digit = memchr(digits, place[i], sizeof digits);
        if (!digit)
            return false;
        *number = *number << 4 | (uint64_t)(digit - digits);
    }
    return true;
}

struct bytes cursor_text(struct cursor cursor, char storage[CURSOR_BYTES])
{
    put_digits(storage, EPOCH_DIGITS, cursor.epoch);
    storage[EPOCH_DIGITS] = '-';
    put_digits(storage + EPOCH_DIGITS + 1, POSITION_DIGITS, cursor.position);
    return (struct bytes){storage, CURSOR_BYTES};
}

static bool cursor_parse(struct bytes text, struct cursor *out)
{
    return text.size == CURSOR_BYTES && text.data[EPOCH_DIGITS] == '-' &&
           get_digits(text.data, EPOCH_DIGITS, &out->epoch) &&
           get_digits(text.data + EPOCH_DIGITS + 1, POSITION_DIGITS, &out->position);
}

void cursor_write(struct json *json, struct cursor cursor)
{
    char storage[CURSOR_BYTES];
    JSON_STRING(json, "cursor", cursor_text(cursor, storage));
}

void cursor_pack(struct buffer *out, struct cursor cursor)
{
    pack_uint(out, cursor.epoch);
    pack_uint(out, cursor.position);
}

struct cursor cursor_read(struct fields *fields)
{
    uint64_t epoch = fields_uint(fields);
    return (struct cursor){epoch, fields_uint(fields)};
}

bool cursor_is_usable(const struct state *state, struct cursor cursor, struct error *error)
{
    if (cursor.epoch != state->meta.epoch)
        return FAIL(error, ERR_CLUSTER_RESTORED,
                    "the cursor is from before a restore, or from another cluster");
    return cursor.position >= feed_start(state) ||
           FAIL(error, ERR_CURSOR_EXPIRED,
                "events after the cursor were older than feed-retention, and are gone");
}

bool place_parse(const value *given, const char *name, struct feed_place *out, struct error *error)
{
    struct bytes text = value_bytes(given);
    *out = (struct feed_place){value_is_null(given)                ? PLACE_UNSAID
                               : bytes_equal(text, BYTES("now"))   ? PLACE_NOW
                               : bytes_equal(text, BYTES("start")) ? PLACE_START
                                                                   : PLACE_CURSOR,
                               {0}};
    return out->kind != PLACE_CURSOR || cursor_parse(text, &out->cursor) ||
           FAIL(error, ERR_MESSAGE_BADLY_FORMED, "%s must be a cursor, start or now", name);
}

void place_pack(struct buffer *out, struct feed_place place)
{
    pack_uint(out, place.kind);
    cursor_pack(out, place.cursor);
}

struct feed_place place_read(struct fields *fields)
{
    enum place_kind kind = fields_small(fields, PLACE_CURSOR);
    return (struct feed_place){kind, cursor_read(fields)};
}

bool place_resolve(const struct state *state, struct feed_place place, struct cursor *out,
                   struct error *error)
{
    uint64_t named = place.kind == PLACE_START ? feed_start(state) : feed_end(state);
    *out = place.kind == PLACE_CURSOR ? place.cursor : (struct cursor){state->meta.epoch, named};
    return cursor_is_usable(state, *out, error) &&
           (out->position <= feed_end(state) ||
            FAIL(error, ERR_MESSAGE_BADLY_FORMED, "the cursor is past the end of the feed"));
}

bool filter_takes(struct bytes filter, struct bytes collection)
{
    for (struct bytes rest = filter; rest.size;)
        if (bytes_equal(bytes_split(&rest, '\0'), collection))
            return true;
    return !filter.size;
}

bool filter_add(struct buffer *filter, const value *name, struct error *error)
{
    size_t count = 0;
    for (struct bytes rest = buffer_bytes(filter); rest.size; bytes_split(&rest, '\0'))
        count++;
    if (count == FEED_MAX_COLLECTIONS)
        return FAIL(error, ERR_LIMIT_EXCEEDED, "a reader can name at most %d collections",
                    FEED_MAX_COLLECTIONS);
    if (!name_check(value_bytes(name), "a collection", COLLECTION_MAX_BYTES, error))
        return false;
    buffer_add(filter, value_bytes(name));
    buffer_add_char(filter, '\0');
    return true;
}

bool filter_parse(struct arena *arena, const value *list, struct bytes *out, struct error *error)
{
    struct buffer filter = {0};
    struct fields names = value_is_null(list) ? (struct fields){0} : fields_of(list);
    bool is_valid =
        !names.failed || FAIL(error, ERR_MESSAGE_BADLY_FORMED, "collections must be an array");
    while (is_valid && names.left)
        is_valid = filter_add(&filter, fields_value(&names), error);
    *out = buffer_move(&filter, arena);
    return is_valid;
}

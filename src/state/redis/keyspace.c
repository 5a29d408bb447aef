#include "state/redis/keyspace.h"

#include "base/planted.h"
#include "base/seal.h"

#define NAME_OFFSET (REDIS_PREFIX_BYTES + KEY_POSITION_BYTES)
#define PLACE_OFFSET (REDIS_PREFIX_BYTES + 8)

struct bytes redis_record_key(struct record_key *key, enum redis_record kind, struct bytes rest)
{
    record_key_named(key, RECORD_REDIS, (struct bytes){&(char){(char)kind}, 1});
    return record_key_add(key, rest);
}

static struct cell get_totals(struct run *run, struct record_key *storage)
{
    return overlay_get(&run->overlay, redis_record_key(storage, REDIS_TOTALS, NO_BYTES));
}

uint64_t total_get(struct run *run, enum total total)
{
    struct record_key storage;
    return get_totals(run, &storage).numbers[total];
}

uint64_t total_add(struct run *run, enum total total, int64_t more)
{
    struct record_key storage;
    struct cell totals = get_totals(run, &storage);
    totals.exists = true;
    totals.numbers[total] += (uint64_t)more;
    overlay_put(&run->overlay, (struct bytes){storage.data, storage.size}, totals);
    return totals.numbers[total];
}

static struct bytes record_key_of(struct record_key *storage, struct bytes name)
{
    char position[KEY_POSITION_BYTES];
    bytes_put_number(position, sizeof position, checksum(name, 0));
    redis_record_key(storage, REDIS_KEY, (struct bytes){position, sizeof position});
    return record_key_add(storage, name);
}

bool record_is_redis_key(struct bytes record_key)
{
    return record_key.size >= NAME_OFFSET && record_key.data[1] == REDIS_KEY;
}

static struct key key_of_cell(struct bytes name, const struct cell *cell)
{
    const uint64_t *numbers = cell->numbers;
    return (struct key){name,       (enum key_type)MIN(numbers[0], KEY_SORTED_SET),
                        numbers[1], cell->text,
                        numbers[2], numbers[3],
                        numbers[4], numbers[5]};
}

static struct cell cell_of_key(const struct key *key)
{
    return (struct cell){
        true,
        key->text,
        {key->type, key->deadline_ms, key->id, key->records, key->size_bytes, key->first}};
}

struct key key_of_record(struct bytes record_key, const struct cell *cell)
{
    return key_of_cell(bytes_from(record_key, NAME_OFFSET), cell);
}

bool key_has_expired(struct run *run, const struct key *key)
{
    run->used_clock |= key->deadline_ms != 0;
    return key->deadline_ms && key->deadline_ms < run->clock_ms;
}

struct key key_find(struct run *run, struct bytes name)
{
    struct record_key storage;
    if (!run_check_name(run, name))
        return (struct key){0};
    struct cell cell = overlay_get(&run->overlay, record_key_of(&storage, name));
    struct key key = key_of_cell(name, &cell);
    if (!key_has_expired(run, &key))
        return key;
    if (!run->is_only_reading)
        key_delete(run, &key);
    return (struct key){.name = name};
}

bool key_open(const struct call *call, enum key_type type, struct key *key)
{
    *key = key_find(call->run, call->words[1]);
    return !key->type || key->type == type ||
           REJECT(call->reply, "WRONGTYPE Operation against a key holding the wrong kind of value");
}

void key_save(struct run *run, const struct key *key)
{
    struct record_key storage;
    struct overlay *overlay = &run->overlay;
    if (key_length(key) > REDIS_ELEMENTS_MAX || key->size_bytes > REDIS_COLLECTION_MAX_BYTES)
        overlay_give_up(overlay, "a collection can have 5000 elements and 1 MiB");
    struct cell cell =
        key->type == KEY_STRING || key->records ? cell_of_key(key) : (struct cell){0};
    struct cell old = overlay_put(overlay, record_key_of(&storage, key->name), cell);
    if (old.exists != cell.exists &&
        total_add(run, TOTAL_KEYS, cell.exists ? 1 : -1) > REDIS_KEYS_MAX)
        overlay_give_up(overlay, "there can be 1000000 keys");
}

void key_save_expiring(struct run *run, struct key *key, int64_t left_ms)
{
    if (left_ms <= 0) {
        key_delete(run, key);
        return;
    }
    run->used_clock = true;
    key->deadline_ms = run->clock_ms + ((uint64_t)left_ms >> PLANTED(KEY_EXPIRES_EARLY));
    key_save(run, key);
}

void key_delete(struct run *run, struct key *key)
{
    if (key->records) {
        struct walk walk;
        for (elements_walk(&walk, run, key, NO_BYTES, 0); walk_next(&walk);)
            overlay_put(&run->overlay, walk.key, (struct cell){0});
    }
    *key = (struct key){.name = key->name};
    key_save(run, key);
}

void key_prepare(struct run *run, struct key *key, enum key_type type)
{
    if (key->type)
        return;
    key->type = type;
    key->id = total_add(run, TOTAL_COLLECTIONS_MADE, 1);
}

static struct bytes element_key(struct record_key *storage, const struct key *key,
                                struct place place)
{
    redis_record_key(storage, REDIS_ELEMENT, NO_BYTES);
    record_key_add_number(storage, key->id);
    record_key_add(storage, place.label);
    return record_key_add(storage, place.name);
}

struct cell element_get(struct run *run, const struct key *key, struct place place)
{
    struct record_key storage;
    return run_check_name(run, place.name) && key->records
               ? overlay_get(&run->overlay, element_key(&storage, key, place))
               : (struct cell){0};
}

static struct cell replace(struct run *run, struct key *key, struct place place, struct cell cell)
{
    struct record_key storage;
    if (!run_check_name(run, place.name))
        return (struct cell){0};
    struct cell old = overlay_put(&run->overlay, element_key(&storage, key, place), cell);
    uint64_t added = (uint64_t)cell.exists - old.exists;
    key->records += added;
    key->size_bytes += added * place.name.size + cell.text.size - old.text.size;
    return old;
}

struct cell element_put(struct run *run, struct key *key, struct place place, struct bytes text)
{
    return replace(run, key, place, (struct cell){.exists = true, .text = text});
}

struct cell element_remove(struct run *run, struct key *key, struct place place)
{
    return replace(run, key, place, (struct cell){0});
}

void elements_walk(struct walk *walk, struct run *run, const struct key *key, struct bytes label,
                   size_t shared_size)
{
    struct record_key storage;
    walk_begin(walk, &run->overlay, element_key(&storage, key, (struct place){.label = label}),
               PLACE_OFFSET + shared_size);
}

struct bytes walk_place(const struct walk *walk)
{
    return bytes_from(walk->key, PLACE_OFFSET);
}

bool call_time_left(const struct call *call, size_t index, unsigned form, bool must_be_positive,
                    int64_t *left_ms)
{
    int64_t time, now_ms = (int64_t)call->run->wall_clock_ms, then_ms;
    if (!call_integer(call, index, &time))
        return false;
    if ((must_be_positive && time <= 0) ||
        __builtin_mul_overflow(time, form & TIME_IN_SECONDS ? 1000 : 1, &time) ||
        __builtin_add_overflow(time, form & TIME_IS_ABSOLUTE ? 0 : now_ms, &then_ms))
        return REJECT(call->reply, "ERR invalid expire time in '%s' command", call->command->name);
    *left_ms = MAX(then_ms, now_ms) - now_ms;
    return true;
}

void call_length(struct call *call)
{
    struct key key;
    if (key_open(call, call->command->variant, &key))
        reply_integer(call->reply, (int64_t)key_length(&key));
}

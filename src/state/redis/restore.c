#include "state/redis/restore.h"

#include "state/redis/keyspace.h"

#define PAGE_RECORDS 256

static bool jump_one(struct ledger *ledger, struct ledger_entry entry, uint64_t jump)
{
    struct cell cell = cell_read(entry.fields);
    struct key key = key_of_record(entry.key, &cell);
    int64_t number;
    if (key.type != KEY_STRING || key.deadline_ms || !word_to_integer(key.text, &number))
        return false;
    if (jump) {
        struct digits digits;
        struct buffer packed = {0};
        if (__builtin_add_overflow(number, jump, &number))
            number = INT64_MAX;
        cell.text = word_of_integer(number, &digits);
        cell_pack(&packed, &cell);
        ledger_set(ledger, entry.key, buffer_bytes(&packed));
        buffer_free(&packed);
    }
    return true;
}

size_t redis_counters_jump(struct state *state, uint64_t jump)
{
    struct record_key prefix_storage, from_storage;
    struct bytes prefix = redis_record_key(&prefix_storage, REDIS_KEY, NO_BYTES), from = prefix;
    struct arena arena;
    size_t count = 0;
    arena_init(&arena);
    for (struct ledger_page page;
         (page = ledger_list(state->ledger, &arena, prefix, from, PAGE_RECORDS)).count;
         arena_clear(&arena)) {
        for (size_t i = 0; i < page.count; i++)
            count += jump_one(state->ledger, page.items[i], jump);
        from_storage.size = 0;
        record_key_add(&from_storage, page.items[page.count - 1].key);
        from = record_key_add(&from_storage, BYTES("\0"));
    }
    arena_free(&arena);
    return count;
}

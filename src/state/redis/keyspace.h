/* keyspace: how keys and their elements lie in the ledger.
 *
 * A string is one record. A collection has one more for each element, so that changing an element
 * costs the same in a collection of any size. */
#pragma once

#include "state/redis/run.h"

/* The second byte of a record's key. These are stored. */
enum redis_record {
    REDIS_ELEMENT = 'e',     /* the collection's id, and what its type says */
    REDIS_KEY = 'k',         /* position, name */
    REDIS_SCRIPT_SLOT = 'r', /* number */
    REDIS_SCRIPT = 's',      /* digest */
    REDIS_TOTALS = 't'
};

#define REDIS_PREFIX_BYTES 2

/* It lives in `key`. */
struct bytes redis_record_key(struct record_key *key, enum redis_record kind, struct bytes rest);

/* The numbers of the one REDIS_TOTALS. */
enum total {
    TOTAL_KEYS,
    TOTAL_COLLECTIONS_MADE,
    TOTAL_SCRIPTS_ADDED,
    TOTAL_SCRIPTS_FLUSHED
};

uint64_t total_get(struct run *run, enum total total);

/* Returns the new total. */
uint64_t total_add(struct run *run, enum total total, int64_t more);

/* These numbers are stored. */
enum key_type {
    KEY_NONE,
    KEY_STRING,
    KEY_HASH,
    KEY_LIST,
    KEY_SORTED_SET
};

struct key {
    struct bytes name;
    enum key_type type;
    uint64_t deadline_ms;             /* the last at which it exists, in cluster time; 0 for none */
    struct bytes text;                /* of a string */
    uint64_t id, records, size_bytes; /* of a collection */
    uint64_t first;                   /* the position of a list's head */
};

/* Keys lie in the order of a hash of their names, so that SCAN's cursor can be a number. */
#define KEY_POSITION_BYTES 6

/* False for the other kinds of record. */
bool record_is_redis_key(struct bytes record_key);
struct key key_of_record(struct bytes record_key, const struct cell *cell);

bool key_has_expired(struct run *run, const struct key *key);

/* Its type is KEY_NONE if it does not exist. */
struct key key_find(struct run *run, struct bytes name);

/* Finds the call's first argument, and replies with an error if that has another type. One that
 * does not exist reads as an empty collection. */
bool key_open(const struct call *call, enum key_type type, struct key *key);

/* Creates it if need be. A collection that has become empty is deleted. */
void key_save(struct run *run, const struct key *key);

/* With its elements. Leaves `key` as one that does not exist. */
void key_delete(struct run *run, struct key *key);

/* A sorted set has two records for each member. */
static inline size_t key_length(const struct key *key)
{
    return key->type == KEY_SORTED_SET ? key->records / 2 : key->records;
}

/* Makes it an empty collection of that type, if it does not exist. Save it after its elements. */
void key_prepare(struct run *run, struct key *key, enum key_type type);

/* An element's place is a label, which is of its type's choosing, and a name. Either may be empty.
 */
struct place {
    struct bytes label, name;
};

struct cell element_get(struct run *run, const struct key *key, struct place place);

/* Both return what was there. */
struct cell element_put(struct run *run, struct key *key, struct place place, struct bytes text);
struct cell element_remove(struct run *run, struct key *key, struct place place);

/* From that label on, among those that share its first `shared_size` bytes. */
void elements_walk(struct walk *walk, struct run *run, const struct key *key, struct bytes label,
                   size_t shared_size);

/* The label and name of the element that a walk is at. */
struct bytes walk_place(const struct walk *walk);

/* Without either, a time is in milliseconds from now. */
enum time_form {
    TIME_IN_SECONDS = 1,
    TIME_IS_ABSOLUTE = 2
};

/* Reads a word as the milliseconds from now until then, or replies with an error. */
bool call_time_left(const struct call *call, size_t index, unsigned form, bool must_be_positive,
                    int64_t *left_ms);

/* Saves it with that much time left, or deletes it if that is none. */
void key_save_expiring(struct run *run, struct key *key, int64_t left_ms);

/* HLEN, LLEN and ZCARD. The variant is the type. */
void call_length(struct call *call);

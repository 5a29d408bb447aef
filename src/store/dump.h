/* dump: a whole store as a series of sealed parts, for state transfer and for backups.
 *
 * A part is [is last, steps]. Its seal is seeded with the seal before it, so a part that is lost,
 * repeated or from another dump is noticed. Each call may run on any one thread. */
#pragma once

#include "store/store.h"

struct dump_reader {
    struct store *store;
    struct store_view *view;
    struct buffer last_key;
    uint64_t chain;
    bool finished;
    bool found_damage;
    struct buffer problem;
};

/* On the loop, as is dump_reader_close. */
void dump_reader_open(struct dump_reader *reader, struct store *store);
void dump_reader_close(struct dump_reader *reader);

/* Appends the next part, of about `size_bytes`. If it cannot, `problem` says why. */
bool dump_read_part(struct dump_reader *reader, size_t size_bytes, struct buffer *out);

/* All zeros at first. */
struct dump_checker {
    uint64_t chain;
    bool finished;
    size_t last_key_size;
    char last_key[STORE_KEY_MAX_BYTES];
};

/* Returns NULL and the part's steps, or else what is wrong with it. */
const char *dump_check_part(struct dump_checker *checker, struct bytes part, struct bytes *steps);

/* Checks the part likewise, and writes it to a store that holds only the earlier ones. */
const char *dump_write_part(struct dump_checker *checker, struct bytes part, struct store *store);

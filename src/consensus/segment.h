/* segment: the format of the log's files.
 *
 * A segment is a series of records, then zeros. A record is one synced write: its size, a check of
 * that size, and a sealed array [first index, term, type, payload, term, type, payload ...]. One
 * that starts at or below the last index replaces the log from there on, so nothing is rewritten.
 *
 * Only one write is ever unsynced. A bad record with a good one after it is therefore damage, and
 * one without is a torn tail. */
#pragma once

#include "base/value.h"
#include "consensus/disk.h"

/* These numbers are stored, and equal libraft's. */
enum entry_type {
    ENTRY_COMMAND = 1,
    ENTRY_BARRIER = 2,
    ENTRY_MEMBERS = 3
};

struct entry {
    uint64_t term;
    enum entry_type type;
    struct bytes payload;
};

#define ENTRY_FIELDS 3
void entry_write(struct buffer *out, struct entry entry);
struct entry entry_read(struct fields *fields);

struct record_place {
    uint64_t segment;
    uint64_t offset;
    size_t size;
};

struct segment_name {
    char text[32];
};

struct segment_name segment_name(uint64_t number);

/* Starts a record in an empty buffer. Write `count` entries after it, then close it. */
void record_begin(struct buffer *out, uint64_t first_index, size_t count);
void record_close(struct buffer *record, uint64_t segment, uint64_t offset);

/* Reads a record that was whole before, into `storage` and `arena`. Returns its entries. */
struct fields record_load(struct disk *disk, struct record_place place, struct buffer *storage,
                          struct arena *arena);

/* Notes which segment is the newest, whose loss would otherwise look like a shorter log. Call this
 * once the file exists, and before anything in it counts as stored. */
void segment_note_newest(struct disk *disk, uint64_t segment);

typedef void record_found(void *context, struct record_place place, uint64_t first_index,
                          struct fields entries);

struct segment_range {
    uint64_t first, last;
    uint64_t end_offset; /* of the last one's records */
};

/* Visits every record in order. Cuts a torn tail if `repair` is set; any damage stops the process.
 */
struct segment_range segments_read(struct disk *disk, bool repair, record_found *visit,
                                   void *context);

/* Describes in `problem` any damage to one segment of a live log. On any thread. */
void segment_check(struct disk *disk, struct segment_range written, uint64_t segment,
                   struct buffer *problem);

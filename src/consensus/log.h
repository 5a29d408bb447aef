/* log: Raft's entries, with the recent ones in memory and all of them in segments.
 *
 * Whatever was appended while the last write was under way goes out as the next write. */
#pragma once

#include "base/host.h"
#include "consensus/segment.h"

struct log_options {
    struct disk *disk;
    struct host *host;
    size_t segment_bytes;
    void (*on_stored)(void *context);
    void *context;
};

/* The log continues a store that has applied `index`, of `term`. If it does not hold that entry,
 * the store is ahead of it, and it starts afresh from there. */
struct log *log_open(const struct log_options *options, uint64_t index, uint64_t term);
void log_close(struct log *log);

uint64_t log_first_index(const struct log *log);
uint64_t log_last_index(const struct log *log);
uint64_t log_stored_index(const struct log *log);
bool log_is_busy(const struct log *log);

/* 0 if the log does not hold the entry. */
uint64_t log_term(const struct log *log, uint64_t index);

/* The first ENTRY_MEMBERS after `index`, or 0. */
uint64_t log_next_members_index(const struct log *log, uint64_t index);

/* The payload is borrowed until the next call on the log. */
struct entry log_get(struct log *log, uint64_t index);

/* Copies the entry to `index`, in place of all from there on. */
void log_put(struct log *log, uint64_t index, struct entry entry);

/* Starts a write, unless one is under way or there is nothing to write. */
void log_flush(struct log *log);

/* The size of the entries in memory after `index`. */
size_t log_bytes_after(const struct log *log, uint64_t index);

/* Frees the memory of older entries, but keeps those after `index`. */
void log_trim_memory(struct log *log, uint64_t index);

size_t log_disk_bytes(const struct log *log);
struct segment_range log_written_segments(const struct log *log);

/* The last entry that goes with the oldest segment, or 0 if that is still being written. */
uint64_t log_oldest_segment_end(const struct log *log);
void log_discard_oldest_segment(struct log *log);

/* For a log that is not open: leaves in its files only the entries after `index`, which the store
 * has applied. A crash at any step loses none of those. Returns how many there are. */
uint64_t log_drop_merged(struct disk *disk, uint64_t index, uint64_t term);

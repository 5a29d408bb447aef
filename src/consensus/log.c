#include "consensus/log.h"

#include <inttypes.h>

#define MEMORY_BYTES (2 * MIB)

/* Overwriting zeros syncs faster than growing a file, which also has to commit its size. */
#define PREWRITE_BYTES (256 * KIB)

struct cached_entry {
    struct entry entry; /* owns its payload */
    size_t bytes_before;
};

/* The three kinds of marks start with an index, and are sorted by it. */
struct term_mark {
    uint64_t index, term;
};

struct record_mark {
    uint64_t index;
    struct record_place place;
};

struct log {
    struct log_options options;
    uint64_t first, last, stored;
    VECTOR(struct term_mark) terms;
    VECTOR(struct record_mark) records;
    VECTOR(uint64_t) members_indexes;

    VECTOR(struct cached_entry) recent; /* ends at `last` */
    size_t appended_bytes;
    struct {
        uint64_t first;
        struct fields entries;
        struct buffer storage;
        struct arena arena;
    } loaded; /* the record last read from disk */

    uint64_t first_segment, segment, end_offset, zeroed_offset;
    size_t disk_bytes;
    struct {
        struct job job;
        bool busy;
        uint64_t last; /* lowered if those entries are replaced meanwhile */
        struct record_place place;
        struct buffer data;
    } write;

    struct {
        struct job job;
        bool busy;
        uint64_t segment;
    } removal;
};

static size_t count_marks(const void *marks, size_t count, size_t mark_size, uint64_t index)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (*(const uint64_t *)((const char *)marks + middle * mark_size) <= index)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* How many marks lie at or before `index`. */
#define MARKS_UP_TO(marks, index) \
    count_marks((marks).items, (marks).count, sizeof *(marks).items, index)

uint64_t log_first_index(const struct log *log)
{
    return log->first;
}

uint64_t log_last_index(const struct log *log)
{
    return log->last;
}

uint64_t log_stored_index(const struct log *log)
{
    return log->stored;
}

bool log_is_busy(const struct log *log)
{
    return log->write.busy || log->removal.busy;
}

size_t log_disk_bytes(const struct log *log)
{
    return log->disk_bytes;
}

struct segment_range log_written_segments(const struct log *log)
{
    return (struct segment_range){log->first_segment, log->segment,
                                  log->write.busy ? log->write.place.offset : log->end_offset};
}

uint64_t log_term(const struct log *log, uint64_t index)
{
    if (index < log->first || index > log->last)
        return 0;
    return log->terms.items[MARKS_UP_TO(log->terms, index) - 1].term;
}

uint64_t log_next_members_index(const struct log *log, uint64_t index)
{
    size_t passed = MARKS_UP_TO(log->members_indexes, index);
    return passed < log->members_indexes.count ? log->members_indexes.items[passed] : 0;
}

static uint64_t first_recent(const struct log *log)
{
    return log->last + 1 - log->recent.count;
}

static void forget_loaded(struct log *log)
{
    log->loaded.entries.left = 0;
    buffer_reset(&log->loaded.storage);
    arena_clear(&log->loaded.arena);
}

struct entry log_get(struct log *log, uint64_t index)
{
    ASSERT(index >= log->first && index <= log->last);
    if (index >= first_recent(log))
        return log->recent.items[index - first_recent(log)].entry;

    const struct record_mark *record = &log->records.items[MARKS_UP_TO(log->records, index) - 1];
    if (!log->loaded.entries.left || log->loaded.first != record->index) {
        forget_loaded(log);
        log->loaded.first = record->index;
        log->loaded.entries =
            record_load(log->options.disk, record->place, &log->loaded.storage, &log->loaded.arena);
    }
    size_t skipped = (index - record->index) * ENTRY_FIELDS;
    ASSERT(skipped < log->loaded.entries.left);
    return entry_read(&(struct fields){log->loaded.entries.next + skipped, ENTRY_FIELDS, false});
}

static void cut_from(struct log *log, uint64_t index)
{
    for (; log->recent.count && log->last >= index; log->last--, log->recent.count--)
        bytes_free(VECTOR_LAST(log->recent).entry.payload);
    log->last = index - 1;
    log->stored = MIN(log->stored, log->last);
    log->write.last = MIN(log->write.last, log->last);
    log->terms.count = MARKS_UP_TO(log->terms, log->last);
    log->members_indexes.count = MARKS_UP_TO(log->members_indexes, log->last);
}

static void add_marks(struct log *log, struct entry entry)
{
    log->last++;
    if (!log->terms.count || VECTOR_LAST(log->terms).term != entry.term)
        VECTOR_PUSH(log->terms, (struct term_mark){log->last, entry.term});
    if (entry.type == ENTRY_MEMBERS)
        VECTOR_PUSH(log->members_indexes, log->last);
}

void log_put(struct log *log, uint64_t index, struct entry entry)
{
    ASSERT(index >= log->first && index <= log->last + 1);
    if (index <= log->last)
        cut_from(log, index);
    add_marks(log, entry);
    entry.payload = bytes_clone(entry.payload);
    VECTOR_PUSH(log->recent, (struct cached_entry){entry, log->appended_bytes});
    log->appended_bytes += sizeof(struct cached_entry) + entry.payload.size;
}

size_t log_bytes_after(const struct log *log, uint64_t index)
{
    size_t place = index < first_recent(log) ? 0 : index + 1 - first_recent(log);
    return place < log->recent.count ? log->appended_bytes - log->recent.items[place].bytes_before
                                     : 0;
}

void log_trim_memory(struct log *log, uint64_t index)
{
    size_t freed = 0;
    for (uint64_t at = first_recent(log); at <= MIN(index, log->stored); at++, freed++) {
        if (log->appended_bytes - log->recent.items[freed].bytes_before <= MEMORY_BYTES)
            break;
        bytes_free(log->recent.items[freed].entry.payload);
    }
    VECTOR_REMOVE(log->recent, 0, freed);
    forget_loaded(log);
}

/* Also drops the marks of the records that it replaces. */
static void add_record(struct log *log, uint64_t first_index, struct record_place place)
{
    size_t kept = MARKS_UP_TO(log->records, first_index - 1);
    for (; log->records.count > kept; log->records.count--)
        log->disk_bytes -= VECTOR_LAST(log->records).place.size;
    VECTOR_PUSH(log->records, (struct record_mark){first_index, place});
    log->disk_bytes += place.size;
    log->loaded.entries.left = 0;
}

static void write_record(struct job *job)
{
    struct log *log = CONTAINER_OF(job, struct log, write.job);
    struct record_place place = log->write.place;
    struct buffer *data = &log->write.data;
    record_close(data, place.segment, place.offset);
    uint64_t end = place.offset + place.size;
    if (end > log->zeroed_offset) {
        size_t zeros = MIN(PREWRITE_BYTES, log->options.segment_bytes);
        memset(buffer_extend(data, zeros), 0, zeros);
        log->zeroed_offset = end + zeros;
    }
    log->options.disk->write(log->options.disk, segment_name(place.segment).text, place.offset,
                             buffer_bytes(data));
}

static void finish_write(struct job *job)
{
    struct log *log = CONTAINER_OF(job, struct log, write.job);
    if (!log->write.place.offset)
        segment_note_newest(log->options.disk, log->write.place.segment);
    log->write.busy = false;
    log->stored = log->write.last;
    buffer_reset(&log->write.data);
    log->options.on_stored(log->options.context);
}

void log_flush(struct log *log)
{
    if (log->write.busy || log->stored == log->last)
        return;
    if (log->end_offset >= log->options.segment_bytes) {
        log->segment++;
        log->end_offset = log->zeroed_offset = 0;
    }
    record_begin(&log->write.data, log->stored + 1, log->last - log->stored);
    for (uint64_t index = log->stored + 1; index <= log->last; index++)
        entry_write(&log->write.data, log_get(log, index));
    log->write.place = (struct record_place){log->segment, log->end_offset, log->write.data.size};
    log->end_offset += log->write.data.size;
    add_record(log, log->stored + 1, log->write.place);
    log->write.last = log->last;
    log->write.busy = true;
    log->options.host->start_job(log->options.host, &log->write.job);
}

static size_t records_in_oldest_segment(const struct log *log)
{
    size_t low = 0, high = log->records.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (log->records.items[middle].place.segment <= log->first_segment)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint64_t log_oldest_segment_end(const struct log *log)
{
    size_t count = records_in_oldest_segment(log);
    /* What follows has to be on disk, or a crash could leave a log that ends too early. */
    if (log->removal.busy || count == log->records.count ||
        log->records.items[count].index > log->stored)
        return 0;
    return log->records.items[count].index - 1;
}

static void remove_segment(struct job *job)
{
    struct log *log = CONTAINER_OF(job, struct log, removal.job);
    log->options.disk->remove(log->options.disk, segment_name(log->removal.segment).text);
}

static void finish_removal(struct job *job)
{
    CONTAINER_OF(job, struct log, removal.job)->removal.busy = false;
}

void log_discard_oldest_segment(struct log *log)
{
    size_t count = records_in_oldest_segment(log);
    log->first = log->records.items[count].index;
    for (size_t i = 0; i < count; i++)
        log->disk_bytes -= log->records.items[i].place.size;
    VECTOR_REMOVE(log->records, 0, count);
    VECTOR_REMOVE(log->terms, 0, MARKS_UP_TO(log->terms, log->first) - 1);
    VECTOR_REMOVE(log->members_indexes, 0, MARKS_UP_TO(log->members_indexes, log->first - 1));

    log->removal.segment = log->first_segment++;
    log->removal.busy = true;
    log->options.host->start_job(log->options.host, &log->removal.job);
}

static void replay_record(void *context, struct record_place place, uint64_t first_index,
                          struct fields entries)
{
    struct log *log = context;
    if (!first_index || (log->records.count && first_index > log->last + 1))
        fatal("the log lacks entries before %" PRIu64 ", in %s", first_index,
              segment_name(place.segment).text);
    log->first = log->records.count ? MIN(log->first, first_index) : first_index;
    cut_from(log, first_index);
    while (entries.left)
        add_marks(log, entry_read(&entries));
    if (entries.failed)
        fatal("the log's %s holds a malformed entry", segment_name(place.segment).text);
    add_record(log, first_index, place);
}

static void start_afresh(struct log *log, struct segment_range segments, uint64_t index)
{
    segment_note_newest(log->options.disk, segments.first);
    /* Newest first: what a crash leaves is then still found to be behind the store. One file stays,
     * so that a log which was lost can be told from an empty one. */
    for (uint64_t segment = segments.last; segment > segments.first; segment--)
        log->options.disk->remove(log->options.disk, segment_name(segment).text);
    log->options.disk->truncate(log->options.disk, segment_name(segments.first).text, 0);
    log->terms.count = log->records.count = log->members_indexes.count = log->disk_bytes = 0;
    log->first = index + 1;
    log->last = index;
    log->first_segment = log->segment = segments.first;
    log->end_offset = 0;
}

struct log *log_open(const struct log_options *options, uint64_t index, uint64_t term)
{
    struct log *log = NEW(struct log);
    log->options = *options;
    log->write.job = (struct job){write_record, finish_write};
    log->removal.job = (struct job){remove_segment, finish_removal};
    arena_init(&log->loaded.arena);

    struct segment_range segments = segments_read(options->disk, true, replay_record, log);
    log->first_segment = segments.first;
    log->segment = segments.last;
    log->end_offset = segments.end_offset;
    if (log->first > index + 1)
        fatal("the store ends at entry %" PRIu64 ", but the log starts at %" PRIu64
              ": the store is an old copy, or part of the log is missing",
              index, log->first);
    if (!log->records.count || (log->first <= index && log_term(log, index) != term))
        start_afresh(log, segments, index);
    log->stored = log->last;
    return log;
}

void log_close(struct log *log)
{
    VECTOR_EACH (cached, log->recent)
        bytes_free(cached->entry.payload);
    VECTOR_FREE(log->recent);
    VECTOR_FREE(log->terms);
    VECTOR_FREE(log->records);
    VECTOR_FREE(log->members_indexes);
    buffer_free(&log->loaded.storage);
    arena_free(&log->loaded.arena);
    buffer_free(&log->write.data);
    free(log);
}

uint64_t log_drop_merged(struct disk *disk, uint64_t index, uint64_t term)
{
    struct log *log = log_open(&(struct log_options){.disk = disk}, index, term);
    uint64_t kept = log->last - index, fresh = log->segment + 1;
    /* As one record: each replaces all from its start on, so the first of two would cut the log. */
    struct buffer *record = &log->write.data;
    if (kept) {
        record_begin(record, index + 1, kept);
        for (uint64_t at = index + 1; at <= log->last; at++)
            entry_write(record, log_get(log, at));
        if (record->size > UINT32_MAX)
            fatal("too much of the log is not merged; let the node run until it has caught up");
        record_close(record, fresh, 0);
        disk->write(disk, segment_name(fresh).text, 0, buffer_bytes(record));
    } else {
        disk->truncate(disk, segment_name(fresh).text, 0);
    }
    segment_note_newest(disk, fresh);
    for (uint64_t segment = log->first_segment; segment < fresh; segment++)
        disk->remove(disk, segment_name(segment).text);
    log_close(log);
    return kept;
}

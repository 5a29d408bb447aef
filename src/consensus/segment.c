#include "consensus/segment.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/pack.h"
#include "base/seal.h"
#include "consensus/small_file.h"

#define NAME_PREFIX "segment-"
#define NEWEST_FILE "newest"
#define SIZE_BYTES 4
#define HEADER_BYTES 8

void entry_write(struct buffer *out, struct entry entry)
{
    pack_uint(out, entry.term);
    pack_uint(out, entry.type);
    pack_binary(out, entry.payload);
}

struct entry entry_read(struct fields *fields)
{
    struct entry entry = {.term = fields_uint(fields)};
    entry.type = fields_small(fields, ENTRY_MEMBERS);
    entry.payload = fields_bytes(fields);
    fields->failed |= !entry.term || !entry.type;
    return entry;
}

struct segment_name segment_name(uint64_t number)
{
    struct segment_name name;
    snprintf(name.text, sizeof name.text, NAME_PREFIX "%012" PRIu64, number);
    return name;
}

static uint64_t seed_of(uint64_t segment, uint64_t offset)
{
    return segment << 32 ^ offset;
}

static uint32_t check_of_size(const char *header, uint64_t seed)
{
    return (uint32_t)checksum((struct bytes){header, SIZE_BYTES}, seed);
}

void record_begin(struct buffer *out, uint64_t first_index, size_t count)
{
    buffer_extend(out, HEADER_BYTES + SEAL_BYTES);
    pack_array(out, 1 + ENTRY_FIELDS * count);
    pack_uint(out, first_index);
}

void record_close(struct buffer *record, uint64_t segment, uint64_t offset)
{
    uint64_t seed = seed_of(segment, offset);
    ASSERT(record->size <= UINT32_MAX);
    bytes_put_number(record->data, SIZE_BYTES, record->size);
    bytes_put_number(record->data + SIZE_BYTES, HEADER_BYTES - SIZE_BYTES,
                     check_of_size(record->data, seed));
    seal_close(record->data + HEADER_BYTES, record->size - HEADER_BYTES, seed);
}

static const char *describe(struct buffer *out, struct record_place place, const char *problem)
{
    buffer_printf(out, "the log's %s %s, at byte %" PRIu64, segment_name(place.segment).text,
                  problem, place.offset);
    return buffer_string(out);
}

static _Noreturn void report(struct record_place place, const char *problem)
{
    fatal("%s", describe(&(struct buffer){0}, place, problem));
}

/* Checks the record at the start of `data`. If it is whole, sets its size and contents. */
static bool record_open(struct bytes data, struct record_place *place, struct bytes *contents)
{
    uint64_t seed = seed_of(place->segment, place->offset);
    place->size = data.size < HEADER_BYTES ? 0 : bytes_get_number(data.data, SIZE_BYTES);
    if (place->size < HEADER_BYTES || place->size > data.size ||
        bytes_get_number(data.data + SIZE_BYTES, HEADER_BYTES - SIZE_BYTES) !=
            check_of_size(data.data, seed))
        return false;
    *contents = (struct bytes){data.data + HEADER_BYTES, place->size - HEADER_BYTES};
    enum seal_status status = seal_open(contents, seed);
    if (status == SEAL_NEWER_FORMAT)
        report(*place, seal_problem(status));
    return status == SEAL_INTACT;
}

struct fields record_load(struct disk *disk, struct record_place place, struct buffer *storage,
                          struct arena *arena)
{
    struct bytes contents;
    disk->read(disk, segment_name(place.segment).text, place.offset, place.size, storage);
    if (!record_open(buffer_bytes(storage), &place, &contents))
        report(place, "is damaged");
    struct fields fields = fields_unpack(arena, contents);
    fields_uint(&fields);
    return fields;
}

static size_t size_without_zeros(struct bytes file)
{
    while (file.size && !file.data[file.size - 1])
        file.size--;
    return file.size;
}

void segment_check(struct disk *disk, struct segment_range written, uint64_t segment,
                   struct buffer *problem)
{
    struct buffer file = {0};
    struct record_place place = {.segment = segment};
    struct bytes contents;
    bool is_last = segment == written.last;
    buffer_reserve(&file, 1);
    bool exists = disk->read(disk, segment_name(segment).text, 0,
                             is_last ? written.end_offset : SIZE_MAX, &file);
    while (record_open(bytes_from(buffer_bytes(&file), place.offset), &place, &contents))
        place.offset += place.size;
    /* One that is gone has been compacted meanwhile. */
    if (exists &&
        place.offset < (is_last ? written.end_offset : size_without_zeros(buffer_bytes(&file))))
        describe(problem, place, "is damaged");
    buffer_free(&file);
}

static void check_tail(struct bytes file, struct record_place end, bool is_last, bool repair)
{
    size_t used = size_without_zeros(file);
    if (used <= end.offset)
        return;
    struct bytes contents;
    for (struct record_place later = end; later.offset < used; later.offset++)
        if (!is_last || record_open(bytes_from(file, later.offset), &later, &contents))
            report(end, "is damaged");
    if (repair)
        log_line(LOG_WARNING, "cutting an unfinished write off the log's %s, at byte %" PRIu64,
                 segment_name(end.segment).text, end.offset);
}

static void note_name(void *context, const char *name)
{
    struct segment_range *range = context;
    uint64_t number;
    if (!bytes_start_with(bytes_of(name), BYTES(NAME_PREFIX)) ||
        !bytes_to_number(bytes_of(name + strlen(NAME_PREFIX)), &number))
        return;
    range->first = range->first ? MIN(range->first, number) : number;
    range->last = MAX(range->last, number);
}

void segment_note_newest(struct disk *disk, uint64_t segment)
{
    small_file_store(disk, NEWEST_FILE, &segment, 1);
}

struct segment_range segments_read(struct disk *disk, bool repair, record_found *visit,
                                   void *context)
{
    struct segment_range range = {0};
    struct buffer file = {0};
    struct arena arena;
    arena_init(&arena);
    disk->list(disk, note_name, &range);
    if (!range.first)
        fatal("the log's segments are missing");
    uint64_t newest;
    small_file_load(disk, NEWEST_FILE, &newest, 1);
    range.last = MAX(range.last, newest);
    for (uint64_t segment = range.first; segment <= range.last; segment++) {
        struct record_place place = {.segment = segment};
        struct bytes contents;
        file.size = 0;
        if (!disk->read(disk, segment_name(segment).text, 0, SIZE_MAX, &file))
            report(place, "is missing");
        for (; record_open(bytes_from(buffer_bytes(&file), place.offset), &place, &contents);
             place.offset += place.size) {
            struct fields fields = fields_unpack(&arena, contents);
            uint64_t first_index = fields_uint(&fields);
            visit(context, place, first_index, fields);
            arena_clear(&arena);
        }
        check_tail(buffer_bytes(&file), place, segment == range.last, repair);
        range.end_offset = place.offset;
    }
    if (repair)
        disk->truncate(disk, segment_name(range.last).text, range.end_offset);
    if (repair && newest < range.last)
        segment_note_newest(disk, range.last);
    buffer_free(&file);
    arena_free(&arena);
    return range;
}

/* The log's segments, built from counted pieces that each follow a byte for their kind. Opening
 * stops on damage, and otherwise finds the entries that a plain array would hold. */
#include "consensus/log.h"
#include "fuzz/fuzz.h"
#include "fuzz/stop.h"
#include "sim/memory_disk.h"

enum piece_kind {
    SEALED_RECORD,
    SEALED_RECORD_IN_NEW_SEGMENT,
    RAW_BYTES,
    PIECE_KINDS
};

struct model {
    uint64_t first_index;
    VECTOR(struct entry) entries;
    bool is_torn, is_damaged;
};

static void model_replay(struct model *model, struct fields fields)
{
    uint64_t index = fields_uint(&fields);
    if (!model->first_index || index < model->first_index) {
        model->first_index = index;
        model->entries.count = 0;
    }
    model->is_damaged |=
        !index || model->is_torn || index - model->first_index > model->entries.count;
    if (model->is_damaged)
        return;
    model->entries.count = index - model->first_index;
    while (fields.left)
        VECTOR_PUSH(model->entries, entry_read(&fields));
    model->is_damaged |= fields.failed;
}

static void add_record(struct buffer *file, uint64_t segment, struct bytes contents)
{
    struct buffer record = {0};
    record_begin(&record, 0, 0);
    record.size -= BYTES("\x91\x00").size; /* keeps only the room for the envelope */
    buffer_add(&record, contents);
    record_close(&record, segment, file->size);
    buffer_add(file, buffer_bytes(&record));
    buffer_free(&record);
}

static void build(struct arena *arena, struct bytes input, struct memory_disk *disk,
                  struct model *model)
{
    uint64_t segment = 1;
    disk->disk.truncate(&disk->disk, segment_name(segment).text, 0);
    for (bool has_gap = false; input.size;) {
        enum piece_kind kind = (enum piece_kind)take_number(&input, PIECE_KINDS);
        struct bytes piece = take_counted(&input);
        if (kind == SEALED_RECORD_IN_NEW_SEGMENT) {
            disk->disk.truncate(&disk->disk, segment_name(++segment).text, 0);
            has_gap = false;
        }
        struct buffer *file = memory_disk_file(disk, segment_name(segment).text);
        if (kind == RAW_BYTES) {
            buffer_add(file, piece);
            has_gap |= piece.size > 0;
            for (size_t i = 0; i < piece.size; i++)
                model->is_torn |= piece.data[i] != 0;
        } else {
            add_record(file, segment, piece);
            model->is_damaged |= has_gap;
            model_replay(model, fields_unpack(arena, piece));
        }
    }
    segment_note_newest(&disk->disk, segment);
}

struct trial {
    struct memory_disk disk;
    struct model model;
};

static void check_entries(struct log *log, const struct model *model)
{
    uint64_t index = MAX(model->first_index, 1);
    ASSERT(log_first_index(log) == index);
    VECTOR_EACH (expected, model->entries) {
        struct entry entry = log_get(log, index);
        ASSERT(entry.term == expected->term && log_term(log, index) == entry.term);
        ASSERT(entry.type == expected->type && bytes_equal(entry.payload, expected->payload));
        ASSERT((log_next_members_index(log, index - 1) == index) == (entry.type == ENTRY_MEMBERS));
        index++;
    }
    ASSERT(log_last_index(log) == index - 1);
}

/* The second time, it meets its own repairs. */
static void open_twice(void *context)
{
    const struct trial *trial = context;
    struct memory_disk disk;
    memory_disk_copy(&disk, &trial->disk);
    for (int i = 0; i < 2; i++) {
        struct log *log = log_open(&(struct log_options){.disk = &disk.disk},
                                   MAX(trial->model.first_index, 1) - 1, 1);
        ASSERT(!trial->model.is_damaged);
        check_entries(log, &trial->model);
        struct segment_range written = log_written_segments(log);
        struct buffer problem = {0};
        for (uint64_t segment = written.first; segment <= written.last; segment++)
            segment_check(&disk.disk, written, segment, &problem);
        ASSERT(!problem.size);
        log_close(log);
    }
    memory_disk_free(&disk);
}

void fuzz_one(struct arena *arena, struct bytes input)
{
    struct trial trial = {0};
    memory_disk_init(&trial.disk);
    build(arena, input, &trial.disk, &trial.model);
    ASSERT(!stop_catch(open_twice, &trial) || trial.model.is_damaged);
    memory_disk_free(&trial.disk);
    VECTOR_FREE(trial.model.entries);
}

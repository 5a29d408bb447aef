#include "store/dump.h"

#include "base/pack.h"
#include "base/seal.h"

struct filling {
    struct dump_reader *reader;
    struct batch batch;
    size_t size_bytes;
    bool more;
};

void dump_reader_open(struct dump_reader *reader, struct store *store)
{
    *reader = (struct dump_reader){.store = store, .view = store->open_view(store)};
}

void dump_reader_close(struct dump_reader *reader)
{
    if (reader->view)
        reader->store->close_view(reader->view);
    buffer_free(&reader->last_key);
    buffer_free(&reader->problem);
    reader->view = NULL;
}

static bool add_record(void *context, struct record record)
{
    struct filling *filling = context;
    struct buffer *last_key = &filling->reader->last_key;
    if (bytes_equal(record.key, buffer_bytes(last_key)))
        return true;
    filling->more = filling->batch.steps.size >= filling->size_bytes;
    if (filling->more)
        return false;
    const char *problem = record_unseal(&(struct record){record.key, record.value});
    if (!problem && bytes_compare(record.key, buffer_bytes(last_key)) < 0)
        problem = "is out of order";
    if (problem) {
        filling->reader->found_damage = true;
        record_describe_damage(&filling->reader->problem, record.key, problem);
        return false;
    }
    batch_add_step(&filling->batch, (struct batch_step){BATCH_APPEND, record});
    last_key->size = 0;
    buffer_add(last_key, record.key);
    return true;
}

static uint64_t chain_of(struct bytes part)
{
    return bytes_get_number(part.data, sizeof(uint64_t));
}

bool dump_read_part(struct dump_reader *reader, size_t size_bytes, struct buffer *out)
{
    struct filling filling = {.reader = reader, .size_bytes = size_bytes};
    if (!reader->store->scan_view(reader->view, buffer_bytes(&reader->last_key), add_record,
                                  &filling))
        buffer_add(&reader->problem,
                   BYTES("the store grew or was replaced while it was being read"));
    if (reader->problem.size) {
        buffer_free(&filling.batch.steps);
        return false;
    }
    reader->finished = !filling.more;

    size_t start = out->size;
    buffer_extend(out, SEAL_BYTES);
    pack_array(out, 2);
    pack_bool(out, reader->finished);
    pack_binary(out, buffer_bytes(&filling.batch.steps));
    seal_close(out->data + start, out->size - start, reader->chain);
    reader->chain = chain_of(bytes_from(buffer_bytes(out), start));
    buffer_free(&filling.batch.steps);
    return true;
}

/* A seal shows that a part is as it was written, not that a store would take it. */
static const char *check_steps(struct dump_checker *checker, struct bytes steps)
{
    for (struct batch_step step; batch_next_step(&steps, &step);) {
        struct bytes key = step.record.key;
        if (step.action != BATCH_APPEND || key.size > STORE_KEY_MAX_BYTES ||
            bytes_compare(key, (struct bytes){checker->last_key, checker->last_key_size}) <= 0)
            return seal_problem(SEAL_DAMAGED);
        const char *problem = record_unseal(&step.record);
        if (problem)
            return problem;
        memcpy(checker->last_key, key.data, key.size);
        checker->last_key_size = key.size;
    }
    return steps.size ? seal_problem(SEAL_DAMAGED) : NULL;
}

const char *dump_check_part(struct dump_checker *checker, struct bytes part, struct bytes *steps)
{
    struct bytes contents = part;
    enum seal_status status =
        checker->finished ? SEAL_DAMAGED : seal_open(&contents, checker->chain);
    if (status != SEAL_INTACT)
        return seal_problem(status);

    struct arena arena;
    arena_init(&arena);
    struct fields fields = fields_unpack(&arena, contents);
    checker->chain = chain_of(part);
    checker->finished = fields_bool(&fields);
    *steps = fields_bytes(&fields);
    arena_free(&arena);
    return fields.failed ? seal_problem(SEAL_DAMAGED) : check_steps(checker, *steps);
}

const char *dump_write_part(struct dump_checker *checker, struct bytes part, struct store *store)
{
    struct bytes steps;
    const char *problem = dump_check_part(checker, part, &steps);
    if (!problem &&
        !store->write(store, &(struct batch){.steps = {(char *)steps.data, steps.size, 0}}))
        return "does not fit on the disk";
    return problem;
}

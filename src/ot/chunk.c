#include "ot/chunk.h"

#include "base/pack.h"
#include "base/text.h"
#include "ot/delta_codec.h"

/* Keeps a chunk of tiny runs from having many. */
#define RUN_WEIGHT 8

/* What an edited chunk gets to grow into, beside an eighth of its weight. */
#define SPARE_BYTES 32

struct measure component_measure(const struct component *insert)
{
    if (insert->kind == INSERT_EMBED)
        return (struct measure){insert->content.size, 1, 0};
    struct text_counts counts = text_count(insert->content);
    return (struct measure){insert->content.size - 2 * counts.low_surrogates, counts.units,
                            counts.newlines};
}

static bool continues_run(const struct component *before, const struct component *insert)
{
    return before && before->kind == INSERT_TEXT && insert->kind == INSERT_TEXT &&
           bytes_equal(before->attributes, insert->attributes);
}

size_t chunk_run_weight(const struct component *before, const struct component *insert)
{
    bool starts_later_run = before && !continues_run(before, insert);
    return insert->content.size + (starts_later_run ? RUN_WEIGHT + insert->attributes.size : 0);
}

static void sum_nesting(struct chunk *chunk)
{
    chunk->nesting = (struct nesting){0};
    for (size_t i = 0; i < chunk->run_count; i++)
        if (chunk->runs[i].kind == INSERT_TEXT)
            nesting_append_text(&chunk->nesting, chunk->runs[i].content);
}

struct chunk *chunk_new(struct delta inserts)
{
    struct measure measure = {0};
    size_t run_count = 0, data_size = 0;
    for (size_t i = 0; i < inserts.count; i++) {
        const struct component *insert = &inserts.items[i];
        struct measure added = component_measure(insert);
        data_size += insert->content.size;
        if (!continues_run(i ? insert - 1 : NULL, insert)) {
            run_count++;
            data_size += insert->attributes.size;
            added.size_bytes += insert->attributes.size;
        }
        measure_add(&measure, &added);
    }

    struct chunk *chunk = allocate(sizeof *chunk + run_count * sizeof(struct component) +
                                   measure.newlines * sizeof(uint64_t) + data_size);
    *chunk = (struct chunk){
        .references = 1, .measure = measure, .row_ids = (uint64_t *)(chunk->runs + run_count)};
    char *place = (char *)(chunk->row_ids + measure.newlines);
    struct component *run = NULL;
    for (size_t i = 0; i < inserts.count; i++) {
        const struct component *insert = &inserts.items[i];
        chunk->weight += chunk_run_weight(run, insert);
        if (!run || !continues_run(run, insert)) {
            run = &chunk->runs[chunk->run_count++];
            *run = (struct component){.kind = insert->kind};
            run->attributes = bytes_place(&place, insert->attributes);
            run->content.data = place;
        }
        run->content.size += bytes_place(&place, insert->content).size;
        run->length += insert->length;
    }
    sum_nesting(chunk);
    return chunk;
}

struct chunk *chunk_hold(struct chunk *chunk)
{
    chunk->references++;
    return chunk;
}

void chunk_release(struct chunk *chunk)
{
    if (--chunk->references == 0)
        free(chunk);
}

static const char *end_of_text(const struct chunk *chunk)
{
    struct bytes last = chunk->runs[chunk->run_count - 1].content;
    return last.data + last.size;
}

struct chunk *chunk_unshare(struct chunk *chunk, size_t extra_bytes)
{
    if (chunk->references == 1 && chunk->spare_bytes >= extra_bytes)
        return chunk;
    const char *old = (const char *)chunk;
    size_t size = (size_t)(end_of_text(chunk) - old);
    size_t spare = extra_bytes ? extra_bytes + SPARE_BYTES + chunk->weight / 8 : 0;
    size_t counted = sizeof chunk->references; /* which other threads may be changing */
    struct chunk *copy = allocate(size + spare);
    memcpy((char *)copy + counted, old + counted, size - counted);
    atomic_init(&copy->references, 1);
    copy->spare_bytes = (uint32_t)spare;
    copy->row_ids = (uint64_t *)(copy->runs + chunk->run_count);
    for (size_t i = 0; i < chunk->run_count; i++) {
        copy->runs[i].content.data = (char *)copy + (chunk->runs[i].content.data - old);
        copy->runs[i].attributes.data = (char *)copy + (chunk->runs[i].attributes.data - old);
    }
    chunk_release(chunk);
    return copy;
}

void chunk_splice(struct chunk *chunk, const struct chunk_splice *splice)
{
    struct component *run = &chunk->runs[splice->run];
    char *place = (char *)run->content.data + splice->offset_bytes;
    const char *tail = place + splice->removed_bytes;
    ptrdiff_t shift = (ptrdiff_t)splice->inserted.size - (ptrdiff_t)splice->removed_bytes;
    memmove(place + splice->inserted.size, tail, (size_t)(end_of_text(chunk) - tail));
    bytes_place(&place, splice->inserted);

    run->content.size += (size_t)shift;
    run->length += (uint32_t)splice->growth.units;
    while (++run < chunk->runs + chunk->run_count) {
        run->content.data += shift;
        run->attributes.data += shift;
    }
    chunk->weight += (size_t)shift;
    chunk->spare_bytes -= (uint32_t)shift;
    measure_add(&chunk->measure, &splice->growth);
    if (splice->has_markers)
        sum_nesting(chunk);
}

bool chunk_find_row(const struct chunk *chunk, uint64_t id, size_t *place)
{
    for (size_t i = 0; i < chunk->measure.newlines; i++) {
        if (chunk->row_ids[i] == id) {
            *place = i;
            return true;
        }
    }
    return false;
}

void chunk_pack(struct buffer *out, const struct chunk *chunk)
{
    pack_array(out, 2);
    delta_pack(out, (struct delta){chunk->runs, chunk->run_count});
    pack_array(out, chunk->measure.newlines);
    for (size_t i = 0; i < chunk->measure.newlines; i++)
        pack_int(out, (int64_t)(chunk->row_ids[i] - (i ? chunk->row_ids[i - 1] : 0)));
}

struct chunk *chunk_unpack(struct arena *arena, const value *packed)
{
    struct fields parts = fields_of(packed);
    struct delta runs;
    if (!delta_from_packed_value(arena, fields_value(&parts), &runs))
        return NULL;
    struct fields differences = fields_array(&parts);
    struct chunk *chunk = chunk_new(runs);
    for (size_t i = 0; i < chunk->measure.newlines; i++)
        chunk->row_ids[i] = (i ? chunk->row_ids[i - 1] : 0) + (uint64_t)fields_int(&differences);
    if (!differences.failed && !differences.left)
        return chunk;
    chunk_release(chunk);
    return NULL;
}

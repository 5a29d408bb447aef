#include "front/query/examination.h"

#include "state/document.h"

#define SLICE_NS 100000
#define CHUNKS_PER_SLICE 256

static void hear(struct subscriber *subscriber, struct news *news)
{
    struct sample *sample = CONTAINER_OF(subscriber, struct sample, subscriber);
    if (news->kind == NEWS_EDIT)
        sample->heard_version = MAX(sample->heard_version, news->edit->version + 1);
}

struct sample *sample_take(struct topics *topics, struct state *state, struct bytes key,
                           bool with_text)
{
    struct sample *sample = NEW(struct sample);
    snapshot_take(&sample->snapshot, state, key, with_text, false);
    VECTOR_EACH (chunk, sample->snapshot.chunks)
        sample->size_bytes += (*chunk)->measure.size_bytes;
    sample->version = sample->heard_version = sample->snapshot.version;
    sample->topic = topic_hold(topics, key);
    sample->key = sample->topic->key;
    sample->subscriber.hear = hear;
    topic_join(sample->topic, &sample->subscriber);
    return sample;
}

void sample_free(struct sample *sample)
{
    topic_leave(sample->topic, &sample->subscriber);
    topic_release(sample->topic);
    snapshot_free(&sample->snapshot);
    free(sample);
}

struct examination *examination_new(const struct query *query, struct bytes key)
{
    struct examination *examination = allocate(sizeof *examination + key.size);
    char *place = (char *)(examination + 1);
    *examination = (struct examination){.key = bytes_place(&place, key), .match.query = query};
    return examination;
}

static void drop_findings(struct examination *examination)
{
    match_free(&examination->match);
    snapshot_free(&examination->pinned);
    chunk_tree_free(&examination->copy.tree);
    if (examination->sample)
        sample_free(examination->sample);
}

static void start_match(struct examination *examination, const struct document *document,
                        const struct rope *rope)
{
    examination->match = (struct match){examination->match.query,
                                        .subject = {.id = document_key_id(examination->key),
                                                    .type = document->type,
                                                    .version = document->version,
                                                    .created_ms = document->created_ms,
                                                    .changed_ms = document->changed_ms,
                                                    .rope = rope}};
}

void examination_begin(struct examination *examination, struct state *state,
                       struct document *document)
{
    drop_findings(examination);
    examination->sample = NULL;
    examination->copied_chunks = 0;
    examination->last_copied = NULL;

    bool reads_content = examination->match.query->types_read & 1U << document->type;
    start_match(examination, document, reads_content ? document_text(state, document) : NULL);
    examination->outcome = match_run(&examination->match, SLICE_NS);
    if (examination->outcome != OUTCOME_PAUSED)
        return;
    match_free(&examination->match);
    snapshot_take(&examination->pinned, state, examination->key, reads_content, false);
    start_match(examination, document, reads_content ? &examination->copy : NULL);
}

void examination_continue(struct examination *examination)
{
    size_t end =
        MIN(examination->pinned.chunks.count, examination->copied_chunks + CHUNKS_PER_SLICE);
    if (examination->copied_chunks == end)
        examination->outcome = match_run(&examination->match, SLICE_NS);
    while (examination->copied_chunks < end) {
        struct chunk *chunk = examination->pinned.chunks.items[examination->copied_chunks++];
        examination->last_copied =
            chunk_tree_insert(&examination->copy.tree, examination->last_copied, chunk_hold(chunk),
                              examination->copied_chunks);
    }
}

void examination_free(struct examination *examination)
{
    drop_findings(examination);
    free(examination);
}

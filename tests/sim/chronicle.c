#include "sim/chronicle.h"

#include "base/seal.h"
#include "sim/calls.h"

void chronicle_init(struct chronicle *chronicle, unsigned shelf)
{
    const char id[] = {'s', 'h', 'e', 'l', 'f', (char)('0' + shelf), 0};
    *chronicle = (struct chronicle){.key = bytes_clone(sim_document_key(id))};
}

void chronicle_free(struct chronicle *chronicle)
{
    bytes_free(chronicle->key);
    VECTOR_FREE(chronicle->edits);
}

static uint64_t digest_of(enum document_type type, const struct rope *rope)
{
    struct buffer content = {0};
    struct rope_cursor cursor = rope_seek(rope, 0);
    buffer_add_char(&content, (char)type);
    for (struct component run; rope_take(&cursor, SIZE_MAX, &run);)
        buffer_add(&content, run.content);
    uint64_t digest = checksum(buffer_bytes(&content), 0);
    buffer_free(&content);
    return digest;
}

void chronicle_add(struct chronicle *chronicle, const struct document *document,
                   const struct edit *edit)
{
    EXPECT(edit->version == chronicle->edits.count);
    VECTOR_PUSH(chronicle->edits, (struct chronicled_edit){
                                      edit->time_ms, digest_of(document->type, &document->rope)});
}

uint64_t chronicle_digest(const struct chronicle *chronicle, uint64_t version)
{
    EXPECT_OR(version <= chronicle->edits.count,
              "an archivist heard of version %" PRIu64 " before it had committed", version);
    return version ? chronicle->edits.items[version - 1].digest_after
                   : digest_of(TYPE_NONE, &(struct rope){0});
}

uint64_t chronicle_version_at(const struct chronicle *chronicle, uint64_t time_ms)
{
    uint64_t version = 0;
    while (version < chronicle->edits.count && chronicle->edits.items[version].time_ms <= time_ms)
        version++;
    return version;
}

void chronicle_confirm(const struct chronicle *chronicle, const struct replay *replay)
{
    EXPECT_OR(digest_of(replay->content.type, &replay->content.rope) ==
                  chronicle_digest(chronicle, replay->target),
              "past version %" PRIu64 " is not what committed", replay->target);
}

static void check_version(const struct chronicle *chronicle, struct state *state, uint64_t version)
{
    struct replay replay = {.target = version};
    struct error error;
    while (!replay_is_done(&replay))
        EXPECT_OR(replay_step(&replay, state, chronicle->key, &error), "%s", error.message);
    chronicle_confirm(chronicle, &replay);
    replay_free(&replay);
}

void chronicle_check_store(const struct chronicle *chronicle, struct store *store)
{
    struct state *state = state_open(store, NULL);
    struct document *document = document_find(state, chronicle->key);
    const struct version_names *names = past_names(state, document);
    check_version(chronicle, state, document->oldest_version);
    check_version(chronicle, state, chronicle->edits.count);
    VECTOR_EACH (name, names->list)
        check_version(chronicle, state, name->version);
    state_close(state);
}

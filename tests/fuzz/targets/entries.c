/* Committed entries, as lines of JSON. Each stops the node with its index, or is applied, and what
 * has been applied can be merged, loaded again and read. */
#include "base/crypto.h"
#include "fuzz/fuzz.h"
#include "fuzz/replica.h"
#include "fuzz/stop.h"
#include "fuzz/values.h"
#include "state/effects.h"
#include "state/locks.h"
#include "state/past.h"

/* Leaves no room for attributes, whose form only the front ends check. */
#define MAX_DEPTH 3

/* In an edit's effect. */
#define EDIT_TYPE_FIELD 8
#define JSON0_OP (TYPE_JSON0 << 2 | EDIT_OP)

static void check_document(struct state *state, struct bytes key, uint64_t version)
{
    struct document *document = document_find(state, key);
    ASSERT(document->version == version);
    size_t length = rope_length(document_text(state, document));
    ASSERT(document->type || (!length && !document->locks.count));
    struct replay replay = {.target = version};
    struct error error;
    while (!replay_is_done(&replay))
        ASSERT(replay_step(&replay, state, key, &error));
    ASSERT(rope_length(&replay.content.rope) == length);
    replay_free(&replay);
    while (version-- > document->oldest_version)
        ASSERT(document_edit(state, document, version)->version == version);
}

/* Members are trusted with these: only a leader's check makes one safe to apply. */
static bool has_json0_op(const value *entry)
{
    for (struct fields effects = fields_of(entry); effects.left;) {
        const value *effect = fields_value(&effects);
        if (value_is(effect, MSGPACK_OBJECT_ARRAY) && effect->via.array.size > EDIT_TYPE_FIELD &&
            effect->via.array.ptr[EDIT_TYPE_FIELD].via.u64 == JSON0_OP)
            return true;
    }
    return false;
}

static void apply_all(void *context)
{
    struct state *state = replica_found();
    struct arena arena;
    struct error error;
    value entry;
    arena_init(&arena);
    for (struct bytes lines = *(struct bytes *)context; lines.size;)
        if (json_parse(&arena, bytes_split(&lines, '\n'), MAX_DEPTH, &entry, &error) &&
            !has_json0_op(&entry))
            state_apply(state, 1, canonical_of(&arena, entry));

    uint64_t version = document_find(state, BYTES("a"))->version;
    state = state_open(replica_close(state), NULL);
    check_document(state, BYTES("a"), version);
    memory_store_close(replica_close(state));
    arena_free(&arena);
}

void fuzz_one(struct arena *arena, struct bytes input)
{
    /* What OpenSSL sets up on first use has to outlive a stop. */
    sha256(input, arena_allocate(arena, SHA256_BYTES));
    const char *last_words = stop_catch(apply_all, &input);
    ASSERT(!last_words || strstr(last_words, "cannot be applied"));
}

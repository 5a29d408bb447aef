#include "state/staging.h"

#include "base/pack.h"
#include "state/applying.h"

struct preparation {
    struct chore chore;
    struct host *host; /* NULL if it was done on the loop */
    struct shared *packed;
    uint64_t next_row_id;
    bool has_row_index;
    struct rope rope;  /* a copy; then the result; then, once that is swapped in, the old one */
    struct edit *edit; /* NULL if it is malformed or does not fit */
};

uint64_t staging_pack(struct buffer *out, const struct edit *edit)
{
    pack_array(out, edit_authored_fields(edit));
    edit_pack_authored(out, edit);
    /* Beside its newlines, each change can split one row, and a create makes the last. */
    uint64_t row_id_count = edit->delta.count + 1;
    VECTOR_EACH (component, edit->delta)
        row_id_count += component_newlines(component);
    return row_id_count;
}

void effect_stage_piece(struct effects *effects, struct bytes document_key, struct bytes piece,
                        size_t whole_bytes)
{
    struct buffer *out = effect_begin_on(effects, EFFECT_STAGE_PIECE, document_key, 2);
    pack_binary(out, piece);
    pack_uint(out, whole_bytes);
}

void apply_stage_piece(struct applying *applying)
{
    struct state *state = applying->state;
    struct document *document = apply_read_document(applying);
    if (!document->staging) {
        document->staging = NEW(struct staging);
        *document->staging = (struct staging){.document = document, .packed = shared_new()};
        DL_APPEND(state->stagings, document->staging);
    }
    apply_require(state, !document->staging->end_index);
    struct bytes piece = fields_bytes(&applying->fields);
    buffer_add_piece(&document->staging->packed->buffer, piece, fields_uint(&applying->fields));
    state->staged.applied_bytes += piece.size;
}

void effect_end_staging(struct effects *effects, struct bytes document_key, uint64_t row_id_count)
{
    pack_uint(effect_begin_on(effects, EFFECT_END_STAGING, document_key, 1), row_id_count);
}

void apply_end_staging(struct applying *applying)
{
    struct state *state = applying->state;
    struct staging *staging = apply_read_document(applying)->staging;
    apply_require(state, staging && !staging->end_index);
    staging->end_index = state->meta.index;
    staging->version = staging->document->version;
    staging->first_row_id = state->meta.next_row_id;
    state->meta.next_row_id += fields_uint(&applying->fields);
}

void effect_drop_staging(struct effects *effects, struct bytes document_key)
{
    effect_begin_on(effects, EFFECT_DROP_STAGING, document_key, 0);
}

void apply_drop_staging(struct applying *applying)
{
    struct staging *staging = apply_read_document(applying)->staging;
    apply_require(applying->state, staging);
    staging_drop(applying->state, staging);
}

static struct preparation *preparation_of(struct chore *chore)
{
    return CONTAINER_OF(chore, struct preparation, chore);
}

static void prepare(struct chore *chore)
{
    struct preparation *self = preparation_of(chore);
    struct arena arena;
    struct edit borrowed = {0};
    arena_init(&arena);
    struct fields fields = fields_unpack(&arena, buffer_bytes(&self->packed->buffer));
    edit_read_authored(&arena, &fields, &borrowed);
    if (!fields.failed && borrowed.kind != EDIT_DELETE &&
        edit_apply_with_rows(&borrowed, &self->rope, &self->next_row_id, &arena))
        self->edit = edit_clone(&borrowed);
    if (self->has_row_index)
        self->rope.tree.row_index = row_index_build(&self->rope.tree);
    arena_free(&arena);
}

static void clear_away(struct chore *chore)
{
    chunk_tree_free(&preparation_of(chore)->rope.tree);
}

static void free_preparation(struct chore *chore)
{
    struct preparation *self = preparation_of(chore);
    clear_away(chore);
    if (self->edit)
        edit_release(self->edit);
    shared_release(self->packed);
    free(self);
}

static struct preparation *begin_preparation(struct state *state, const struct staging *staging)
{
    const struct rope *rope = document_text(state, staging->document);
    struct preparation *self = NEW(struct preparation);
    *self = (struct preparation){.chore.free = free_preparation,
                                 .packed = shared_hold(staging->packed),
                                 .next_row_id = staging->first_row_id,
                                 .has_row_index = rope->tree.row_index,
                                 .rope = rope_copy(rope)};
    return self;
}

bool staging_prepare(struct state *state, struct staging *staging, struct host *host)
{
    if (staging->is_ready)
        return false;
    if (staging->preparation)
        return staging->is_ready = !staging->preparation->chore.is_running;
    if (document_is_at_hand(state, staging->document) && staging->end_index &&
        staging->version == staging->document->version) {
        staging->preparation = begin_preparation(state, staging);
        staging->preparation->host = host;
        chore_start(&staging->preparation->chore, host, prepare);
    }
    return false;
}

struct edit *staging_finish(struct state *state, struct staging *staging, struct rope **result)
{
    apply_require(state,
                  staging && staging->end_index && staging->version == staging->document->version);
    if (staging->preparation && staging->preparation->chore.is_running) {
        chore_drop(&staging->preparation->chore);
        staging->preparation = NULL;
    }
    if (!staging->preparation) {
        staging->preparation = begin_preparation(state, staging);
        prepare(&staging->preparation->chore);
    }
    struct edit *edit = staging->preparation->edit;
    apply_require(state, edit);
    staging->preparation->edit = NULL;
    *result = &staging->preparation->rope;
    return edit;
}

void staging_drop(struct state *state, struct staging *staging)
{
    struct preparation *preparation = staging->preparation;
    if (preparation && preparation->host && !preparation->chore.is_running)
        chore_start(&preparation->chore, preparation->host, clear_away);
    if (preparation)
        chore_drop(&preparation->chore);
    staging->document->staging = NULL;
    shared_release(staging->packed);
    DL_DELETE(state->stagings, staging);
    free(staging);
}

void stagings_drop_all(struct state *state)
{
    while (state->stagings)
        staging_drop(state, state->stagings);
}

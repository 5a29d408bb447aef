/* Long answers, passed on as they come. */
#include "client/ask.h"

#include <xxhash.h>

/* A second attempt starts from the first byte again. If it begins with all that was passed on, the
 * program gets exactly that second answer; the hashes tell. */
struct relay {
    rowlock_sink *sink;
    void *context;
    XXH3_state_t *passed, *repeated;
    uint64_t passed_bytes;
    bool has_stopped, has_changed;
};

static bool relay_piece(struct call *call, struct bytes piece)
{
    struct relay *relay = CONTAINER_OF(call, struct ask, call)->stream;
    size_t known_bytes = MIN(piece.size, relay->passed_bytes - call->streamed_bytes);
    if (known_bytes) {
        if (!call->streamed_bytes)
            XXH3_128bits_reset(relay->repeated);
        XXH3_128bits_update(relay->repeated, piece.data, known_bytes);
        relay->has_changed = call->streamed_bytes + known_bytes == relay->passed_bytes &&
                             !XXH128_isEqual(XXH3_128bits_digest(relay->passed),
                                             XXH3_128bits_digest(relay->repeated));
        piece = bytes_from(piece, known_bytes);
    }
    if (piece.size && !relay->has_changed) {
        XXH3_128bits_update(relay->passed, piece.data, piece.size);
        relay->passed_bytes += piece.size;
        relay->has_stopped = !relay->sink(relay->context, piece.data, piece.size);
    }
    return !relay->has_changed && !relay->has_stopped;
}

static rowlock_status break_off(const char *reason)
{
    struct error error;
    error_set(&error, ERR_UNREACHABLE, "%s", reason);
    return client_fail(&error, NULL, NULL);
}

rowlock_status ask_stream(struct ask *ask, rowlock_sink *sink, void *context)
{
    struct relay relay = {sink, context, must_have(XXH3_createState()),
                          .repeated = must_have(XXH3_createState())};
    XXH3_128bits_reset(relay.passed);
    ask_require(ask, sink, "the callback", "is missing");
    ask->stream = &relay;
    ask->call.on_piece = relay_piece;
    rowlock_status status = ask_send(ask, NULL, NULL);
    ask->stream = NULL;
    XXH3_freeState(relay.passed);
    XXH3_freeState(relay.repeated);
    if (relay.has_changed || (!status && ask->call.streamed_bytes < relay.passed_bytes))
        return break_off("the answer broke off, and what it began with has changed since");
    return relay.has_stopped ? ROWLOCK_STOPPED : status;
}

/* Cuts JSON into the items of the array, and the envelope around it. The parser judges both. */
struct splitter {
    rowlock_visitor *visit;
    void *context;
    struct answer *scratch;
    struct buffer envelope, item;
    size_t depth;
    bool in_string, after_backslash, in_array, is_malformed;
};

#define ARRAY_DEPTH 2

static bool pass_item(struct splitter *self)
{
    value item;
    struct bytes text = bytes_trim(buffer_bytes(&self->item));
    self->item.size = 0;
    if (!text.size)
        return true;
    arena_clear(&self->scratch->arena);
    self->is_malformed = !values_parse(&self->scratch->arena, text, &item, &(struct error){0});
    return !self->is_malformed && self->visit(self->context, answer_fill(self->scratch, &item));
}

static bool split_one(struct splitter *self, char c)
{
    bool is_bare = !self->in_string;
    self->in_string ^= c == '"' && !self->after_backslash;
    self->after_backslash = !is_bare && c == '\\' && !self->after_backslash;
    if (is_bare && self->in_array && self->depth == ARRAY_DEPTH && (c == ',' || c == ']')) {
        if (!pass_item(self))
            return false;
        if (c == ',')
            return true;
        self->in_array = false;
    }
    buffer_add_char(self->in_array ? &self->item : &self->envelope, c);
    if (is_bare) {
        self->depth += (size_t)(c == '{' || c == '[') - (size_t)(c == '}' || c == ']');
        self->in_array |= c == '[' && self->depth == ARRAY_DEPTH;
    }
    return true;
}

static bool split(void *context, const char *data, size_t size)
{
    struct splitter *self = context;
    for (size_t i = 0; i < size; i++)
        if (!split_one(self, data[i]))
            return false;
    self->is_malformed = self->item.size + self->envelope.size > API_DOCUMENT_MAX_BYTES;
    return !self->is_malformed;
}

rowlock_status ask_items(struct ask *ask, rowlock_visitor *visit, void *context,
                         rowlock_value **answer)
{
    struct splitter self = {visit, context, .scratch = answer_new()};
    value rest = {0};
    ask_require(ask, visit, "the callback", "is missing");
    rowlock_status status = ask_stream(ask, split, &self);
    struct bytes envelope = buffer_move(&self.envelope, &self.scratch->arena);
    if (self.is_malformed ||
        (!status && (!values_parse(&self.scratch->arena, envelope, &rest, &(struct error){0}) ||
                     rest.type != MSGPACK_OBJECT_MAP)))
        status = break_off("the answer is not as Rowlock's are");
    if (answer)
        *answer = status ? NULL : answer_fill(self.scratch, &rest);
    if (status || !answer)
        rowlock_free(&self.scratch->root);
    buffer_free(&self.item);
    return status;
}

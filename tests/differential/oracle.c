/* oracle: answers questions about the types and JSON, one JSON line each, so that a script can
 * compare our answers with JavaScript's. An answer is {value} or {error}. */
#include <stdio.h>

#include "base/pack.h"
#include "ot/delta_codec.h"
#include "ot/rich_text.h"

static struct arena arena;

/* Every op reaches the leader packed, and is stored so. */
static struct delta repacked(struct delta delta)
{
    struct buffer packed = {0};
    delta_pack(&packed, delta);
    bool valid = delta_unpack(&arena, buffer_move(&packed, &arena), &delta);
    ASSERT(valid);
    return delta;
}

static struct delta delta_of(const value *v)
{
    struct delta delta;
    struct error error;
    if (!delta_parse_op(&arena, v, &delta, &error))
        fatal("a question holds a bad op: %s", error.message);
    return repacked(delta);
}

/* The document that the question's `history` of ops adds up to. */
static struct rope rope_of(const value *question)
{
    struct rope rope = {0};
    uint64_t next_row_id = 1;
    for (struct fields history = fields_of(value_get(question, "history")); history.left;) {
        struct delta op = delta_of(fields_value(&history));
        ASSERT(rope_fits(&rope, op));
        rope_apply(&rope, op, &next_row_id, &arena);
    }
    return rope;
}

static struct delta apply(const value *question)
{
    struct rope rope = rope_of(question);
    struct delta_builder content = {.arena = &arena};
    struct rope_cursor cursor = rope_seek(&rope, 0);
    for (struct component piece; rope_take(&cursor, SIZE_MAX, &piece);) {
        piece.content = arena_clone(&arena, piece.content);
        piece.attributes = arena_clone(&arena, piece.attributes);
        delta_push(&content, piece);
    }
    chunk_tree_free(&rope.tree);
    return delta_finish(&content);
}

static struct delta transform(const value *question)
{
    struct delta op = delta_of(value_get(question, "op"));
    bool left = bytes_equal(value_bytes(value_get(question, "side")), BYTES("left"));
    size_t work_left = SIZE_MAX;
    bool finished = rich_text_transform(&arena, &op, delta_of(value_get(question, "other")),
                                        left ? OTHER_WINS : OP_WINS, &work_left);
    ASSERT(finished);
    return op;
}

static struct delta compose(const value *question)
{
    return rich_text_compose(&arena, delta_of(value_get(question, "first")),
                             delta_of(value_get(question, "second")));
}

static void answer_invert(struct json *json, const value *question)
{
    struct rope rope = rope_of(question);
    struct delta_builder inverse = {.arena = &arena};
    rich_text_invert(&inverse, delta_of(value_get(question, "op")), &rope, 0);
    delta_write_json(json, delta_finish(&inverse));
    chunk_tree_free(&rope.tree);
}

/* On the heap and of the exact size, so that the sanitizer sees a read past the end. */
static struct bytes decode_hex(struct bytes hex)
{
    char *data = allocate(hex.size / 2);
    for (size_t i = 0; i < hex.size / 2; i++)
        data[i] = (char)strtoul((char[]){hex.data[2 * i], hex.data[2 * i + 1], 0}, NULL, 16);
    return (struct bytes){data, hex.size / 2};
}

/* Writes the value as parsed, and again after the canonical packing that stores it. */
static void answer_parse(struct json *json, const value *question)
{
    struct bytes text = decode_hex(value_bytes(value_get(question, "hex")));
    unsigned max_depth = (unsigned)value_get(question, "maxDepth")->via.u64;
    struct error error;
    value parsed;
    if (json_parse(&arena, text, max_depth, &parsed, &error)) {
        struct buffer packed = {0};
        pack_canonical(&packed, &parsed);
        JSON_KEY(json, "value");
        json_value(json, &parsed);
        JSON_KEY(json, "stored");
        json_packed(json, buffer_move(&packed, &arena));
    } else {
        JSON_STRING(json, "error", bytes_of(error_name(error.code)));
    }
    bytes_free(text);
}

static const struct type *const types[] = {&rich_text_type, &text_type, &text_unicode_type,
                                           &json0_type};

/* A document of any type, edited as the leader would. */
struct served {
    const struct type *type;
    struct rope rope;
    uint64_t next_row_id;
    struct error error;
};

static bool parse_op(struct served *served, const value *op, struct delta *out)
{
    if (!served->type->parse_op(&arena, op, out, &served->error))
        return false;
    *out = repacked(*out);
    return true;
}

static bool commit(struct served *served, struct delta *op)
{
    static const struct content_limits limits = {.size_bytes = 64 * MIB, .depth = 128};
    if (!served->type->check(&arena, &served->rope, op, &limits, &served->error))
        return false;
    bool applied = served->type->apply(&served->rope, repacked(*op), &served->next_row_id, &arena);
    ASSERT(applied);
    return true;
}

static void write_data(struct json *json, const char *key, const struct served *served)
{
    struct delta_builder runs = {.arena = &arena};
    struct rope_cursor cursor = rope_seek(&served->rope, 0);
    for (struct component run; rope_take(&cursor, SIZE_MAX, &run);)
        delta_append(&runs, run);
    json_key_bytes(json, bytes_of(key));
    type_write_content(served->type, json, delta_finish(&runs));
}

static void write_op(struct json *json, const char *key, const struct served *served,
                     struct delta op)
{
    json_key_bytes(json, bytes_of(key));
    served->type->write_op(json, op);
}

/* Commits `op`, which has seen all of `history` but none of `concurrent`. */
static bool submit(struct json *json, struct served *served, const value *question)
{
    struct delta op, other;
    for (struct fields history = fields_of(value_get(question, "history")); history.left;)
        if (!parse_op(served, fields_value(&history), &other) || !commit(served, &other))
            return false;
    if (!parse_op(served, value_get(question, "op"), &op))
        return false;
    for (struct fields concurrent = fields_of(value_get(question, "concurrent")); concurrent.left;)
        if (!parse_op(served, fields_value(&concurrent), &other) ||
            !served->type->transform(&arena, &op, other, &(size_t){256 * MIB}, &served->error) ||
            !commit(served, &other))
            return false;
    write_op(json, "transformed", served, op);
    if (!commit(served, &op))
        return false;
    write_op(json, "committed", served, op);
    write_data(json, "data", served);
    return true;
}

static bool restore(struct json *json, struct served *served, struct delta content)
{
    struct delta op = repacked(served->type->diff(&arena, &served->rope, content));
    write_op(json, "diff", served, op);
    if (!commit(served, &op))
        return false;
    write_data(json, "restored", served);
    return true;
}

/* Creates a document from `data`, edits it, and restores it. */
static void answer_serve(struct json *json, const value *question)
{
    struct served served = {.next_row_id = 1};
    struct delta content;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (bytes_equal(value_bytes(value_get(question, "type")), bytes_of(types[i]->name)))
            served.type = types[i];
    ASSERT(served.type);
    bool created =
        served.type->parse_content(&arena, value_get(question, "data"), &content, &served.error);
    if (created)
        rope_apply(&served.rope, repacked(content), &served.next_row_id, &arena);
    if (!created || !submit(json, &served, question) || !restore(json, &served, content)) {
        JSON_STRING(json, "error", bytes_of(error_name(served.error.code)));
        JSON_STRING(json, "message", bytes_of(served.error.message));
    }
    chunk_tree_free(&served.rope.tree);
}

static void answer(struct json *json, const value *question)
{
    struct bytes verb = value_bytes(value_get(question, "verb"));
    if (bytes_equal(verb, BYTES("parse"))) {
        answer_parse(json, question);
        return;
    }
    if (bytes_equal(verb, BYTES("serve"))) {
        answer_serve(json, question);
        return;
    }
    JSON_KEY(json, "value");
    if (bytes_equal(verb, BYTES("apply")))
        delta_write_json(json, apply(question));
    else if (bytes_equal(verb, BYTES("transform")))
        delta_write_json(json, transform(question));
    else if (bytes_equal(verb, BYTES("compose")))
        delta_write_json(json, compose(question));
    else if (bytes_equal(verb, BYTES("invert")))
        answer_invert(json, question);
    else
        fatal("unknown verb: %.*s", BYTES_ARGS(verb));
}

int main(void)
{
    char *line = NULL;
    size_t capacity = 0;
    arena_init(&arena);
    for (ssize_t size; (size = getline(&line, &capacity, stdin)) > 0; arena_clear(&arena)) {
        struct error error;
        value question;
        if (!json_parse(&arena, (struct bytes){line, (size_t)size}, 128, &question, &error))
            fatal("cannot read a question: %s", error.message);
        struct buffer out = {0};
        struct json json = {.out = &out};
        json_open(&json, '{');
        answer(&json, &question);
        json_close(&json, '}');
        puts(buffer_string(&out));
        fflush(stdout); /* so that after a crash, the answers tell which question caused it */
        buffer_free(&out);
    }
    free(line);
    arena_free(&arena);
    return 0;
}

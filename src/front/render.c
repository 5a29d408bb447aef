#include "front/render.h"

#include "base/chore.h"
#include "base/json_msgpack.h"
#include "front/client.h"
#include "ot/json0/path.h"

/* msgpack goes over a whole string once more when it closes, which is quick up to this many times
 * the size of bulk. */
#define MSGPACK_BULK_FACTOR 16

/* Chunks that a worker writes. */
struct heavy_part {
    struct chore chore;
    const struct type *type;
    VECTOR(struct chunk *) chunks;
    struct chunk *before; /* held for the run that is open, or NULL */
    bool is_last;
    struct content_writer content;
    struct json json;
    struct shared written;
    size_t poured_bytes;
};

static void write_runs(const struct type *type, struct content_writer *content, struct json *json,
                       const struct chunk *chunk)
{
    for (size_t run = 0; run < chunk->run_count; run++)
        type->write_run(content, json, &chunk->runs[run]);
}

static void write_heavy_part(struct chore *chore)
{
    struct heavy_part *part = CONTAINER_OF(chore, struct heavy_part, chore);
    VECTOR_EACH (chunk, part->chunks)
        write_runs(part->type, &part->content, &part->json, *chunk);
    if (part->is_last)
        part->type->write_run(&part->content, &part->json, NULL);
}

static void free_heavy_part(struct chore *chore)
{
    struct heavy_part *part = CONTAINER_OF(chore, struct heavy_part, chore);
    VECTOR_EACH (chunk, part->chunks)
        chunk_release(*chunk);
    VECTOR_FREE(part->chunks);
    if (part->before)
        chunk_release(part->before);
    buffer_free(&part->content.token);
    buffer_free(&part->written.buffer);
    free(part);
}

static bool has_at_least(const struct snapshot *snapshot, size_t size_bytes)
{
    size_t sum = 0;
    for (size_t i = 0; i < snapshot->chunks.count && sum < size_bytes; i++)
        sum += snapshot->chunks.items[i]->measure.size_bytes;
    return sum >= size_bytes;
}

/* How many of the next chunks a worker should write: none, one or all. */
static size_t count_heavy(const struct rendering *rendering, const struct snapshot *snapshot,
                          enum json_format format)
{
    size_t next = rendering->next_chunk, left = snapshot->chunks.count - next;
    const struct content_writer *content = &rendering->content;
    if (!rendering->client)
        return 0;
    /* Its open headers are filled in later, so it cannot go on in another buffer. */
    if (format == FORMAT_MSGPACK)
        return !next && has_at_least(snapshot, MSGPACK_BULK_FACTOR * bulk_bytes) ? left : 0;
    if (content->token.size >= bulk_bytes ||
        (content->open_run && content->open_run->attributes.size >= bulk_bytes))
        return left;
    return snapshot->chunks.items[next]->measure.size_bytes >= bulk_bytes;
}

static void start_heavy_part(struct rendering *rendering, const struct snapshot *snapshot,
                             struct json *json, size_t count)
{
    struct heavy_part *part = rendering->heavy = NEW(struct heavy_part);
    *part = (struct heavy_part){.chore.free = free_heavy_part,
                                .type = type_of(snapshot->type),
                                .is_last = rendering->next_chunk + count == snapshot->chunks.count,
                                .content = rendering->content,
                                .json = {.out = &part->written.buffer,
                                         .after_value = json->after_value,
                                         .format = json->format}};
    rendering->content = (struct content_writer){0};
    if (json->format == FORMAT_MSGPACK)
        json_msgpack_item(json);
    if (part->content.open_run) {
        part->before = chunk_hold(snapshot->chunks.items[rendering->next_chunk - 1]);
        part->content.open_run = &part->before->runs[part->before->run_count - 1];
    }
    while (count--)
        VECTOR_PUSH(part->chunks, chunk_hold(snapshot->chunks.items[rendering->next_chunk++]));
    chore_start(&part->chore, rendering->client->front->options.host, write_heavy_part);
}

/* Returns true if there is more of the content. */
static bool pour_heavy_part(struct rendering *rendering, struct json *json)
{
    struct heavy_part *part = rendering->heavy;
    if (part->chore.is_running) {
        stream_stall(&rendering->client->stream);
        return true;
    }
    if (outbox_pour(&rendering->client->outbox, &part->written, &part->poured_bytes, json->out))
        return true;
    bool has_more = !part->is_last;
    json->after_value = part->json.after_value;
    rendering->content = part->content;
    part->content.token = (struct buffer){0};
    chore_drop(&part->chore);
    rendering->heavy = NULL;
    return has_more;
}

static bool render_content(struct rendering *rendering, const struct snapshot *snapshot,
                           struct json *json)
{
    const struct type *type = type_of(snapshot->type);
    size_t enough = json->out->size + SOURCE_PIECE_BYTES;
    rendering->started = true;
    while (!rendering->heavy && rendering->next_chunk < snapshot->chunks.count) {
        if (json->out->size >= enough)
            return true;
        size_t heavy_count = count_heavy(rendering, snapshot, json->format);
        if (heavy_count)
            start_heavy_part(rendering, snapshot, json, heavy_count);
        else
            write_runs(type, &rendering->content, json,
                       snapshot->chunks.items[rendering->next_chunk++]);
    }
    if (rendering->heavy)
        return pour_heavy_part(rendering, json);
    type->write_run(&rendering->content, json, NULL);
    return false;
}

void rendering_free(struct rendering *rendering)
{
    if (rendering->heavy)
        chore_drop(&rendering->heavy->chore);
    buffer_free(&rendering->content.token);
    *rendering = (struct rendering){.client = rendering->client};
}

bool render_snapshot_members(struct rendering *rendering, const struct snapshot *snapshot,
                             struct json *json)
{
    if (!rendering->started) {
        JSON_UINT(json, "v", snapshot->version);
        JSON_KEY(json, "type");
        if (!snapshot->type) {
            json_null(json);
            return false;
        }
        json_string(json, bytes_of(type_of(snapshot->type)->uri));
        JSON_KEY(json, "data");
    }
    return render_content(rendering, snapshot, json);
}

bool render_snapshot(struct rendering *rendering, const struct snapshot *snapshot,
                     struct json *json)
{
    if (!rendering->started)
        json_open(json, '{');
    if (render_snapshot_members(rendering, snapshot, json))
        return true;
    json_close(json, '}');
    return false;
}

bool render_text(struct rendering *rendering, const struct snapshot *snapshot, struct json *json)
{
    size_t enough = json->out->size + SOURCE_PIECE_BYTES;
    rendering->started = true;
    while (rendering->next_chunk < snapshot->chunks.count) {
        if (json->out->size >= enough)
            return true;
        const struct chunk *chunk = snapshot->chunks.items[rendering->next_chunk++];
        for (size_t run = 0; run < chunk->run_count; run++)
            utf8_write(&rendering->utf8, json->out, component_text(&chunk->runs[run]));
    }
    utf8_finish(&rendering->utf8, json->out);
    return false;
}

void render_lock(struct json *json, const struct lock_view *lock)
{
    JSON_UINT(json, "fence", lock->fence);
    JSON_STRING(json, "holder", lock->holder);
    JSON_ID(json, "session", lock->session_id);
}

void render_range(struct json *json, struct range range)
{
    JSON_UINT(json, "index", range.start);
    JSON_UINT(json, "length", range.end - range.start);
}

static void render_path(struct json *json, struct bytes path)
{
    JSON_KEY(json, "path");
    json0_path_write(json, path);
}

void render_lock_extent(struct json *json, const struct lock_view *lock)
{
    if (lock->is_path)
        render_path(json, lock->path);
    else
        render_range(json, lock->range);
    if (lock->is_whole)
        JSON_BOOL(json, "whole", true);
}

void render_mode(struct json *json, bool is_strict)
{
    JSON_STRING(json, "mode", is_strict ? BYTES("strict") : BYTES("open"));
}

void render_conflict(struct json *json, enum error_code code, const struct lock_conflict *conflict)
{
    if (conflict->holder.size)
        JSON_STRING(json, "holder", conflict->holder);
    if (code == ERR_ROW_LOCKED && conflict->holder.size && !conflict->row_count)
        render_path(json, conflict->path);
    if (!conflict->row_count)
        return;
    JSON_OPEN(json, "rows", '[');
    for (size_t i = 0; i < conflict->row_count; i++)
        json_id(json, conflict->row_ids[i]);
    json_close(json, ']');
}

void render_refused(struct json *json, const struct lock_conflict *conflict)
{
    JSON_STRING(json, "code", bytes_of(error_name(conflict_code(conflict))));
    render_conflict(json, conflict_code(conflict), conflict);
}

void render_edit_body(struct json *json, const struct edit *edit)
{
    if (edit->kind == EDIT_DELETE) {
        JSON_BOOL(json, "del", true);
    } else if (edit->kind == EDIT_OP) {
        JSON_KEY(json, "op");
        type_of(edit->type)->write_op(json, edit->delta);
    } else {
        JSON_OPEN(json, "create", '{');
        JSON_STRING(json, "type", bytes_of(type_of(edit->type)->uri));
        JSON_KEY(json, "data");
        type_write_content(type_of(edit->type), json, edit->delta);
        json_close(json, '}');
    }
}

void render_source(struct json *json, const struct authorship *author)
{
    if (author->source.size) {
        JSON_STRING(json, "src", author->source);
        JSON_UINT(json, "seq", author->sequence);
    }
}

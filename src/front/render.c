#include "front/render.h"

#include "net/outbox.h"
#include "ot/json0/path.h"

typedef void chunk_renderer(struct rendering *rendering, const struct snapshot *snapshot,
                            const struct chunk *chunk, struct json *json);

static bool render_chunks(struct rendering *rendering, const struct snapshot *snapshot,
                          struct json *json, chunk_renderer *render)
{
    size_t enough = json->out->size + SOURCE_PIECE_BYTES;
    rendering->started = true;
    while (rendering->next_chunk < snapshot->chunks.count && json->out->size < enough)
        render(rendering, snapshot, snapshot->chunks.items[rendering->next_chunk++], json);
    return rendering->next_chunk < snapshot->chunks.count;
}

void rendering_free(struct rendering *rendering)
{
    buffer_free(&rendering->content.token);
    *rendering = (struct rendering){0};
}

static void render_runs(struct rendering *rendering, const struct snapshot *snapshot,
                        const struct chunk *chunk, struct json *json)
{
    for (size_t run = 0; run < chunk->run_count; run++)
        type_of(snapshot->type)->write_run(&rendering->content, json, &chunk->runs[run]);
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
    if (render_chunks(rendering, snapshot, json, render_runs))
        return true;
    type_of(snapshot->type)->write_run(&rendering->content, json, NULL);
    return false;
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

static void render_chunk_text(struct rendering *rendering, const struct snapshot *snapshot,
                              const struct chunk *chunk, struct json *json)
{
    (void)snapshot;
    for (size_t run = 0; run < chunk->run_count; run++)
        utf8_write(&rendering->utf8, json->out, component_text(&chunk->runs[run]));
}

bool render_text(struct rendering *rendering, const struct snapshot *snapshot, struct json *json)
{
    if (render_chunks(rendering, snapshot, json, render_chunk_text))
        return true;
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

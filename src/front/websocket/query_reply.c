#include "front/websocket/query_reply.h"

/* What each counts as beside its documents' text, so that small replies do not pile up either. */
#define REPLY_BYTES (16 * KIB)
#define ITEM_BYTES 128

struct query_reply *query_reply_new(const char *action, uint64_t id, enum query_reply_shape shape)
{
    struct query_reply *reply = NEW(struct query_reply);
    *reply = (struct query_reply){.action = action, .id = id, .shape = shape};
    return reply;
}

void query_reply_add(struct query_reply *reply, struct sample *sample)
{
    VECTOR_PUSH(reply->snapshots, (struct named_snapshot){bytes_clone(document_key_id(sample->key)),
                                                          sample->snapshot});
    sample->snapshot = (struct snapshot){0};
    reply->size_bytes += ITEM_BYTES + sample->size_bytes;
}

static void write_head(struct query_reply *reply, struct json *json)
{
    JSON_STRING(json, "a", bytes_of(reply->action));
    JSON_UINT(json, "id", reply->id);
    if (reply->has_count)
        JSON_UINT(json, "extra", reply->count);
    if (reply->shape == SHAPE_DIFF) {
        JSON_OPEN(json, "diff", '[');
    } else if (reply->shape != SHAPE_BARE) {
        JSON_OPEN(json, "data", reply->shape == SHAPE_MAP ? '{' : '[');
        reply->snapshots_left = reply->snapshots.count;
    }
}

/* An insert stays open for its snapshots. */
static void write_step(struct query_reply *reply, struct json *json)
{
    static const char *const names[] = {
        [DIFF_REMOVE] = "remove", [DIFF_MOVE] = "move", [DIFF_INSERT] = "insert"};
    const struct diff_step *step = &reply->steps.items[reply->next_step++];
    json_open(json, '{');
    JSON_STRING(json, "type", bytes_of(names[step->action]));
    if (step->action == DIFF_INSERT) {
        JSON_UINT(json, "index", step->to);
        JSON_OPEN(json, "values", '[');
        reply->snapshots_left = step->count;
        return;
    }
    json_key_bytes(json, step->action == DIFF_MOVE ? BYTES("from") : BYTES("index"));
    json_uint(json, step->from);
    if (step->action == DIFF_MOVE)
        JSON_UINT(json, "to", step->to);
    JSON_UINT(json, "howMany", step->count);
    json_close(json, '}');
}

static void write_piece_of_snapshot(struct query_reply *reply, struct json *json)
{
    struct named_snapshot *named = &reply->snapshots.items[reply->next_snapshot];
    if (!reply->rendering.started) {
        if (reply->shape == SHAPE_MAP)
            json_key_bytes(json, named->id);
        json_open(json, '{');
        if (reply->shape != SHAPE_MAP)
            JSON_STRING(json, "d", named->id);
    }
    if (render_snapshot_members(&reply->rendering, &named->snapshot, json))
        return;
    json_close(json, '}');
    rendering_free(&reply->rendering);
    snapshot_free(&named->snapshot);
    reply->next_snapshot++;
    if (--reply->snapshots_left == 0 && reply->shape == SHAPE_DIFF) {
        json_close(json, ']');
        json_close(json, '}');
    }
}

static bool write_piece(struct long_reply *long_reply, struct json *json)
{
    struct query_reply *reply = CONTAINER_OF(long_reply, struct query_reply, reply);
    size_t enough = json->out->size + SOURCE_PIECE_BYTES;
    if (!reply->has_begun)
        write_head(reply, json);
    reply->has_begun = true;
    while (reply->snapshots_left || reply->next_step < reply->steps.count) {
        if (json->out->size >= enough)
            return true;
        (reply->snapshots_left ? write_piece_of_snapshot : write_step)(reply, json);
        if (reply->rendering.started)
            return true;
    }
    if (reply->shape != SHAPE_BARE)
        json_close(json, reply->shape == SHAPE_MAP ? '}' : ']');
    query_account_note_sent(reply->account, reply->size_bytes);
    return false;
}

static void free_reply(struct long_reply *long_reply)
{
    struct query_reply *reply = CONTAINER_OF(long_reply, struct query_reply, reply);
    VECTOR_EACH (named, reply->snapshots) {
        bytes_free(named->id);
        snapshot_free(&named->snapshot);
    }
    VECTOR_FREE(reply->snapshots);
    VECTOR_FREE(reply->steps);
    rendering_free(&reply->rendering);
    free(reply);
}

void query_reply_send(struct query_reply *reply, struct connection *connection,
                      struct query_account *account)
{
    reply->account = account;
    reply->rendering.client = connection->client;
    reply->size_bytes += REPLY_BYTES + ITEM_BYTES * reply->steps.count;
    account->unsent_bytes += reply->size_bytes;
    reply->reply = (struct long_reply){.write = write_piece, .free = free_reply};
    reply_long(connection, &reply->reply);
}

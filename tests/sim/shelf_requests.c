#include "sim/shelf_requests.h"

#include "base/pack.h"
#include "ot/json0/path.h"
#include "sim/sim.h"
#include "state/locks.h"

#define LIST_PLACES 4

struct drawing {
    struct arena *arena;
    struct random *random;
    const struct archivist_habits *habits;
    const struct document *document;
    struct request request;
    struct buffer json;
};

/* Takes what has been written to `json`. */
static value parse(struct drawing *drawing)
{
    value parsed;
    struct error error;
    EXPECT(json_parse(drawing->arena, buffer_move(&drawing->json, drawing->arena), VALUE_MAX_DEPTH,
                      &parsed, &error));
    return parsed;
}

/* Writes a string of rows between the two. */
static void write_paste(struct drawing *drawing, const char *before, const char *after)
{
    size_t most = random_chance(drawing->random, 50) ? drawing->habits->paste_bytes : 4;
    buffer_printf(&drawing->json, "%s\"", before);
    for (size_t left = random_between(drawing->random, 1, most), size; left; left -= size) {
        size = random_between(drawing->random, 1, left);
        memset(buffer_extend(&drawing->json, size), 'a' + (int)random_below(drawing->random, 26),
               size);
        if (random_chance(drawing->random, 30))
            buffer_add(&drawing->json, BYTES("\\n"));
    }
    buffer_printf(&drawing->json, "\"%s", after);
}

static void draw_create(struct drawing *drawing)
{
    struct request *request = &drawing->request;
    request->kind = REQUEST_CREATE;
    request->type = random_chance(drawing->random, drawing->habits->json_percent)
                        ? TYPE_JSON0
                        : random_between(drawing->random, TYPE_RICH_TEXT, TYPE_TEXT_UNICODE);
    if (request->type == TYPE_JSON0)
        write_paste(drawing, "{\"count\":0,\"list\":[[1],[2],[3]],\"note\":", "}");
    else if (request->type == TYPE_RICH_TEXT)
        write_paste(drawing, "[{\"insert\":", "}]");
    else
        write_paste(drawing, "", "");
    value data = parse(drawing);
    struct error error;
    EXPECT(type_of(request->type)->parse_content(drawing->arena, &data, &request->delta, &error));
}

static void write_json_op(struct drawing *drawing)
{
    struct buffer *json = &drawing->json;
    uint64_t place = random_below(drawing->random, LIST_PLACES);
    uint64_t other = random_below(drawing->random, LIST_PLACES);
    switch (random_below(drawing->random, 7)) {
    case 0:
        buffer_printf(json, "[{\"p\":[\"list\",%" PRIu64 "],\"li\":[%" PRIu64 "]}]", place, other);
        break;
    case 1:
        buffer_printf(json, "[{\"p\":[\"list\",%" PRIu64 "],\"ld\":[0]}]", place);
        break;
    case 2:
        buffer_printf(json, "[{\"p\":[\"list\",%" PRIu64 "],\"lm\":%" PRIu64 "}]", place, other);
        break;
    case 3:
        buffer_printf(json, "[{\"p\":[\"list\",%" PRIu64 ",0],\"na\":1}]", place);
        break;
    default:
        write_paste(drawing,
                    "[{\"p\":[\"count\"],\"na\":1},{\"p\":[\"note\"],\"od\":\"\",\"oi\":", "}]");
    }
}

static struct range draw_range(struct drawing *drawing)
{
    size_t length = rope_length(&drawing->document->rope);
    size_t start = random_below(drawing->random, length + 1);
    size_t most = random_chance(drawing->random, 50) ? length - start : MIN(length - start, 4);
    return (struct range){start, start + random_below(drawing->random, most + 1)};
}

static void write_text_op(struct drawing *drawing)
{
    bool is_rich = drawing->document->type == TYPE_RICH_TEXT;
    struct range range = draw_range(drawing);
    buffer_add_char(&drawing->json, '[');
    if (range.start)
        buffer_printf(&drawing->json, is_rich ? "{\"retain\":%zu}," : "%zu,", range.start);
    write_paste(drawing, is_rich ? "{\"insert\":" : "", is_rich ? "}" : "");
    if (range.end > range.start)
        buffer_printf(&drawing->json, is_rich ? ",{\"delete\":%zu}" : ",{\"d\":%zu}",
                      range.end - range.start);
    buffer_add_char(&drawing->json, ']');
}

static void draw_op(struct drawing *drawing)
{
    (drawing->document->type == TYPE_JSON0 ? write_json_op : write_text_op)(drawing);
    value op = parse(drawing);
    struct buffer packed = {0};
    pack_value(&packed, &op);
    drawing->request.kind = REQUEST_OP;
    drawing->request.sent_op = buffer_move(&packed, drawing->arena);
}

static void draw_lock(struct drawing *drawing)
{
    static const char *const paths[] = {"[\"list\"]",   "[\"list\",0]",   "[\"list\",1]",
                                        "[\"list\",2]", "[\"list\",1,0]", "[\"note\"]"};
    struct request *request = &drawing->request;
    request->kind = REQUEST_LOCK;
    request->ttl_ms = RANDOM_PICK(drawing->random, SESSION_MIN_TTL_MS, 1500);
    request->lock.wait_ms =
        RANDOM_PICK(drawing->random, 0, 300, LOCK_MAX_WAIT_MS, LOCK_MAX_WAIT_MS);
    if (random_chance(drawing->random, 15)) {
        request->lock.target = LOCK_WHOLE;
    } else if (drawing->document->type == TYPE_JSON0) {
        struct error error;
        buffer_add(&drawing->json, bytes_of(paths[random_below(drawing->random, COUNT_OF(paths))]));
        value steps = parse(drawing);
        request->lock.target = LOCK_PATH;
        EXPECT(json0_path_parse(drawing->arena, &steps, &request->lock.path, &error));
    } else {
        request->range = draw_range(drawing);
    }
}

static void draw_naming(struct drawing *drawing)
{
    struct request *request = &drawing->request;
    request->kind =
        random_chance(drawing->random, 70) ? REQUEST_NAME_VERSION : REQUEST_UNNAME_VERSION;
    request->name = (struct bytes){&"abcd"[random_below(drawing->random, 4)], 1};
    request->version -= random_below(drawing->random, MIN(request->version, 5));
}

/* Receipts collide at times, and then answer in place of the request. */
static void draw_service(struct drawing *drawing)
{
    struct request *request = &drawing->request;
    const struct rope *rope = &drawing->document->rope;
    request->kind = RANDOM_PICK(drawing->random, REQUEST_INSERT_BEFORE, REQUEST_INSERT_AFTER,
                                REQUEST_REPLACE_ROW, REQUEST_DELETE_ROW, REQUEST_DESCRIBE,
                                REQUEST_SET_MEMBER, REQUEST_ADD_LINK);
    request->name = request->text = (struct bytes){&"abcd"[random_below(drawing->random, 4)], 1};
    request->row_id =
        rope_row_id(rope, random_below(drawing->random, rope_measure(rope).newlines + 1));
    request->right = random_below(drawing->random, RIGHT_EDIT + 1);
    request->described = random_below(drawing->random, 4);
    request->description = (struct description){.title = request->name, .folder = request->name};
    request->receipt = (struct bytes){&"0123456789abcdef"[random_below(drawing->random, 12)],
                                      random_below(drawing->random, 5)};
}

struct request shelf_request_draw(struct arena *arena, struct random *random,
                                  const struct archivist_habits *habits,
                                  const struct document *document)
{
    struct drawing drawing = {
        arena, random, habits, document,
        .request = {.document_key = document->key, .version = document->version}};
    struct request *request = &drawing.request;
    if (random_chance(random, habits->destroying_percent)) {
        request->kind = random_chance(random, 65) ? REQUEST_DELETE : REQUEST_PURGE;
    } else if (random_chance(random, 15)) {
        draw_naming(&drawing);
    } else if (!document->type) {
        draw_create(&drawing);
    } else if (random_chance(random, 15)) {
        draw_service(&drawing);
    } else if (!random_chance(random, habits->locking_percent)) {
        draw_op(&drawing);
    } else if (random_chance(random, 75)) {
        draw_lock(&drawing);
    } else {
        request->kind = RANDOM_PICK(random, REQUEST_END, REQUEST_RENEW, REQUEST_SET_MODE);
        request->is_strict = random_chance(random, 30);
    }
    return drawing.request;
}

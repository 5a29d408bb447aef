#include "fuzz/request_input.h"

#include "base/text.h"
#include "fuzz/fuzz.h"
#include "fuzz/values.h"
#include "ot/json0/path.h"
#include "state/locks.h"

#define MAX_COMPONENTS 6

struct taking {
    struct arena *arena;
    struct bytes *input;
};

static size_t take(struct taking *taking, size_t bound)
{
    return take_number(taking->input, bound);
}

static struct component take_insert(struct taking *taking)
{
    static char long_row[700];
    const struct bytes texts[] = {BYTES("a"),
                                  BYTES("\n"),
                                  BYTES("b\n"),
                                  BYTES("\nc"),
                                  BYTES("one\ntwo\nsix\nten"),
                                  BYTES("\xed\xa0\xbd\xed\xb8\x80"),
                                  {memset(long_row, 'x', sizeof long_row), sizeof long_row}};
    struct bytes text = texts[take(taking, COUNT_OF(texts))];
    return (struct component){INSERT_TEXT, (uint32_t)text_count(text).units, text, NO_BYTES};
}

static uint32_t take_length(struct taking *taking)
{
    uint32_t length = (uint32_t)take(taking, 32);
    return length < 24 ? length : (length - 23) * 233;
}

static struct delta take_delta(struct taking *taking, bool only_inserts)
{
    const struct bytes formats[] = {NO_BYTES, BYTES("\x81\xa1z\xc3"), BYTES("\x81\xa1z\xc0")};
    struct delta_builder builder = {.arena = taking->arena};
    for (size_t left = take(taking, MAX_COMPONENTS + 1); left; left--) {
        enum component_kind kind = (enum component_kind)take(taking, INSERT_EMBED + 1);
        struct component component = {INSERT_EMBED, 1, BYTES("\x80"), NO_BYTES};
        if (kind < INSERT_TEXT && !only_inserts)
            component = (struct component){.kind = kind, .length = take_length(taking)};
        else if (kind != INSERT_EMBED)
            component = take_insert(taking);
        if (component.kind != DELETE)
            component.attributes = formats[take(taking, COUNT_OF(formats))];
        if (component.length)
            delta_append(&builder, component);
    }
    static struct component none[1];
    return (struct delta){builder.count ? builder.items : none, builder.count};
}

static struct delta take_text(struct taking *taking)
{
    struct delta_builder builder = {.arena = taking->arena};
    for (size_t left = take(taking, MAX_COMPONENTS + 1); left; left--)
        delta_push(&builder, take_insert(taking));
    return delta_finish(&builder);
}

static struct delta take_content(struct taking *taking, enum document_type type)
{
    if (type == TYPE_RICH_TEXT)
        return take_delta(taking, true);
    struct delta content = type == TYPE_JSON0 ? (struct delta){0} : take_text(taking);
    value data =
        type == TYPE_JSON0
            ? value_of_json(taking->arena, BYTES("{\"a\":[[1,2],{\"a\":3},\"x\"],\"b\":0}"))
            : value_of_string(content.count ? content.items[0].content : BYTES(""));
    struct error error;
    ASSERT(type_of(type)->parse_content(taking->arena, &data, &content, &error));
    return content;
}

static void write_path(struct taking *taking, struct buffer *out)
{
    static const char *const steps[] = {"0", "1", "2", "\"a\"", "\"b\"", "\"1\"", "-1", "9"};
    buffer_add_char(out, '[');
    for (size_t left = take(taking, 4); left; left--)
        buffer_printf(out, "%s%s", steps[take(taking, COUNT_OF(steps))], left > 1 ? "," : "");
    buffer_add_char(out, ']');
}

static void write_json_op(struct taking *taking, struct buffer *out)
{
    static const char *const deeds[] = {
        "\"li\":[7]",   "\"ld\":0", "\"lm\":0",     "\"lm\":2",           "\"na\":1",
        "\"oi\":[4,5]", "\"od\":0", "\"si\":\"y\"", "\"ld\":0,\"li\":{}", "\"od\":0,\"oi\":6"};
    buffer_add_char(out, '[');
    for (size_t left = take(taking, MAX_COMPONENTS + 1); left; left--) {
        buffer_add(out, BYTES("{\"p\":"));
        write_path(taking, out);
        buffer_printf(out, ",%s}%s", deeds[take(taking, COUNT_OF(deeds))], left > 1 ? "," : "");
    }
    buffer_add_char(out, ']');
}

static struct bytes take_op(struct taking *taking, enum document_type type)
{
    struct buffer text = {0};
    if (type == TYPE_JSON0)
        write_json_op(taking, &text);
    else
        type_of(type ? type : TYPE_RICH_TEXT)
            ->write_op(&(struct json){.out = &text}, take_delta(taking, false));
    return canonical_of(taking->arena,
                        value_of_json(taking->arena, buffer_move(&text, taking->arena)));
}

static void take_lock(struct taking *taking, const struct state *state, struct request *request)
{
    struct lock_request *lock = &request->lock;
    lock->wait_ms = 300 * take(taking, 10);
    lock->target = (enum lock_target)take(taking, LOCK_WHOLE + 1);
    if (lock->target == LOCK_RANGE) {
        request->range.start = take_length(taking);
        request->range.end = request->range.start + take_length(taking);
    } else if (lock->target == LOCK_ROW_IDS) {
        lock->first_row_id = state->meta.next_row_id - take(taking, 16);
        lock->last_row_id = state->meta.next_row_id - take(taking, 16);
    } else if (lock->target == LOCK_PATH) {
        struct buffer text = {0};
        struct error error;
        write_path(taking, &text);
        value steps = value_of_json(taking->arena, buffer_move(&text, taking->arena));
        if (!json0_path_parse(taking->arena, &steps, &lock->path, &error))
            lock->path = NO_BYTES;
    }
}

/* Each kind uses some of these. */
static void take_service_parts(struct taking *taking, const struct state *state,
                               struct request *request)
{
    static const char *const names[] = {"", "ada", "bob", "cy"};
    static const char secrets[][CREDENTIAL_ID_BYTES] = {"one", "two"};
    struct delta text = take_text(taking);
    request->text = text.count ? text.items[0].content : NO_BYTES;
    request->row_id = take(taking, 2) ? state->meta.next_row_id - take(taking, 16) : LAST_ROW;
    request->name = bytes_of(names[1 + take(taking, 3)]);
    if (request->kind == REQUEST_REMOVE_LINK)
        request->name =
            credential_id_of(request->name, arena_allocate(taking->arena, CREDENTIAL_ID_BYTES));
    request->right = (enum right)take(taking, RIGHT_OWN + 1);
    request->described = request->kind == REQUEST_DESCRIBE ? take(taking, 8) : 0;
    request->description = (struct description){bytes_of(names[take(taking, 4)]),
                                                bytes_of(names[take(taking, 4)]), request->name};
    size_t receipt = take(taking, 3);
    request->receipt = receipt ? (struct bytes){secrets[receipt - 1], RECEIPT_BYTES} : NO_BYTES;
}

struct bytes request_input_key(size_t document)
{
    return document ? BYTES("c\0b") : BYTES("c\0a");
}

/* A user, a document and how many versions behind it is, and then what that kind needs. */
struct request request_input_take(struct arena *arena, struct bytes *input, struct state *state,
                                  enum request_kind kind)
{
    static const char users[][SESSION_KEY_BYTES] = {"ada", "bob", "cy"};
    struct taking *taking = &(struct taking){arena, input};
    const char *user = users[take(taking, COUNT_OF(users))];
    struct request request = {.kind = kind,
                              .author = {bytes_of(user), bytes_of(user), 0},
                              .session_key = {user, SESSION_KEY_BYTES},
                              .document_key = request_input_key(take(taking, 2)),
                              .session_id = state->meta.next_serial - 2,
                              .ttl_ms = SESSION_MIN_TTL_MS};
    const struct document *document = document_find(state, request.document_key);
    /* One behind version 0 is CURRENT_VERSION, and more is in the future. */
    request.version = document->version - take(taking, 8);
    if (kind == REQUEST_CREATE) {
        request.type = (enum document_type)(TYPE_RICH_TEXT + take(taking, TYPE_LAST));
        request.delta = take_content(taking, request.type);
    } else if (kind == REQUEST_OP) {
        request.sent_op = take_op(taking, document->type);
    } else if (kind == REQUEST_PUT_TEXT) {
        request.type = (enum document_type)take(taking, TYPE_LAST + 1);
        struct delta text = take_text(taking);
        request.text = text.count ? text.items[0].content : NO_BYTES;
    } else if (kind == REQUEST_LOCK) {
        take_lock(taking, state, &request);
    } else if (kind == REQUEST_SET_MODE) {
        request.is_strict = take(taking, 2);
    } else if (kind == REQUEST_NAME_VERSION || kind == REQUEST_UNNAME_VERSION) {
        request.name = (struct bytes){&"xyz"[take(taking, 3)], 1};
    } else if (kind >= REQUEST_PUT_DATA) {
        take_service_parts(taking, state, &request);
    }
    if (kind > REQUEST_DELETE)
        request.author.source = NO_BYTES;
    size_t fence_age = kind == REQUEST_OP || kind == REQUEST_UNLOCK || kind == REQUEST_BREAK_LOCK
                           ? take(taking, 8)
                           : 0;
    request.fence = fence_age ? state->meta.next_serial - fence_age : 0;
    return request;
}

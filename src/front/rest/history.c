/* A document's list of edits, its named versions, restoring and purging. */
#include "front/rest/exchange.h"

#include "front/edit_encoding.h"
#include "front/edit_wait.h"
#include "state/keys.h"

#define DEFAULT_OPS_LIMIT 1000

struct listing {
    uint64_t next, limit;
    bool started;
    struct edit_wait wait;
    struct shared *large; /* the entry that is going out in pieces, or NULL */
    size_t poured_bytes;
};

static void write_refusal(struct json *json, const struct edit *edit)
{
    struct arena arena;
    struct amendment amendment;
    arena_init(&arena);
    amendment_unpack(&arena, edit->amendment, &amendment);
    JSON_OPEN(json, "refused", '{');
    render_refused(json, &amendment.conflict);
    JSON_KEY(json, "attempted");
    type_of(edit->type)->write_op(json, amendment.attempted);
    json_close(json, '}');
    arena_free(&arena);
}

static void write_entry(struct json *json, const struct edit *edit)
{
    json_open(json, '{');
    JSON_UINT(json, "v", edit->version);
    JSON_UINT(json, "ts", edit->time_ms);
    JSON_STRING(json, "user", edit->author.user);
    render_source(json, &edit->author);
    render_edit_body(json, edit);
    if (edit->amendment.size)
        write_refusal(json, edit);
    json_close(json, '}');
}

static void write_large_entry(struct buffer *out, const struct edit_encoding *encoding)
{
    write_entry(&(struct json){.out = out, .after_value = encoding->form}, encoding->edit);
}

static void begin_large_entry(struct exchange *exchange, struct edit *edit)
{
    struct listing *listing = exchange->work;
    listing->large = edit_encoding_start(
        exchange->client->front, &(struct edit_encoding){.write = write_large_entry,
                                                         .edit = edit,
                                                         .form = exchange->json.after_value});
    listing->poured_bytes = 0;
    exchange->json.after_value = true;
}

static void end_entry(struct exchange *exchange)
{
    struct listing *listing = exchange->work;
    edit_wait_cancel(&listing->wait);
    if (listing->large)
        shared_release(listing->large);
    listing->large = NULL;
}

/* The list ends early if history is cut meanwhile; asking for the rest then says so. */
static bool write_ops(struct exchange *exchange)
{
    struct listing *listing = exchange->work;
    struct json *json = &exchange->json;
    if (!listing->started) {
        listing->started = true;
        json_open(json, '{');
        JSON_UINT(json, "v", exchange->snapshot.version);
        JSON_UINT(json, "oldest", exchange->snapshot.oldest_version);
        JSON_OPEN(json, "ops", '[');
    }
    struct client *client = exchange->client;
    while (listing->large || (listing->limit && listing->next < exchange->snapshot.version)) {
        if (json->out->size >= SOURCE_PIECE_BYTES)
            return true;
        if (listing->large) {
            if (outbox_pour(&client->outbox, listing->large, &listing->poured_bytes, json->out))
                return true;
            end_entry(exchange);
            continue;
        }
        struct edit *edit;
        if (!edit_wait_get(&listing->wait, client->front, exchange->document_key, listing->next,
                           &edit)) {
            stream_stall(&client->stream);
            return true;
        }
        if (!edit)
            break;
        if (edit->size_bytes < bulk_bytes)
            write_entry(json, edit);
        else
            begin_large_entry(exchange, edit);
        listing->next++;
        listing->limit--;
    }
    json_close(json, ']');
    json_close(json, '}');
    return false;
}

static void send_ops(struct exchange *exchange)
{
    struct listing *listing = exchange->work;
    uint64_t oldest = exchange->snapshot.oldest_version;
    struct error error;
    if (listing->next == CURRENT_VERSION)
        listing->next = oldest;
    if (!exchange->snapshot.version)
        respond_failure(exchange, ERR_DOC_DOES_NOT_EXIST, NO_DOCUMENT_REFUSAL);
    else if (listing->next >= oldest || history_refuse_trimmed(listing->next, oldest, &error))
        respond_streamed(exchange, CONTENT_JSON, write_ops);
    else
        respond_error(exchange, &error);
}

void get_ops(struct exchange *exchange)
{
    struct listing *listing = exchange->work = arena_allocate(&exchange->arena, sizeof *listing);
    *listing = (struct listing){.next = CURRENT_VERSION, .limit = DEFAULT_OPS_LIMIT};
    exchange->free_work = end_entry;
    struct error error;
    value query;
    if (!exchange_parse_query(exchange, &query))
        return;
    value from = value_get(&query, "from") ? *value_get(&query, "from") : (value){0};
    uint64_t number;
    if (bytes_to_number(value_bytes(&from), &number))
        from = value_of_number((double)number);
    if (read_optional_count(&from, "from", &listing->next, &error) &&
        read_optional_count(value_get(&query, "limit"), "limit", &listing->limit, &error))
        exchange_read(exchange, look_at_header, send_ops);
    else
        respond_error(exchange, &error);
}

static bool list_names(struct exchange *exchange, struct state *state, struct error *error)
{
    (void)error;
    const struct version_names *names =
        past_names(state, document_find(state, exchange->document_key));
    struct json *json = &exchange->json;
    json_open(json, '{');
    JSON_OPEN(json, "names", '[');
    VECTOR_EACH (each, names->list) {
        json_open(json, '{');
        JSON_STRING(json, "name", each->name);
        JSON_UINT(json, "v", each->version);
        JSON_STRING(json, "user", each->user);
        JSON_UINT(json, "ts", each->time_ms);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
    return true;
}

void get_names(struct exchange *exchange)
{
    exchange_describe(exchange, list_names);
}

static void change_name(struct exchange *exchange, enum request_kind kind)
{
    struct request request = {.kind = kind,
                              .document_key = exchange->document_key,
                              .name = exchange->arguments[2],
                              .version = CURRENT_VERSION};
    struct error error;
    value body;
    if (!exchange_parse_body(exchange, &body))
        return;
    if (name_check(request.name, "the name", VERSION_NAME_MAX_BYTES, &error) &&
        read_optional_count(value_get(&body, "v"), "v", &request.version, &error))
        exchange_write(exchange, &request, respond_version);
    else
        respond_error(exchange, &error);
}

void put_name(struct exchange *exchange)
{
    change_name(exchange, REQUEST_NAME_VERSION);
}

void delete_name(struct exchange *exchange)
{
    change_name(exchange, REQUEST_UNNAME_VERSION);
}

static void write_restored(struct exchange *exchange)
{
    struct request request;
    struct error error;
    if (past_read_restore(&exchange->past, &request, &error))
        exchange_write_delta(exchange, &request, exchange->past.made, respond_edited);
    else
        exchange_refuse(exchange, &error);
}

static void restore(struct exchange *exchange, struct moment moment)
{
    exchange->on_written = respond_edited;
    exchange->past.wants_content = true;
    exchange_read_past(exchange, moment, write_restored);
}

void post_undelete(struct exchange *exchange)
{
    restore(exchange, (struct moment){.is_before_trash = true});
}

void post_restore(struct exchange *exchange)
{
    struct moment moment;
    struct error error;
    value body;
    if (!exchange_parse_body(exchange, &body))
        return;
    if (!read_moment(&body, &moment, &error))
        respond_error(exchange, &error);
    else if (moment_is_latest(moment))
        respond_failure(exchange, ERR_MESSAGE_BADLY_FORMED, RESTORE_NEEDS_MOMENT);
    else
        restore(exchange, moment);
}

void post_purge(struct exchange *exchange)
{
    exchange_write(exchange,
                   &(struct request){.kind = REQUEST_PURGE, .document_key = exchange->document_key},
                   respond_version);
}

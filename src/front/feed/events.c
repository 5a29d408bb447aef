#include "front/feed/events.h"

#include "base/json_msgpack.h"
#include "base/pack.h"
#include "front/render.h"

/* So that no event holds up the loop, or is more than a webhook's receiver can take. */
#define LARGEST_EDIT_BYTES MIB

#define MAX_SHARED_BYTES (8 * MIB)

void page_write(struct json *json, const struct feed_page *page)
{
    JSON_KEY(json, "events");
    if (json->format == FORMAT_MSGPACK)
        pack_array(json_msgpack_item(json), page->count);
    else
        json_open(json, '[');
    buffer_add(json->out, buffer_bytes(&page->events));
    if (json->format == FORMAT_JSON)
        json_close(json, ']');
    cursor_write(json, page->cursor);
}

static void write_message(struct json *json, const struct feed_event *event)
{
    struct arena arena;
    arena_init(&arena);
    struct feed_message message = feed_message_of(&arena, event);
    JSON_STRING(json, "user", message.user);
    if (message.topic.size)
        JSON_STRING(json, "topic", message.topic);
    value payload;
    JSON_KEY(json, "message");
    if (value_unpack_next(&arena, &message.packed, &payload))
        json_value(json, &payload);
    else
        json_null(json);
    arena_free(&arena);
}

/* `edit` is NULL if it is no longer kept. */
static void write_change(struct json *json, const struct feed_event *event, const struct edit *edit)
{
    JSON_STRING(json, "d", document_key_id(event->subject));
    JSON_UINT(json, "v", event->version + 1);
    if (edit)
        JSON_STRING(json, "user", edit->author.user);
    if (!edit || edit->size_bytes > LARGEST_EDIT_BYTES)
        JSON_STRING(json, "omitted", edit ? BYTES("large") : BYTES("trimmed"));
    else if (edit->kind != EDIT_DELETE)
        render_edit_body(json, edit);
}

static enum json_format format_of(const struct feed_page *page)
{
    return page->form == FORM_MSGPACK ? FORMAT_MSGPACK : FORMAT_JSON;
}

static void encode(struct feed_page *page, const struct feed_event *event, const struct edit *edit,
                   bool is_last)
{
    static const char *const kinds[EVENT_KINDS] = {"create", "op", "delete", "message"};
    struct json json = {.out = &page->events, .format = format_of(page)};
    json_open(&json, '{');
    cursor_write(&json, page->cursor);
    JSON_UINT(&json, "commit", event->log_index);
    JSON_UINT(&json, "time", event->time_ms);
    JSON_STRING(&json, "kind", bytes_of(kinds[event->kind]));
    JSON_STRING(&json, "c", document_key_collection(event->subject));
    if (event->kind == EVENT_MESSAGE)
        write_message(&json, event);
    else
        write_change(&json, event, edit);
    JSON_BOOL(&json, "last", is_last);
    json_close(&json, '}');
}

void shared_events_free(struct shared_events *shared)
{
    for (size_t i = 0; i < SHARED_EVENTS; i++)
        for (size_t format = 0; format < FORMAT_COUNT; format++)
            bytes_free(shared->slots[i][format].encoded);
    free(shared);
}

/* `document` is NULL unless the event is an edit that is kept. */
static void add_body(struct feed_page *page, struct state *state, const struct feed_event *event,
                     struct document *document, bool is_last, struct shared_events *shared)
{
    uint64_t position = page->cursor.position;
    struct shared_event *slot =
        shared ? &shared->slots[position % SHARED_EVENTS][format_of(page)] : NULL;
    if (slot && slot->position == position && slot->is_last == is_last) {
        buffer_add(&page->events, slot->encoded);
        return;
    }
    size_t start = page->events.size;
    encode(page, event, document ? document_edit(state, document, event->version) : NULL, is_last);
    if (!slot || shared->size_bytes > MAX_SHARED_BYTES)
        return;
    struct bytes encoded = bytes_from(buffer_bytes(&page->events), start);
    shared->size_bytes += encoded.size - slot->encoded.size;
    bytes_free(slot->encoded);
    *slot = (struct shared_event){position, is_last, bytes_clone(encoded)};
}

/* JSON escapes every line end, so users' text cannot break out of a `data:` line. */
bool page_add(struct feed_page *page, struct state *state, const struct feed_event *event,
              bool is_last, struct shared_events *shared)
{
    char storage[CURSOR_BYTES];
    if (page->form == FORM_EVENT_STREAM) {
        buffer_add(&page->events, BYTES("id: "));
        buffer_add(&page->events, cursor_text(page->cursor, storage));
        buffer_add(&page->events, BYTES("\ndata: "));
    } else if (page->form == FORM_JSON && page->count) {
        buffer_add_char(&page->events, ',');
    }
    struct document *document =
        event->kind == EVENT_MESSAGE ? NULL : document_visit(state, event->subject);
    bool is_kept = !document || event->version >= document->oldest_version;
    add_body(page, state, event, is_kept ? document : NULL, is_last, is_kept ? shared : NULL);
    if (page->form == FORM_EVENT_STREAM)
        buffer_add(&page->events, BYTES("\n\n"));
    page->count++;
    return is_kept;
}

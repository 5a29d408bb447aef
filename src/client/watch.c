/* A subscription to one document. Whichever node it is made at, it asks for the edits from the
 * first that the program has not had, so there is no gap and no repeat. */
#include <stdio.h>

#include "base/crypto.h"
#include "base/text.h"
#include "client/ask.h"
#include "client/channel.h"

/* Keeps a node that drops us at once from being asked in a tight loop. */
#define RECONNECT_PAUSE_MS 50

struct rowlock_watch {
    rowlock *client;
    struct buffer collection, id; /* as text.h has it */
    struct bytes client_id;       /* from the first node; a restored cluster refuses it */
    uint64_t next_version;
    char url[URL_MAX_BYTES];
    struct channel channel;
    bool is_subscribed;
    rowlock_value *edit; /* the one for `next_version`, once it has come */
    struct call call;
};

static void send_subscription(rowlock_watch *watch)
{
    struct buffer text = {0};
    struct json json = {.out = &text};
    json_open(&json, '{');
    JSON_STRING(&json, "a", BYTES("hs"));
    JSON_UINT(&json, "protocol", 1);
    JSON_UINT(&json, "protocolMinor", 2);
    if (watch->client_id.size)
        JSON_STRING(&json, "id", watch->client_id);
    json_close(&json, '}');
    channel_send(&watch->channel, buffer_bytes(&text));

    text.size = 0;
    json.after_value = false;
    json_open(&json, '{');
    JSON_STRING(&json, "a", BYTES("s"));
    JSON_STRING(&json, "c", buffer_bytes(&watch->collection));
    JSON_STRING(&json, "d", buffer_bytes(&watch->id));
    JSON_UINT(&json, "v", watch->next_version);
    json_close(&json, '}');
    channel_send(&watch->channel, buffer_bytes(&text));
    buffer_free(&text);
}

static bool has_action(const rowlock_value *message, struct bytes action)
{
    return bytes_equal(value_bytes(value_get(&message->source, "a")), action);
}

static bool read_message(rowlock_watch *watch, rowlock_value *message, struct error *error)
{
    const rowlock_value *refusal = rowlock_member(message, "error");
    if (rowlock_string(refusal, "code") && rowlock_string(refusal, "message")) {
        enum error_code code = error_from_name(bytes_of(rowlock_string(refusal, "code")));
        return FAIL(error, code ? code : ERR_INTERNAL, "%s", rowlock_string(refusal, "message"));
    }
    if (has_action(message, BYTES("hs")) && !watch->client_id.data)
        watch->client_id = bytes_clone(value_bytes(value_get(&message->source, "id")));
    watch->is_subscribed |= has_action(message, BYTES("s"));
    if (!has_action(message, BYTES("op")) || rowlock_number(message, "v") < watch->next_version)
        return true;
    if (rowlock_number(message, "v") > watch->next_version)
        return FAIL(error, ERR_UNREACHABLE, "%s has left out an edit", watch->url);
    watch->edit = message;
    return true;
}

/* Takes in one message, if one comes in time. Closes the channel on failure. */
static bool listen_until(rowlock_watch *watch, uint64_t until_ms, struct error *error)
{
    rowlock_value *message;
    bool is_well = (channel_receive(&watch->channel, until_ms, &message) ||
                    FAIL(error, ERR_UNREACHABLE, "%s: the connection broke", watch->url)) &&
                   (!message || read_message(watch, message, error));
    if (message != watch->edit)
        rowlock_free(message);
    if (!is_well)
        channel_close(&watch->channel);
    return is_well;
}

static bool subscribe_at(rowlock *client, const char *url, struct call *call, struct error *error)
{
    rowlock_watch *watch = CONTAINER_OF(call, rowlock_watch, call);
    snprintf(watch->url, sizeof watch->url, "%s", url);
    watch->is_subscribed = false;
    if (!channel_open(&watch->channel, client, url, call, error)) {
        channel_close(&watch->channel);
        return false;
    }
    send_subscription(watch);
    /* The edits that it has missed come before the answer. */
    while (!watch->is_subscribed && !watch->edit)
        if (!listen_until(watch, UINT64_MAX, error))
            return false;
    return true;
}

static rowlock_status subscribe(rowlock_watch *watch)
{
    struct arena arena;
    struct error error;
    arena_init(&arena);
    watch->call = (struct call){"GET", "/ws", &arena, .silence_ms = API_SILENCE_MS};
    rowlock_status status =
        api_persist(watch->client, subscribe_at, &watch->call, watch->client->timeout_ms, &error)
            ? ROWLOCK_OK
            : client_fail(&error, &watch->call.answer, NULL);
    arena_free(&arena);
    watch->call = (struct call){0};
    return status;
}

static rowlock_status find_latest(rowlock *client, const char *collection, const char *id,
                                  uint64_t *version)
{
    struct ask ask;
    rowlock_value *history;
    /* Unlike the metadata, the history has the version of a deleted document too. */
    ask_begin(&ask, client, "GET", DOCUMENT_PATH "/ops", collection, id);
    ask_query(&ask, "limit", "0");
    rowlock_status status = ask_send(&ask, NULL, &history);
    *version = rowlock_number(history, "v");
    rowlock_free(history);
    return status && ask.error.code == ERR_DOC_DOES_NOT_EXIST ? ROWLOCK_OK : status;
}

static bool take_name(struct buffer *out, const char *name)
{
    return name && !name[text_from_utf8(out, bytes_of(name))];
}

/* A watch stays where it starts, so those of many programs must not all start at one node. */
static void shuffle(rowlock *client)
{
    unsigned dice;
    random_fill(&dice, sizeof dice);
    pthread_mutex_lock(&client->mutex);
    endpoints_skip(&client->endpoints, dice, client_now_ms());
    pthread_mutex_unlock(&client->mutex);
}

rowlock_status rowlock_watch_open(rowlock *client, const char *collection, const char *id,
                                  uint64_t from_version, rowlock_watch **watch)
{
    if (watch)
        *watch = NULL;
    if (!client || !watch)
        return client_refuse("a client and a place for the watch are needed");
    rowlock_watch *self = NEW(rowlock_watch);
    self->client = client;
    self->next_version = from_version;
    rowlock_status status = ROWLOCK_OK;
    if (!take_name(&self->collection, collection) || !take_name(&self->id, id))
        status = client_refuse("the collection and the id must be UTF-8");
    else if (from_version == ROWLOCK_LATEST)
        status = find_latest(client, collection, id, &self->next_version);
    if (!status) {
        shuffle(client);
        status = subscribe(self);
    }
    if (status)
        rowlock_watch_close(self);
    else
        *watch = self;
    return status;
}

static void leave_node(rowlock_watch *watch)
{
    pthread_mutex_lock(&watch->client->mutex);
    endpoints_note_failure(&watch->client->endpoints, watch->url, 0, 0, client_now_ms());
    pthread_mutex_unlock(&watch->client->mutex);
    client_sleep(RECONNECT_PAUSE_MS);
}

rowlock_status rowlock_watch_next(rowlock_watch *watch, uint64_t wait_ms, rowlock_value **edit)
{
    if (edit)
        *edit = NULL;
    if (!watch || !edit)
        return client_refuse("a watch and a place for the edit are needed");
    uint64_t until_ms = client_now_ms() + MIN(wait_ms, MAX_SAFE_INTEGER);
    struct error error;
    do {
        rowlock_status status = watch->channel.curl ? ROWLOCK_OK : subscribe(watch);
        if (status)
            return status;
        /* If it was a refusal, subscribing again says so. */
        if (!watch->edit && !listen_until(watch, until_ms, &error))
            leave_node(watch);
    } while (!watch->edit && client_now_ms() < until_ms);
    watch->next_version += watch->edit != NULL;
    *edit = watch->edit;
    watch->edit = NULL;
    return ROWLOCK_OK;
}

uint64_t rowlock_watch_version(const rowlock_watch *watch)
{
    return watch ? watch->next_version : 0;
}

void rowlock_watch_close(rowlock_watch *watch)
{
    if (!watch)
        return;
    channel_close(&watch->channel);
    rowlock_free(watch->edit);
    bytes_free(watch->client_id);
    buffer_free(&watch->collection);
    buffer_free(&watch->id);
    free(watch);
}

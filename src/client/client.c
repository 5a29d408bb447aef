#include "client/client.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <time.h>

#include "base/text.h"
#include "base/version.h"

#define DEFAULT_TIMEOUT_MS 30000
#define CONNECT_TIMEOUT_MS 2000L
#define IDLE_HANDLES_MAX 64

static _Thread_local rowlock_error last_error;

const rowlock_error *rowlock_last_error(void)
{
    return &last_error;
}

const char *rowlock_version(void)
{
    return ROWLOCK_VERSION;
}

static void copy_member(char *place, size_t room, const value *object, const char *name)
{
    struct buffer utf8 = {0};
    struct utf8_writer writer = {0};
    utf8_write(&writer, &utf8, value_bytes(value_get(object, name)));
    if (utf8.size)
        snprintf(place, room, "%s", buffer_string(&utf8));
    buffer_free(&utf8);
}

static int index_in(const value *problem, const char *name)
{
    const value *index = value_get(problem, name);
    return value_is_count(index) && index->via.u64 <= INT_MAX ? (int)index->via.u64 : -1;
}

rowlock_status client_fail(const struct error *error, const value *problem, const char *key)
{
    bool is_unreachable = error->code == ERR_UNREACHABLE || error->code == ERR_NO_QUORUM;
    rowlock_error failure = {.status = error->code == ERR_OUTCOME_UNKNOWN ? ROWLOCK_UNKNOWN
                                       : is_unreachable                   ? ROWLOCK_UNREACHABLE
                                                                          : ROWLOCK_REFUSED};
    snprintf(failure.code, sizeof failure.code, "%s", error_name(error->code));
    snprintf(failure.message, sizeof failure.message, "%s", error->message);
    snprintf(failure.idempotency_key, sizeof failure.idempotency_key, "%s", key ? key : "");
    if (failure.status == ROWLOCK_REFUSED) {
        /* A newer cluster has codes that we have no name for. */
        copy_member(failure.code, sizeof failure.code, problem, "code");
        copy_member(failure.holder, sizeof failure.holder, problem, "holder");
    }
    failure.condition = index_in(problem, "condition");
    failure.step = index_in(problem, "step");
    last_error = failure;
    return failure.status;
}

rowlock_status client_fail_with(enum error_code code, const char *message)
{
    struct error error;
    error_set(&error, code, "%s", message);
    return client_fail(&error, NULL, NULL);
}

rowlock_status client_refuse(const char *message)
{
    return client_fail_with(ERR_MESSAGE_BADLY_FORMED, message);
}

bool client_failed_with(enum error_code code)
{
    return strcmp(last_error.code, error_name(code)) == 0;
}

uint64_t rowlock_now_ms(void)
{
    return client_now_ms();
}

uint64_t client_now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

void client_sleep(uint64_t duration_ms)
{
    struct timespec left = {(time_t)(duration_ms / 1000), (long)(duration_ms % 1000) * 1000000};
    while (nanosleep(&left, &left) && errno == EINTR)
        continue;
}

rowlock_status rowlock_set_token(rowlock *client, const char *token)
{
    if (!client || !token)
        return client_refuse("a client and a token are needed");
    struct bytes trimmed = bytes_trim(bytes_of(token));
    for (size_t i = 0; i < trimmed.size; i++)
        if ((uint8_t)trimmed.data[i] <= ' ' || (uint8_t)trimmed.data[i] > '~')
            return client_refuse("the token holds a character that no token has");
    pthread_mutex_lock(&client->mutex);
    bytes_free(client->token);
    client->token = bytes_clone(trimmed);
    pthread_mutex_unlock(&client->mutex);
    return ROWLOCK_OK;
}

void client_add_authorization(rowlock *client, struct buffer *out)
{
    pthread_mutex_lock(&client->mutex);
    buffer_printf(out, "Authorization: Bearer %s", client->token.data);
    pthread_mutex_unlock(&client->mutex);
}

static rowlock_status add_urls(rowlock *client, const char *urls)
{
    for (struct bytes rest = bytes_of(urls ? urls : ""); rest.size;) {
        struct bytes url = bytes_trim(bytes_split(&rest, ','));
        while (url.size && url.data[url.size - 1] == '/')
            url.size--;
        if (url.size >= URL_MAX_BYTES)
            return client_refuse("a URL is too long");
        if (url.size) {
            VECTOR_PUSH(client->urls, bytes_clone(url));
            endpoints_give(&client->endpoints, VECTOR_LAST(client->urls).data);
        }
    }
    return client->urls.count ? ROWLOCK_OK : client_refuse("no URL was given");
}

static void start_curl(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

rowlock_status rowlock_open(const rowlock_options *options, rowlock **client)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (client)
        *client = NULL;
    if (!options || !client)
        return client_refuse("options and a place for the client are needed");
    pthread_once(&once, start_curl);
    rowlock *self = NEW(rowlock);
    pthread_mutex_init(&self->mutex, NULL);
    self->timeout_ms =
        options->timeout_ms ? MIN(options->timeout_ms, MAX_SAFE_INTEGER) : DEFAULT_TIMEOUT_MS;
    self->only_given_urls = options->only_given_urls;
    self->stale_reads = options->stale_reads;
    if (options->authority_file)
        self->authority_file = bytes_clone(bytes_of(options->authority_file));
    if (rowlock_set_token(self, options->token) || add_urls(self, options->urls)) {
        rowlock_close(self);
        return ROWLOCK_REFUSED;
    }
    *client = self;
    return ROWLOCK_OK;
}

void rowlock_close(rowlock *client)
{
    if (!client)
        return;
    VECTOR_EACH (url, client->urls)
        bytes_free(*url);
    VECTOR_EACH (curl, client->idle_handles)
        curl_easy_cleanup(*curl);
    VECTOR_FREE(client->urls);
    VECTOR_FREE(client->idle_handles);
    VECTOR_FREE(client->endpoints.known);
    bytes_free(client->token);
    bytes_free(client->authority_file);
    pthread_mutex_destroy(&client->mutex);
    free(client);
}

CURL *client_take_handle(rowlock *client)
{
    pthread_mutex_lock(&client->mutex);
    CURL *curl = client->idle_handles.count
                     ? client->idle_handles.items[--client->idle_handles.count]
                     : NULL;
    pthread_mutex_unlock(&client->mutex);
    curl = curl ? curl : must_have(curl_easy_init());
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_PROXY, ""); /* the token goes to the cluster and nowhere else */
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L); /* ".." can be a document's id */
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXCONNECTS, (long)ENDPOINTS_MAX);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, CONNECT_TIMEOUT_MS);
    if (client->authority_file.data) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, client->authority_file.data);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    return curl;
}

void client_return_handle(rowlock *client, CURL *curl)
{
    curl_easy_reset(curl);
    pthread_mutex_lock(&client->mutex);
    bool has_room = client->idle_handles.count < IDLE_HANDLES_MAX;
    if (has_room)
        VECTOR_PUSH(client->idle_handles, curl);
    pthread_mutex_unlock(&client->mutex);
    if (!has_room)
        curl_easy_cleanup(curl);
}

#include "client/api.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "client/values.h"

#define ANSWER_MAX_BYTES (16 * MIB)
#define RETRY_AFTER_MAX_SECONDS 86400

struct transfer {
    CURL *curl;
    struct call *call;
    const char *url;
    struct buffer response;
    size_t uploaded_bytes;
    curl_off_t moved_bytes;
    uint64_t moved_ms;
    const char *problem; /* why we ended it */
};

static bool is_get(const struct call *call)
{
    return strcmp(call->method, "GET") == 0;
}

static bool is_read(const struct call *call)
{
    return is_get(call) || call->changes_nothing;
}

static size_t collect(char *data, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    struct call *call = transfer->call;
    struct bytes piece = {data, size * count};
    curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &call->status);
    if (call->on_piece && call->status == 200) {
        call->was_abandoned = !call->on_piece(call, piece);
        call->streamed_bytes += piece.size;
        transfer->moved_ms = client_now_ms(); /* a slow reader is not the node's silence */
        return call->was_abandoned ? 0 : piece.size;
    }
    buffer_add(&transfer->response, piece);
    if (transfer->response.size >
        (call->holds_document ? API_DOCUMENT_MAX_BYTES : ANSWER_MAX_BYTES))
        transfer->problem = "the answer is too large";
    return transfer->problem ? 0 : piece.size;
}

static size_t read_file(char *place, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    struct call *call = transfer->call;
    size_t wanted = MIN(size * count, call->body.size - transfer->uploaded_bytes);
    ssize_t got = 0;
    while (wanted &&
           (got = pread(call->file, place, wanted, (off_t)transfer->uploaded_bytes)) < 0 &&
           errno == EINTR)
        continue;
    if (wanted && got <= 0) {
        transfer->problem = got ? "the file cannot be read" : "the file has shrunk";
        call->was_abandoned = true;
        return CURL_READFUNC_ABORT;
    }
    transfer->uploaded_bytes += (size_t)got;
    return (size_t)got;
}

/* curl starts again by itself when a kept connection turns out to be dead. */
static int rewind_file(void *context, curl_off_t offset, int origin)
{
    (void)origin;
    ((struct transfer *)context)->uploaded_bytes = (size_t)offset;
    return CURL_SEEKFUNC_OK;
}

static int note_sending(void *context, char *address, char *own_address, int port, int own_port)
{
    struct transfer *transfer = context;
    (void)own_address, (void)own_port;
    /* If this is curl's second try, the node may have taken the first before it hung up. */
    transfer->call->may_have_committed |= transfer->call->was_sent && !is_read(transfer->call);
    transfer->call->was_sent = true;
    snprintf(transfer->call->reached, sizeof transfer->call->reached,
             strchr(address, ':') ? "%s://[%s]:%d" : "%s://%s:%d",
             url_is_https(transfer->url) ? "https" : "http", address, port);
    return CURL_PREREQFUNC_OK;
}

/* Comes at least once a second. */
static int check_progress(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                          curl_off_t sent)
{
    struct transfer *transfer = context;
    struct call *call = transfer->call;
    (void)to_get, (void)to_send;
    if (got + sent != transfer->moved_bytes) {
        transfer->moved_bytes = got + sent;
        transfer->moved_ms = client_now_ms();
    }
    if (call->is_cancelled && *call->is_cancelled) {
        transfer->problem = "the call was cancelled";
        call->was_abandoned = true;
    } else if (client_now_ms() - transfer->moved_ms >
               (call->silence_ms ? call->silence_ms : API_SILENCE_MS)) {
        transfer->problem = "it does not answer";
        call->was_abandoned = call->may_be_queued && call->was_sent;
    }
    return transfer->problem != NULL;
}

/* For a request that went out, and got no answer of Rowlock's. */
static enum error_code code_without_answer(const struct call *call)
{
    return is_read(call) ? ERR_UNREACHABLE : ERR_OUTCOME_UNKNOWN;
}

bool api_read_answer(struct call *call, const char *url, struct bytes response, struct error *error)
{
    if (!values_parse(call->arena, response, &call->answer, error))
        call->answer = (value){.type = MSGPACK_OBJECT_NIL};
    if (call->on_piece ? call->status == 200
                       : call->status / 100 == 2 && call->answer.type == MSGPACK_OBJECT_MAP)
        return true;
    struct bytes code = value_bytes(value_get(&call->answer, "code"));
    if (bytes_start_with(code, BYTES("ERR_"))) {
        bool is_unknown =
            bytes_equal(value_bytes(value_get(&call->answer, "outcome")), BYTES("unknown"));
        struct bytes detail = values_utf8(call->arena, value_get(&call->answer, "detail"));
        return FAIL(error, is_unknown ? code_without_answer(call) : error_from_name(code), "%s",
                    detail.data);
    }
    call->answer = (value){.type = MSGPACK_OBJECT_NIL};
    /* Unless it turned the request down, a proxy does not say what the node behind it did. */
    return FAIL(error,
                call->status >= 300 && call->status < 500 ? ERR_UNREACHABLE
                                                          : code_without_answer(call),
                "%s answered with HTTP status %ld, and not as Rowlock does", url, call->status);
}

static void set_callbacks(CURL *curl, struct transfer *transfer)
{
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, read_file);
    curl_easy_setopt(curl, CURLOPT_READDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_SEEKFUNCTION, rewind_file);
    curl_easy_setopt(curl, CURLOPT_SEEKDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_PREREQFUNCTION, note_sending);
    curl_easy_setopt(curl, CURLOPT_PREREQDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, check_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, transfer);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
}

static bool perform(CURL *curl, const char *url, struct call *call, struct error *error)
{
    struct transfer transfer = {
        .curl = curl, .call = call, .url = url, .moved_ms = client_now_ms()};
    char problem[CURL_ERROR_SIZE] = "";
    curl_off_t retry_after = 0;
    set_callbacks(curl, &transfer);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, problem);
    CURLcode outcome = curl_easy_perform(curl);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, NULL);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &call->status);
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_after);
    call->retry_after_ms = 1000 * (uint64_t)MIN(MAX(retry_after, 0), RETRY_AFTER_MAX_SECONDS);
    if (outcome == CURLE_OK)
        return api_read_answer(call, url, buffer_move(&transfer.response, call->arena), error);
    buffer_free(&transfer.response);
    call->status = 0;
    return FAIL(error, call->was_sent ? code_without_answer(call) : ERR_UNREACHABLE, "%s: %s", url,
                transfer.problem ? transfer.problem
                : problem[0]     ? problem
                                 : curl_easy_strerror(outcome));
}

static struct curl_slist *list_headers(rowlock *client, const struct call *call)
{
    struct buffer text = {0};
    struct curl_slist *headers = NULL;
    client_add_authorization(client, &text);
    buffer_printf(&text, "\nContent-Type: %s\n",
                  call->is_text ? "text/plain; charset=utf-8" : "application/json");
    buffer_add(&text, call->headers);
    buffer_string(&text);
    for (char *rest, *line = strtok_r(text.data, "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest))
        headers = must_have(curl_slist_append(headers, line));
    buffer_free(&text);
    return headers;
}

bool api_call_node(rowlock *client, const char *url, struct call *call, struct error *error)
{
    CURL *curl = client_take_handle(client);
    struct curl_slist *headers = list_headers(client, call);
    struct buffer target = {0};
    buffer_printf(&target, "%s%s", url, call->path);
    curl_easy_setopt(curl, CURLOPT_URL, buffer_string(&target));
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, call->method);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)call->limit_ms);
    if (call->on_piece)
        curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)(256 * KIB));
    if (!is_get(call)) {
        curl_easy_setopt(curl, CURLOPT_POST, 1L);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)call->body.size);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, call->body.data);
        /* On a kept connection that dies, curl would send it a second time. */
        curl_easy_setopt(curl, CURLOPT_FRESH_CONNECT, (long)!call->is_repeatable);
    }
    call->answer = (value){.type = MSGPACK_OBJECT_NIL};
    call->was_sent = call->was_abandoned = false;
    call->streamed_bytes = 0;
    call->started_ms = client_now_ms();
    bool succeeded = perform(curl, url, call, error);
    client_return_handle(client, curl);
    curl_slist_free_all(headers);
    buffer_free(&target);
    return succeeded;
}

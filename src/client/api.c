#include "client/api.h"

#include <ctype.h>
#include <curl/curl.h>

#define CONNECT_TIMEOUT_MS 2000L
#define SILENCE_TIMEOUT_SECONDS 8L
#define STREAM_SILENCE_SECONDS 60L
#define ANSWER_MAX_DEPTH 128
#define ANSWER_MAX_BYTES (16 * MIB)

bool api_init(struct api_client *client, const char *urls, const char *token, struct error *error)
{
    *client = (struct api_client){.token = bytes_clone(bytes_trim(bytes_of(token)))};
    for (struct bytes rest = bytes_of(urls); rest.size;) {
        struct bytes url = bytes_trim(bytes_split(&rest, ','));
        while (url.size && url.data[url.size - 1] == '/')
            url.size--;
        if (url.size)
            VECTOR_PUSH(client->urls, bytes_clone(url));
    }
    for (size_t i = 0; i < client->token.size; i++)
        if (!isgraph((uint8_t)client->token.data[i]))
            return FAIL(error, ERR_UNAUTHORIZED, "the token holds a character that no token has");
    return client->urls.count || FAIL(error, ERR_UNREACHABLE, "no URL was given");
}

void api_free(struct api_client *client)
{
    VECTOR_EACH (url, client->urls)
        bytes_free(*url);
    VECTOR_FREE(client->urls);
    bytes_free(client->token);
}

struct transfer {
    CURL *curl;
    struct call *call;
    struct buffer response;
};

static size_t collect(char *data, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    struct bytes piece = {data, size * count};
    long status = 0;
    curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &status);
    if (transfer->call->on_piece && status == 200)
        return transfer->call->on_piece(transfer->call, piece) ? piece.size : 0;
    buffer_add(&transfer->response, piece);
    return transfer->response.size <= ANSWER_MAX_BYTES ? piece.size : 0;
}

/* For a request that went out, and got no answer of Rowlock's. */
static enum error_code code_without_answer(const struct call *call)
{
    return strcmp(call->method, "GET") == 0 ? ERR_UNREACHABLE : ERR_OUTCOME_UNKNOWN;
}

static bool read_answer(struct call *call, const char *url, long status, struct bytes response,
                        struct error *error)
{
    if (!json_parse(call->arena, response, ANSWER_MAX_DEPTH, &call->answer, error))
        call->answer = (value){.type = MSGPACK_OBJECT_NIL};
    if (status / 100 == 2 && (call->on_piece || call->answer.type == MSGPACK_OBJECT_MAP))
        return true;
    struct bytes code = value_bytes(value_get(&call->answer, "code"));
    if (code.size)
        return FAIL(error, error_from_name(code), "%.*s",
                    BYTES_ARGS(value_bytes(value_get(&call->answer, "detail"))));
    /* Unless it turned the request down, a proxy does not say what the node behind it did. */
    return FAIL(error, status >= 300 && status < 500 ? ERR_UNREACHABLE : code_without_answer(call),
                "%s answered with HTTP status %ld, and not as Rowlock does", url, status);
}

static bool perform(CURL *curl, const char *url, struct call *call, struct error *error)
{
    struct transfer transfer = {.curl = curl, .call = call};
    char problem[CURL_ERROR_SIZE] = "";
    long status = 0, sent_bytes = 0;
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, problem);
    CURLcode outcome = curl_easy_perform(curl);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, NULL);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(curl, CURLINFO_REQUEST_SIZE, &sent_bytes);
    struct bytes body = buffer_move(&transfer.response, call->arena);
    if (outcome == CURLE_OK)
        return read_answer(call, url, status, body, error);
    return FAIL(error, sent_bytes ? code_without_answer(call) : ERR_UNREACHABLE, "%s: %s", url,
                problem[0] ? problem : curl_easy_strerror(outcome));
}

bool api_call_node(const struct api_client *client, const char *url, struct call *call,
                   struct error *error)
{
    CURL *curl = must_have(curl_easy_init());
    struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/json");
    struct buffer target = {0};
    buffer_printf(&target, "%s%s", url, call->path);
    curl_easy_setopt(curl, CURLOPT_URL, buffer_string(&target));
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_PROXY, ""); /* the token goes to the cluster and nowhere else */
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, call->method);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, CONNECT_TIMEOUT_MS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME,
                     call->on_piece ? STREAM_SILENCE_SECONDS : SILENCE_TIMEOUT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)(256 * KIB));
    if (client->authority_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, client->authority_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    if (client->token.size) {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, client->token.data);
    }
    if (call->body.size) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, (long)call->body.size);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, call->body.data);
    }
    bool succeeded = perform(curl, url, call, error);
    curl_easy_cleanup(curl);
    curl_slist_free_all(headers);
    buffer_free(&target);
    return succeeded;
}

bool api_call(const struct api_client *client, struct call *call, struct error *error)
{
    VECTOR_EACH (url, client->urls) {
        if (api_call_node(client, url->data, call, error))
            return true;
        if (error->code != ERR_UNREACHABLE && error->code != ERR_NO_QUORUM)
            break;
    }
    return false;
}

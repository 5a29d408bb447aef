#include "client/channel.h"

#include <poll.h>

#include "base/crypto.h"

#define KEY_BYTES 16
#define RESPONSE_MAX_BYTES (64 * KIB)
#define PING_AFTER_MS 3000
#define PONG_WITHIN_MS 5000
#define POLL_MS 500
#define HEAD_END "\r\n\r\n"
#define HTTP_SWITCHING 101

static void await_socket(struct channel *channel, short events, uint64_t until_ms)
{
    curl_socket_t descriptor = CURL_SOCKET_BAD;
    uint64_t now_ms = client_now_ms();
    curl_easy_getinfo(channel->curl, CURLINFO_ACTIVESOCKET, &descriptor);
    poll(&(struct pollfd){descriptor, events, 0}, 1,
         (int)MIN(until_ms - MIN(until_ms, now_ms), POLL_MS));
}

static void write_handshake(rowlock *client, const char *url, struct buffer *out)
{
    char key[KEY_BYTES];
    const char *scheme_end = strstr(url, "://"), *host = scheme_end ? scheme_end + 3 : url;
    int host_bytes = (int)strcspn(host, "/");
    random_fill(key, sizeof key);
    buffer_printf(
        out,
        "GET %s/ws HTTP/1.1\r\nHost: %.*s\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
        "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: ",
        host + host_bytes, host_bytes, host);
    base64_add(out, (struct bytes){key, sizeof key});
    buffer_add(out, BYTES("\r\n"));
    client_add_authorization(client, out);
    buffer_add(out, BYTES(HEAD_END));
}

static bool send_all(struct channel *channel, struct bytes rest, uint64_t until_ms)
{
    while (rest.size && client_now_ms() < until_ms) {
        size_t sent = 0;
        CURLcode outcome = curl_easy_send(channel->curl, rest.data, rest.size, &sent);
        if (outcome == CURLE_AGAIN)
            await_socket(channel, POLLOUT, until_ms);
        else if (outcome)
            return false;
        rest = bytes_from(rest, sent);
    }
    return !rest.size;
}

/* Adds at least a byte to `channel->early`. */
static bool read_more(struct channel *channel, uint64_t until_ms)
{
    while (channel->early.size < RESPONSE_MAX_BYTES && client_now_ms() < until_ms) {
        size_t got = 0;
        CURLcode outcome =
            curl_easy_recv(channel->curl, buffer_reserve(&channel->early, KIB), KIB, &got);
        channel->early.size += got;
        if (outcome != CURLE_AGAIN)
            return got > 0;
        await_socket(channel, POLLIN, until_ms);
    }
    return false;
}

/* The number that follows `label` in the head, or 0. */
static uint64_t number_after(const char *head, const char *label)
{
    const char *found = strcasestr(head, label);
    uint64_t number = found ? strtoull(found + strlen(label), NULL, 10) : 0;
    return MIN(number, UINT32_MAX);
}

static bool read_response(struct channel *channel, const char *url, struct call *call,
                          uint64_t until_ms, struct error *error)
{
    char *end;
    while (!(end = strstr(buffer_string(&channel->early), HEAD_END)))
        if (!read_more(channel, until_ms))
            return FAIL(error, ERR_UNREACHABLE, "%s: it does not answer", url);
    *end = '\0';
    const char *head = channel->early.data;
    size_t body_bytes = number_after(head, "\nContent-Length:");
    call->status = (long)number_after(head, " ");
    call->retry_after_ms = 1000 * number_after(head, "\nRetry-After:");
    buffer_drop_front(&channel->early, (size_t)(end - head) + strlen(HEAD_END));
    if (call->status == HTTP_SWITCHING)
        return true;
    while (channel->early.size < body_bytes && read_more(channel, until_ms))
        continue;
    if (api_read_answer(call, url, buffer_move(&channel->early, call->arena), error))
        error_set(error, ERR_UNREACHABLE, "%s does not pass WebSockets on", url);
    return false;
}

static ssize_t fail_frames(struct channel *channel, CURLcode outcome)
{
    wslay_event_set_error(channel->frames, outcome == CURLE_AGAIN ? WSLAY_ERR_WOULDBLOCK
                                                                  : WSLAY_ERR_CALLBACK_FAILURE);
    return -1;
}

static ssize_t give_input(wslay_event_context_ptr frames, uint8_t *out, size_t room, int flags,
                          void *context)
{
    struct channel *channel = context;
    size_t got = MIN(room, channel->early.size);
    (void)frames, (void)flags;
    if (channel->messages.count) /* a slow program leaves the backlog with the node */
        return fail_frames(channel, CURLE_AGAIN);
    if (got) {
        memcpy(out, channel->early.data, got);
        buffer_drop_front(&channel->early, got);
        return (ssize_t)got;
    }
    CURLcode outcome = curl_easy_recv(channel->curl, out, room, &got);
    if (outcome || !got)
        return fail_frames(channel, outcome);
    channel->heard_ms = client_now_ms();
    channel->pinged_ms = 0;
    return (ssize_t)got;
}

static ssize_t take_output(wslay_event_context_ptr frames, const uint8_t *data, size_t size,
                           int flags, void *context)
{
    struct channel *channel = context;
    (void)frames, (void)flags;
    return send_all(channel, (struct bytes){(const char *)data, size},
                    client_now_ms() + PONG_WITHIN_MS)
               ? (ssize_t)size
               : fail_frames(channel, CURLE_SEND_ERROR);
}

static int make_mask(wslay_event_context_ptr frames, uint8_t *out, size_t size, void *context)
{
    (void)frames, (void)context;
    random_fill(out, size);
    return 0;
}

static void keep_message(wslay_event_context_ptr frames,
                         const struct wslay_event_on_msg_recv_arg *message, void *context)
{
    struct channel *channel = context;
    (void)frames;
    if (message->opcode == WSLAY_TEXT_FRAME)
        VECTOR_PUSH(channel->messages,
                    bytes_clone((struct bytes){(const char *)message->msg, message->msg_length}));
}

bool channel_open(struct channel *channel, rowlock *client, const char *url, struct call *call,
                  struct error *error)
{
    static const struct wslay_event_callbacks callbacks = {.recv_callback = give_input,
                                                           .send_callback = take_output,
                                                           .genmask_callback = make_mask,
                                                           .on_msg_recv_callback = keep_message};
    *call = (struct call){call->method, call->path, call->arena, .silence_ms = call->silence_ms};
    channel->curl = client_take_handle(client);
    curl_easy_setopt(channel->curl, CURLOPT_URL, url);
    curl_easy_setopt(channel->curl, CURLOPT_CONNECT_ONLY, 1L);
    curl_easy_setopt(channel->curl, CURLOPT_FRESH_CONNECT, 1L);
    CURLcode outcome = curl_easy_perform(channel->curl);
    if (outcome)
        return FAIL(error, ERR_UNREACHABLE, "%s: %s", url, curl_easy_strerror(outcome));

    struct buffer handshake = {0};
    uint64_t until_ms = client_now_ms() + call->silence_ms;
    write_handshake(client, url, &handshake);
    call->was_sent = send_all(channel, buffer_bytes(&handshake), until_ms);
    buffer_free(&handshake);
    if (!read_response(channel, url, call, until_ms, error))
        return false;
    if (wslay_event_context_client_init(&channel->frames, &callbacks, channel))
        fatal("out of memory");
    wslay_event_config_set_max_recv_msg_length(channel->frames, API_DOCUMENT_MAX_BYTES);
    channel->heard_ms = client_now_ms();
    call->status = 0; /* as for any connection that breaks from here on */
    return true;
}

void channel_send(struct channel *channel, struct bytes message)
{
    wslay_event_queue_msg(
        channel->frames,
        &(struct wslay_event_msg){WSLAY_TEXT_FRAME, (const uint8_t *)message.data, message.size});
}

static bool take_message(struct channel *channel, rowlock_value **message)
{
    struct answer *answer = answer_new();
    struct bytes text = arena_clone(&answer->arena, channel->messages.items[0]);
    value parsed;
    bytes_free(channel->messages.items[0]);
    VECTOR_REMOVE(channel->messages, 0, 1);
    if (values_parse(&answer->arena, text, &parsed, &(struct error){0}))
        *message = answer_fill(answer, &parsed);
    else
        rowlock_free(&answer->root);
    return *message != NULL;
}

/* A node that has frozen, or lost its power, closes nothing. */
static bool check_pulse(struct channel *channel)
{
    uint64_t now_ms = client_now_ms();
    if (!channel->pinged_ms && now_ms - channel->heard_ms >= PING_AFTER_MS) {
        wslay_event_queue_msg(channel->frames, &(struct wslay_event_msg){.opcode = WSLAY_PING});
        channel->pinged_ms = now_ms;
    }
    return !channel->pinged_ms || now_ms - channel->pinged_ms < PONG_WITHIN_MS;
}

bool channel_receive(struct channel *channel, uint64_t until_ms, rowlock_value **message)
{
    *message = NULL;
    for (;;) {
        bool is_open = channel->messages.count || (!wslay_event_recv(channel->frames) &&
                                                   wslay_event_want_read(channel->frames));
        if (channel->messages.count)
            return take_message(channel, message);
        if (!is_open || !check_pulse(channel) || wslay_event_send(channel->frames))
            return false;
        if (client_now_ms() >= until_ms)
            return true;
        await_socket(channel, POLLIN, until_ms);
    }
}

void channel_close(struct channel *channel)
{
    VECTOR_EACH (message, channel->messages)
        bytes_free(*message);
    VECTOR_FREE(channel->messages);
    buffer_free(&channel->early);
    wslay_event_context_free(channel->frames);
    curl_easy_cleanup(channel->curl);
    *channel = (struct channel){0};
}

#include "front/outgoing/transfers.h"

#include <stdio.h>
#include <unistd.h>

#include "base/version.h"
#include "front/crowding.h"

#define REPLY_MAX_BYTES (64 * KIB)
#define KEPT_CONNECTIONS 512L
#define SHARE_OF_TURN_NS (4 * NS_PER_MS)

struct watch {
    uv_poll_t poll;
    struct transfers *transfers;
    curl_socket_t socket;
    struct watch *prev, *next;
};

struct transfers {
    struct front *front;
    CURLM *multi;
    uv_timer_t timer;
    uv_idle_t starter;
    struct transfer *unstarted;
    struct watch *watches;
    uint64_t served_ns; /* in this turn */
    bool has_authority_directory;
};

static void on_ready(uv_poll_t *poll, int status, int events)
{
    struct watch *watch = CONTAINER_OF(poll, struct watch, poll);
    struct transfers *transfers = watch->transfers;
    int running;
    /* It will be ready again in the next turn, unless it has failed. */
    if (transfers->served_ns > SHARE_OF_TURN_NS && !status)
        return;
    uint64_t began_ns = uv_hrtime();
    /* libuv calls any trouble EBADF. libcurl finds out more by using the socket. */
    if (status)
        events = UV_READABLE | UV_WRITABLE;
    curl_multi_socket_action(transfers->multi, watch->socket,
                             (events & UV_READABLE ? CURL_CSELECT_IN : 0) |
                                 (events & UV_WRITABLE ? CURL_CSELECT_OUT : 0),
                             &running);
    transfers->served_ns += uv_hrtime() - began_ns;
}

void transfers_begin_turn(struct transfers *transfers)
{
    transfers->served_ns = 0;
}

static void free_watch(uv_handle_t *poll)
{
    free(CONTAINER_OF(poll, struct watch, poll));
}

static void end_watch(struct transfers *transfers, struct watch *watch)
{
    DL_DELETE(transfers->watches, watch);
    uv_close((uv_handle_t *)&watch->poll, free_watch);
}

static struct watch *begin_watch(struct transfers *transfers, curl_socket_t socket)
{
    struct watch *watch = NEW(struct watch);
    int problem = uv_poll_init_socket(transfers->timer.loop, &watch->poll, socket);
    if (problem) {
        /* Its call will run into its time limit. */
        log_line(LOG_WARNING, "cannot watch an outgoing connection: %s", uv_strerror(problem));
        free(watch);
        return NULL;
    }
    watch->transfers = transfers;
    watch->socket = socket;
    DL_APPEND(transfers->watches, watch);
    curl_multi_assign(transfers->multi, socket, watch);
    return watch;
}

static int on_interest(CURL *handle, curl_socket_t socket, int wanted, void *transfers,
                       void *assigned)
{
    struct watch *watch = assigned;
    (void)handle;
    if (wanted == CURL_POLL_REMOVE) {
        if (watch)
            end_watch(transfers, watch);
        return 0;
    }
    if (!watch)
        watch = begin_watch(transfers, socket);
    if (watch)
        uv_poll_start(&watch->poll,
                      (wanted & CURL_POLL_IN ? UV_READABLE : 0) |
                          (wanted & CURL_POLL_OUT ? UV_WRITABLE : 0),
                      on_ready);
    return 0;
}

static void on_timeout(uv_timer_t *timer)
{
    int running;
    curl_multi_socket_action(CONTAINER_OF(timer, struct transfers, timer)->multi,
                             CURL_SOCKET_TIMEOUT, 0, &running);
}

static void leave_queue(struct transfers *transfers, struct transfer *transfer)
{
    DL_DELETE(transfers->unstarted, transfer);
    transfer->prev = NULL;
}

static void start_some(uv_idle_t *starter)
{
    struct transfers *transfers = CONTAINER_OF(starter, struct transfers, starter);
    for (uint64_t until_ns = uv_hrtime() + SHARE_OF_TURN_NS; transfers->unstarted;) {
        struct transfer *transfer = transfers->unstarted;
        leave_queue(transfers, transfer);
        if (curl_multi_add_handle(transfers->multi, transfer->handle))
            fatal("libcurl cannot take another call");
        on_timeout(&transfers->timer);
        if (uv_hrtime() >= until_ns)
            return;
    }
    uv_idle_stop(starter);
}

static int on_next_timeout(CURLM *multi, long timeout_ms, void *context)
{
    struct transfers *transfers = context;
    (void)multi;
    if (timeout_ms < 0)
        uv_timer_stop(&transfers->timer);
    else
        uv_timer_start(&transfers->timer, on_timeout, (uint64_t)timeout_ms, 0);
    return 0;
}

/* They count as clients, so that together they leave the descriptors that the log needs. */
static curl_socket_t open_socket(void *context, curlsocktype purpose, struct curl_sockaddr *address)
{
    struct front *front = context;
    (void)purpose;
    if (front->client_count >= front->options.limits.connections && !crowding_make_room(front))
        return CURL_SOCKET_BAD;
    int opened = socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
    front->client_count += opened >= 0;
    return opened;
}

static int close_socket(void *front, curl_socket_t socket)
{
    ((struct front *)front)->client_count--;
    return close(socket);
}

static bool has_authority_directory(void)
{
    CURL *handle = must_have(curl_easy_init());
    char *directory = NULL;
    curl_easy_getinfo(handle, CURLINFO_CAPATH, &directory);
    bool has_one = directory;
    curl_easy_cleanup(handle);
    return has_one;
}

struct transfers *transfers_open(struct front *front)
{
    if (curl_global_init(CURL_GLOBAL_DEFAULT))
        fatal("cannot start libcurl");
    struct transfers *transfers = NEW(struct transfers);
    transfers->front = front;
    transfers->has_authority_directory = has_authority_directory();
    uv_timer_init(front->options.streams->loop, &transfers->timer);
    uv_idle_init(front->options.streams->loop, &transfers->starter);
    CURLM *multi = transfers->multi = must_have(curl_multi_init());
    curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, on_interest);
    curl_multi_setopt(multi, CURLMOPT_SOCKETDATA, transfers);
    curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, on_next_timeout);
    curl_multi_setopt(multi, CURLMOPT_TIMERDATA, transfers);
    curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, KEPT_CONNECTIONS);
    return transfers;
}

void transfers_stop(struct transfers *transfers)
{
    curl_multi_setopt(transfers->multi, CURLMOPT_SOCKETFUNCTION, NULL);
    while (transfers->watches)
        end_watch(transfers, transfers->watches);
    curl_multi_cleanup(transfers->multi);
    uv_close((uv_handle_t *)&transfers->timer, NULL);
    uv_close((uv_handle_t *)&transfers->starter, NULL);
}

void transfers_free(struct transfers *transfers)
{
    free(transfers);
}

static void end_connecting(struct transfer *transfer)
{
    if (transfer->connecting)
        --*transfer->connecting;
    transfer->connecting = NULL;
}

static int on_connected(void *transfer, char *address, char *own_address, int port, int own_port)
{
    (void)address, (void)own_address, (void)port, (void)own_port;
    end_connecting(transfer);
    return CURL_PREREQFUNC_OK;
}

static size_t take_reply(char *data, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    size *= count;
    if (transfer->reply_bytes < REPLY_KEPT_BYTES)
        memcpy(transfer->reply + transfer->reply_bytes, data,
               MIN(size, REPLY_KEPT_BYTES - transfer->reply_bytes));
    transfer->reply_bytes += size;
    return transfer->reply_bytes <= REPLY_MAX_BYTES ? size : 0;
}

/* libcurl 7 would collect headers without end. */
static size_t count_header(char *data, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    (void)data;
    transfer->header_bytes += size * count;
    return transfer->header_bytes <= REPLY_MAX_BYTES ? size * count : 0;
}

static struct curl_slist *list_headers(struct bytes headers)
{
    struct curl_slist *list = NULL;
    struct buffer line = {0};
    for (; headers.size; line.size = 0) {
        buffer_add(&line, bytes_trim(bytes_split(&headers, '\n')));
        list = must_have(curl_slist_append(list, buffer_string(&line)));
    }
    buffer_free(&line);
    list = must_have(curl_slist_append(list, "Content-Type: application/json"));
    list = must_have(curl_slist_append(list, "User-Agent: Rowlock/" ROWLOCK_VERSION));
    return must_have(curl_slist_append(list, "Expect:"));
}

/* False if libcurl cannot keep one of our promises. */
static bool confine(const struct transfers *transfers, CURL *handle,
                    const struct destination *destination)
{
    struct curl_blob authorities = {(void *)destination->authorities.data,
                                    destination->authorities.size, CURL_BLOB_COPY};
    /* The bundle is parsed anew for each connection, which would hold up the loop. */
    if (authorities.len || transfers->has_authority_directory)
        curl_easy_setopt(handle, CURLOPT_CAINFO, NULL);
    if (authorities.len && (curl_easy_setopt(handle, CURLOPT_CAPATH, NULL) ||
                            curl_easy_setopt(handle, CURLOPT_CAINFO_BLOB, &authorities)))
        return false;
    return !curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https") &&
           !curl_easy_setopt(handle, CURLOPT_PROXY, "") &&
           !curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)destination->timeout_ms) &&
           !curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L) &&
           /* Or else ending a call waits for the thread that looks up its host. */
           !curl_easy_setopt(handle, CURLOPT_QUICK_EXIT, 1L);
}

void transfer_start(struct transfers *transfers, struct transfer *transfer,
                    const struct destination *destination, const char *url, struct bytes headers,
                    struct bytes body)
{
    CURL *handle = must_have(curl_easy_init());
    transfer->handle = handle;
    transfer->headers = list_headers(headers);
    if (transfer->connecting)
        ++*transfer->connecting;
    curl_easy_setopt(handle, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(handle, CURLOPT_URL, url);
    curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, transfer->headers);
    curl_easy_setopt(handle, CURLOPT_POSTFIELDS, body.size ? body.data : "");
    curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE, (long)body.size);
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, transfer->problem);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, take_reply);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, count_header);
    curl_easy_setopt(handle, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(handle, CURLOPT_PREREQFUNCTION, on_connected);
    curl_easy_setopt(handle, CURLOPT_PREREQDATA, transfer);
    curl_easy_setopt(handle, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(handle, CURLOPT_OPENSOCKETDATA, transfers->front);
    curl_easy_setopt(handle, CURLOPT_CLOSESOCKETFUNCTION, close_socket);
    curl_easy_setopt(handle, CURLOPT_CLOSESOCKETDATA, transfers->front);
    if (!confine(transfers, handle, destination))
        fatal("%s lacks something that outgoing calls need", curl_version());
    DL_APPEND(transfers->unstarted, transfer);
    uv_idle_start(&transfers->starter, start_some);
}

void transfer_cancel(struct transfers *transfers, struct transfer *transfer)
{
    end_connecting(transfer);
    if (transfer->prev)
        leave_queue(transfers, transfer);
    else
        curl_multi_remove_handle(transfers->multi, transfer->handle);
    curl_easy_cleanup(transfer->handle);
    curl_slist_free_all(transfer->headers);
    transfer->handle = NULL;
}

struct transfer *transfers_take_ended(struct transfers *transfers)
{
    int left;
    const CURLMsg *message = curl_multi_info_read(transfers->multi, &left);
    if (!message)
        return NULL;
    char *context;
    curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &context);
    struct transfer *transfer = (struct transfer *)context;
    /* An answer counts even if we did not care for the rest of its body. */
    if (!message->data.result || transfer->reply_bytes > REPLY_MAX_BYTES)
        curl_easy_getinfo(transfer->handle, CURLINFO_RESPONSE_CODE, &transfer->status);
    else if (transfer->header_bytes > REPLY_MAX_BYTES)
        snprintf(transfer->problem, CURL_ERROR_SIZE, "the reply's headers are too long");
    else if (!transfer->problem[0])
        snprintf(transfer->problem, CURL_ERROR_SIZE, "%s",
                 curl_easy_strerror(message->data.result));
    transfer_cancel(transfers, transfer);
    return transfer;
}

#include "calls.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/json.h"

#define EVENTS_PER_TURN 256
#define POLL_MS 1
#define MAX_DEPTH 16
#define QUOTED_BYTES 400

static const struct kind_of_call *const KINDS[] = {
    &OWN_LOCKS, &ONE_LOCK, &REDIS_OWN_LOCKS, &REDIS_ONE_LOCK, &SNOWFLAKES,
    &SEGMENTS,  &EDITS,    &TRANSACTIONS,    &SAGAS,
};

/* Requests and answers */

struct buffer *caller_draft(struct caller *caller)
{
    caller->run->scratch.size = 0;
    return &caller->run->scratch;
}

void caller_send_message(struct caller *caller)
{
    connection_send(&caller->connection, buffer_bytes(&caller->run->scratch));
}

void caller_send_http(struct caller *caller, const char *method, const char *path)
{
    struct connection *connection = &caller->connection;
    struct bytes body = buffer_bytes(&caller->run->scratch);
    buffer_printf(&connection->output,
                  "%s %s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\n"
                  "Content-Type: application/json\r\nContent-Length: %zu\r\n\r\n",
                  method, path, connection->address, caller->token, body.size);
    buffer_add(&connection->output, body);
    connection_flush(connection);
}

_Noreturn void caller_reject(const struct caller *caller, const char *problem)
{
    fatal("client %u on %s: %s: %.*s", caller->number, caller->connection.address, problem,
          (int)MIN(caller->answer.size, QUOTED_BYTES), caller->answer.data);
}

value caller_parse(struct caller *caller)
{
    value parsed;
    struct error error;
    arena_clear(&caller->run->arena);
    if (!json_parse(&caller->run->arena, caller->answer, MAX_DEPTH, &parsed, &error))
        caller_reject(caller, "not JSON");
    if (value_get(&parsed, "error"))
        caller_reject(caller, "refused");
    return parsed;
}

uint64_t caller_read_count(struct caller *caller, const value *count)
{
    uint64_t number;
    if (value_is_count(count))
        return count->via.u64;
    if (!bytes_to_number(value_bytes(count), &number))
        caller_reject(caller, "a number is missing");
    return number;
}

/* Takes what stands before `end`, if that has arrived. */
static bool take_until(struct bytes *rest, struct bytes end, struct bytes *taken)
{
    const char *found = memmem(rest->data, rest->size, end.data, end.size);
    if (!found)
        return false;
    *taken = (struct bytes){rest->data, (size_t)(found - rest->data)};
    *rest = bytes_from(*rest, taken->size + end.size);
    return true;
}

static bool take_response(struct caller *caller, struct bytes *rest)
{
    struct bytes head, before;
    if (!take_until(rest, BYTES("\r\n\r\n"), &head))
        return false;
    caller->answer = head;
    bool is_success = bytes_start_with(head, BYTES("HTTP/1.1 200"));
    uint64_t size;
    if (!take_until(&head, BYTES("\r\nContent-Length: "), &before) ||
        !bytes_to_number(bytes_split(&head, '\r'), &size))
        caller_reject(caller, "no Content-Length");
    if (rest->size < size)
        return false;
    caller->answer = (struct bytes){rest->data, size};
    *rest = bytes_from(*rest, size);
    if (!is_success)
        caller_reject(caller, "not a 200");
    return true;
}

static bool next_answer(struct caller *caller)
{
    struct connection *connection = &caller->connection;
    enum transport transport = caller->run->kind->transport;
    if (transport == OVER_WEBSOCKET)
        return connection_next(connection, &caller->answer);
    struct bytes rest = bytes_from(buffer_bytes(&connection->input), connection->consumed);
    bool is_whole = transport == OVER_HTTP ? take_response(caller, &rest)
                                           : take_until(&rest, BYTES("\r\n"), &caller->answer);
    if (is_whole)
        connection->consumed = connection->input.size - rest.size;
    return is_whole;
}

/* The loop */

static void begin_call(struct caller *caller)
{
    caller->is_calling = !caller->run->is_ending;
    if (!caller->is_calling)
        return;
    caller->stage = 0;
    caller->counts = true;
    caller->began_ns = meter_now_ns();
    caller->run->kind->begin(caller);
}

/* A WebSocket is greeted with `init`, and may call once its `hs` is answered. */
static void shake_hands(struct caller *caller)
{
    value message = caller_parse(caller);
    struct bytes action = value_bytes(value_get(&message, "a"));
    if (bytes_equal(action, BYTES("hs")))
        begin_call(caller);
    else if (bytes_equal(action, BYTES("init")))
        connection_send(&caller->connection,
                        BYTES("{\"a\":\"hs\",\"protocol\":1,\"protocolMinor\":2}"));
    else
        caller_reject(caller, "not a greeting");
}

static void on_readable(struct readable *readable)
{
    struct caller *caller = CONTAINER_OF(readable, struct caller, readable);
    struct run_of_calls *run = caller->run;
    connection_read(&caller->connection);
    while (next_answer(caller)) {
        if (!caller->began_ns) {
            shake_hands(caller);
        } else if (!caller->is_calling) {
            caller_reject(caller, "an answer to nothing");
        } else if (run->kind->on_answer(caller)) {
            caller->calls++;
            if (caller->counts)
                meter_count_ack(&run->meter, caller->began_ns);
            begin_call(caller);
            run->answered_ns = meter_now_ns();
        }
    }
}

void calls_watch(struct run_of_calls *run, int socket, struct readable *readable)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = readable};
    if (epoll_ctl(run->epoll, EPOLL_CTL_ADD, socket, &event) != 0)
        fatal("epoll_ctl: %s", strerror(errno));
}

static void turn_loop(struct run_of_calls *run)
{
    struct epoll_event events[EVENTS_PER_TURN];
    int count = epoll_wait(run->epoll, events, EVENTS_PER_TURN, POLL_MS);
    if (count < 0 && errno != EINTR)
        fatal("epoll_wait: %s", strerror(errno));
    for (int i = 0; i < count; i++) {
        struct readable *readable = events[i].data.ptr;
        readable->on_readable(readable);
    }
    uint64_t now_ns = meter_now_ns();
    struct caller *sleeper = run->sleeper;
    if (sleeper && now_ns >= run->wake_ns) {
        run->sleeper = NULL;
        run->on_wake(sleeper);
    }
    if ((double)(now_ns - run->answered_ns) / 1e9 > run->options->timeout_s)
        fatal("stalled: no call ended for %g s", run->options->timeout_s);
}

static void keep_calling(struct run_of_calls *run, double seconds)
{
    for (uint64_t end_ns = meter_now_ns() + (uint64_t)(seconds * 1e9); meter_now_ns() < end_ns;)
        turn_loop(run);
}

static void connect_caller(struct caller *caller)
{
    struct run_of_calls *run = caller->run;
    const struct options *options = run->options;
    const char *address = options->addresses.items[caller->number % options->addresses.count];
    caller->token = options->tokens.items[caller->number % options->tokens.count];
    if (run->kind->transport == OVER_WEBSOCKET) {
        connection_open(&caller->connection, address, caller->token, options);
    } else {
        connection_open_plain(&caller->connection, address, options);
        begin_call(caller);
    }
    calls_watch(run, caller->connection.wire.socket, &caller->readable);
}

static const struct kind_of_call *find_kind(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(KINDS); i++)
        if (strcmp(KINDS[i]->name, name) == 0)
            return KINDS[i];
    fatal("bad --calls: %s (see --help)", name);
}

static void measure(struct run_of_calls *run)
{
    VECTOR_EACH (caller, run->callers)
        connect_caller(caller);
    run->answered_ns = meter_now_ns();
    VECTOR_EACH (caller, run->callers)
        while (!caller->began_ns)
            turn_loop(run);
    keep_calling(run, run->options->warm_up_s);
    meter_start(&run->meter, run->options);
    keep_calling(run, run->options->measure_s);
    meter_stop(&run->meter, run->options);
    run->is_ending = true;
    VECTOR_EACH (caller, run->callers)
        while (caller->is_calling)
            turn_loop(run);
}

void calls_run(const struct options *options)
{
    struct run_of_calls run = {
        .options = options, .kind = find_kind(options->calls), .epoll = epoll_create1(0)};
    arena_init(&run.arena);
    for (unsigned i = 0; i < options->clients; i++)
        VECTOR_PUSH(run.callers,
                    (struct caller){.readable = {on_readable}, .run = &run, .number = i});
    if (run.kind->prepare)
        run.kind->prepare(&run);
    measure(&run);
    if (run.kind->finish)
        run.kind->finish(&run);
    meter_print_rates(&run.meter, options);
    printf(",\"verified\":%" PRIu64 "}\n", run.meter.acks);

    VECTOR_EACH (caller, run.callers)
        connection_close(&caller->connection);
    VECTOR_FREE(run.callers);
    close(run.epoll);
    meter_free(&run.meter);
    buffer_free(&run.scratch);
    arena_free(&run.arena);
}

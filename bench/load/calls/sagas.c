/* sagas: submits sagas of two steps, and plays their participant too. A caller's `stage` is the
 * number of steps that have arrived: both must, in order, before its saga is answered. */
#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "calls.h"
#include "net/http.h"

#define STEPS 2
#define READ_BYTES (16 * KIB)

/* The participant's listening socket, or a connection to it. */
struct participant {
    struct readable readable;
    struct run_of_calls *run;
    int socket;
    struct http_request *request;
};

static VECTOR(struct participant *) connections;

/* A saga's id is NAME:CALLER:CALL. A step may come again, and late. */
static void take_step(struct run_of_calls *run, const struct http_request *request)
{
    struct bytes id = http_header(request, "rowlock-transaction"), rest = id;
    if (!bytes_equal(bytes_split(&rest, ':'), bytes_of(run->options->name)))
        return;
    uint64_t number, call, step;
    if (!bytes_to_number(bytes_split(&rest, ':'), &number) || number >= run->callers.count ||
        !bytes_to_number(rest, &call) ||
        !bytes_to_number(http_header(request, "rowlock-step"), &step) ||
        !bytes_equal(request->path, BYTES("/do")))
        fatal("%.*s was called for the saga %.*s", BYTES_ARGS(request->path), BYTES_ARGS(id));
    struct caller *caller = &run->callers.items[number];
    if (call > caller->calls || (call == caller->calls && step > caller->stage))
        fatal("step %" PRIu64 " of the saga %.*s came too early", step, BYTES_ARGS(id));
    if (call == caller->calls && step == caller->stage)
        caller->stage++;
}

static void on_request_bytes(struct readable *readable)
{
    static const char DONE[] = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";
    struct participant *participant = CONTAINER_OF(readable, struct participant, readable);
    char received[READ_BYTES];
    ssize_t size = recv(participant->socket, received, sizeof received, 0);
    if (size <= 0) {
        close(participant->socket);
        participant->socket = -1;
        return;
    }
    for (struct bytes input = {received, (size_t)size}; input.size;) {
        const char *problem = http_request_read(participant->request, &input);
        if (problem)
            fatal("a step's request: %s", problem);
        if (!participant->request->is_whole)
            continue;
        take_step(participant->run, participant->request);
        http_request_free(participant->request);
        participant->request = http_request_new();
        if (send(participant->socket, DONE, strlen(DONE), MSG_NOSIGNAL) < 0)
            fatal("cannot answer a step: %s", strerror(errno));
    }
}

static void on_connection(struct readable *readable)
{
    struct participant *listener = CONTAINER_OF(readable, struct participant, readable);
    int socket = accept(listener->socket, NULL, NULL);
    if (socket < 0)
        fatal("accept: %s", strerror(errno));
    struct participant *participant = NEW(struct participant);
    *participant =
        (struct participant){{on_request_bytes}, listener->run, socket, http_request_new()};
    VECTOR_PUSH(connections, participant);
    calls_watch(listener->run, socket, &participant->readable);
}

static void listen_for_steps(struct run_of_calls *run)
{
    static struct participant listener;
    listener = (struct participant){{on_connection}, run, socket(AF_INET, SOCK_STREAM, 0), NULL};
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)run->options->participant_port),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int on = 1;
    if (setsockopt(listener.socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        bind(listener.socket, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener.socket, SOMAXCONN) != 0)
        fatal("cannot listen for the sagas' steps: %s", strerror(errno));
    calls_watch(run, listener.socket, &listener.readable);
}

static void close_connections(struct run_of_calls *run)
{
    (void)run;
    VECTOR_EACH (participant, connections) {
        if ((*participant)->socket >= 0)
            close((*participant)->socket);
        http_request_free((*participant)->request);
        free(*participant);
    }
    VECTOR_FREE(connections);
}

static void submit(struct caller *caller)
{
    const struct options *options = caller->run->options;
    struct buffer *body = caller_draft(caller);
    buffer_add(body, BYTES("{\"pattern\":\"saga\",\"steps\":["));
    for (unsigned step = 0; step < STEPS; step++)
        buffer_printf(body,
                      "%s{\"action\":\"http://127.0.0.1:%" PRIu64 "/do\","
                      "\"compensate\":\"http://127.0.0.1:%" PRIu64
                      "/undo\",\"payload\":{\"cents\":1200}}",
                      step ? "," : "", options->participant_port, options->participant_port);
    buffer_add(body, BYTES("]}"));
    char path[256];
    snprintf(path, sizeof path, "/v1/coordinated/%s:%u:%" PRIu64 "?wait=60000", options->name,
             caller->number, caller->calls);
    caller_send_http(caller, "PUT", path);
}

static bool on_ended(struct caller *caller)
{
    value record = caller_parse(caller);
    if (!bytes_equal(value_bytes(value_get(&record, "state")), BYTES("committed")))
        caller_reject(caller, "not committed");
    if (caller->stage != STEPS)
        caller_reject(caller, "committed without all its steps");
    return true;
}

const struct kind_of_call SAGAS = {"sagas", OVER_HTTP, listen_for_steps,
                                   submit,  on_ended,  close_connections};

/* rowlock-load: types into documents on any ShareDB server, measures it, and verifies the result.
 * With --calls it takes locks, draws ids or runs transactions instead; see calls/.
 *
 * One thread on plain epoll, because it shares the machine with what it measures. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/crypto.h"
#include "calls/calls.h"
#include "client.h"
#include "outcome.h"
#include "prose.h"
#include "verify.h"

/* Few enough that one turn of the loop is short beside the measurement. */
#define EVENTS_PER_TURN 256
#define POLL_MS 10
#define PACED_POLL_MS 1

struct run {
    struct options options;
    struct workspace workspace;
    VECTOR(struct document) documents;
    VECTOR(struct client) clients; /* by document, writers first */
    uint64_t paced_since_ns;       /* 0 unless keys are falling due */
    uint64_t keys_pressed;         /* since then */
};

static volatile sig_atomic_t released;

static size_t clients_per_document(const struct run *run)
{
    size_t count = run->options.writers + run->options.watchers;
    ASSERT(count); /* the options demand a writer */
    return count;
}

/* The client's place among those of its document. */
static size_t seat_of(const struct run *run, const struct client *client)
{
    return (size_t)(client - run->clients.items) % clients_per_document(run);
}

static uint64_t deadline_ns(double seconds)
{
    return meter_now_ns() + (uint64_t)(seconds * 1e9);
}

static void turn_loop(struct run *run)
{
    struct epoll_event events[EVENTS_PER_TURN];
    int count = epoll_wait(run->workspace.epoll, events, EVENTS_PER_TURN,
                           run->paced_since_ns ? PACED_POLL_MS : POLL_MS);
    if (count < 0 && errno != EINTR)
        fatal("epoll_wait: %s", strerror(errno));
    for (int i = 0; i < count; i++)
        client_on_readable(events[i].data.ptr);
}

static const struct client *find_waiting_client(struct run *run)
{
    VECTOR_EACH (client, run->clients)
        if (client_waits_for(client))
            return client;
    return NULL;
}

/* Runs until every client has its answer and the latest version of its document. */
static void settle(struct run *run)
{
    uint64_t deadline = deadline_ns(run->options.timeout_s);
    for (const struct client *client; (client = find_waiting_client(run)); turn_loop(run))
        if (meter_now_ns() > deadline)
            give_up("stalled: a client of %s at version %" PRIu64 " on %s waited %g s for %s%s%s",
                    client->document->name, client->version, client->connection.address,
                    run->options.timeout_s, client_waits_for(client),
                    run->workspace.last_error.size ? "; " : "",
                    buffer_string(&run->workspace.last_error));
}

/* The keys fall due at even steps, and go round the writers, whatever the server does. */
static void press_due_keys(struct run *run)
{
    const struct options *options = &run->options;
    for (uint64_t now_ns = meter_now_ns();; run->keys_pressed++) {
        uint64_t key = run->keys_pressed;
        uint64_t due_ns =
            run->paced_since_ns + (uint64_t)((double)key * 1e9 / (double)options->rate);
        if (due_ns > now_ns)
            break;
        size_t document = key % options->documents;
        size_t seat = key / options->documents % options->writers;
        client_press_key(&run->clients.items[document * clients_per_document(run) + seat], due_ns);
    }
    if (options->pipelines)
        VECTOR_EACH (client, run->clients)
            connection_flush(&client->connection);
}

static void keep_typing(struct run *run, double seconds)
{
    uint64_t end = deadline_ns(seconds);
    uint64_t stall = deadline_ns(run->options.timeout_s);
    while (meter_now_ns() < end) {
        uint64_t acks = run->workspace.meter.acks;
        if (run->paced_since_ns)
            press_due_keys(run);
        else if (run->options.until_seen && !find_waiting_client(run))
            client_press_key(run->clients.items, meter_now_ns());
        turn_loop(run);
        if (run->workspace.meter.acks != acks)
            stall = deadline_ns(run->options.timeout_s);
        else if (meter_now_ns() > stall)
            give_up("stalled: no op was acknowledged for %g s", run->options.timeout_s);
    }
}

static void plan_documents(struct run *run, struct dice *dice)
{
    /* Names do not follow the seed, so that a run can be repeated against the same server. */
    uint32_t prefix;
    random_fill(&prefix, sizeof prefix);
    for (unsigned i = 0; i < run->options.documents; i++) {
        struct document document = {.first_version = 1,
                                    .keeps_messages = clients_per_document(run) > 2};
        snprintf(document.name, sizeof document.name, "%08x-%u", prefix, i);
        prose_add(&document.initial_text, run->options.size_bytes, dice);
        VECTOR_PUSH(run->documents, document);
    }
}

static void plan_clients(struct run *run, struct dice *dice)
{
    const struct options *options = &run->options;
    for (size_t i = 0; i < run->documents.count; i++) {
        for (size_t seat = 0; seat < clients_per_document(run); seat++) {
            struct client client = {
                .workspace = &run->workspace,
                .document = &run->documents.items[i],
                .dice = {dice_roll(dice)},
                .token = options->tokens.items[run->clients.count % options->tokens.count],
                /* A document's clients go to successive nodes. Each document starts one further on,
                   and so does each seed, lest a lone writer always be at the leader. */
                .turn = options->seed + i + seat,
            };
            VECTOR_PUSH(run->clients, client);
        }
    }
}

/* If this fails, a run that needs more descriptors says so when it connects. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static void connect_clients(struct run *run)
{
    raise_descriptor_limit();
    run->workspace.epoll = epoll_create1(0);
    if (run->workspace.epoll < 0)
        fatal("epoll_create1: %s", strerror(errno));

    VECTOR_EACH (client, run->clients)
        client_connect(client);
    settle(run);
}

/* Has the first `seats` clients of each document act. */
static void tell_clients(struct run *run, size_t seats, void (*act)(struct client *client))
{
    VECTOR_EACH (client, run->clients)
        if (seat_of(run, client) < seats)
            act(client);
}

static void open_documents(struct run *run)
{
    tell_clients(run, 1, client_create);
    settle(run);
    tell_clients(run, clients_per_document(run), client_subscribe);
    settle(run);
}

static void release(int signal_number)
{
    (void)signal_number;
    released = true;
}

static void hold(struct run *run)
{
    (void)signal(SIGUSR1, release);
    puts("ready");
    fflush(stdout);
    for (uint64_t deadline = deadline_ns(run->options.timeout_s); !released; turn_loop(run))
        if (meter_now_ns() > deadline)
            fatal("no SIGUSR1 came in %g s", run->options.timeout_s);
}

static void measure(struct run *run, double warm_up_s)
{
    run->keys_pressed = 0;
    if (run->options.rate)
        run->paced_since_ns = meter_now_ns();
    else if (!run->options.until_seen)
        tell_clients(run, run->options.writers, client_start_typing);
    keep_typing(run, warm_up_s);
    meter_start(&run->workspace.meter, &run->options);
    keep_typing(run, run->options.measure_s);
    meter_stop(&run->workspace.meter, &run->options);
    run->paced_since_ns = 0;
    tell_clients(run, run->options.writers, client_stop_typing);
}

/* Returns how long it took: a server that acks quickly but lets watchers lag shows here. */
static uint64_t drain(struct run *run)
{
    uint64_t start_ns = meter_now_ns();
    settle(run);
    return meter_now_ns() - start_ns;
}

static void verify_documents(struct run *run)
{
    VECTOR_EACH (document, run->documents)
        verify_history(document);

    /* One fetch through each node that the document has a client on. */
    tell_clients(run, run->options.addresses.count, client_fetch);
    settle(run);
}

static void run_free(struct run *run)
{
    VECTOR_EACH (client, run->clients)
        client_free(client);
    VECTOR_EACH (document, run->documents)
        document_free(document);
    VECTOR_FREE(run->clients);
    VECTOR_FREE(run->documents);
    close(run->workspace.epoll);
    meter_free(&run->workspace.meter);
    buffer_free(&run->workspace.scratch);
    buffer_free(&run->workspace.last_error);
    arena_free(&run->workspace.arena);
    options_free(&run->options);
}

int main(int argc, char **argv)
{
    struct run run = {0};
    logging_configure("rowlock-load", LOG_INFO, LOG_AS_TEXT);
    options_parse(&run.options, argc, argv);
    (void)signal(SIGPIPE, SIG_IGN);
    if (run.options.calls) {
        calls_run(&run.options);
        options_free(&run.options);
        return 0;
    }
    run.workspace.options = &run.options;
    arena_init(&run.workspace.arena);

    struct dice dice = {run.options.seed};
    plan_documents(&run, &dice);
    plan_clients(&run, &dice);
    connect_clients(&run);
    open_documents(&run);
    if (run.options.holds)
        hold(&run);
    for (uint64_t interval = 0; interval < run.options.intervals; interval++) {
        if (interval) {
            tell_clients(&run, 1, client_cut);
            settle(&run);
        }
        measure(&run, interval ? 0 : run.options.warm_up_s);
        uint64_t drain_ns = drain(&run);
        verify_documents(&run);
        meter_print(&run.workspace.meter, &run.options, drain_ns);
    }
    run_free(&run);
    return 0;
}

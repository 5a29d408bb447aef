#include "cli/server/server.h"

#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "base/reserve.h"
#include "cli/units.h"

#define REPORT_INTERVAL_MS 2000
#define HANDOVER_ELECTION_TIMEOUTS 5

/* Long enough for every request that has begun to get its answer. */
#define DRAIN_MS (NODE_PATIENCE_MS + 1000)

/* How long a stop waits for the store to catch up, so that `compact` can drop the log. */
#define LAST_MERGE_MS 2000

/* A worker that waits for a dead disk must not keep the process for ever. */
#define LAST_RESORT_SECONDS 30

static void close_handle(uv_handle_t *handle, void *context)
{
    (void)context;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

static void stop(struct server *server)
{
    server->lifecycle.phase = PHASE_STOPPED;
    reserve_stop_waiting((int)server->lifecycle.exit_status);
    reception_stop(&server->reception);
    front_stop(server->front);
    links_stop(server->links);
    uv_walk(&server->loop, close_handle, NULL);
}

static void drain(struct server *server)
{
    struct lifecycle *lifecycle = &server->lifecycle;
    lifecycle->phase = PHASE_DRAINING;
    lifecycle->drain_started_ms = uv_now(&server->loop);
    lifecycle->led_when_asked_to_stop = node_status(server->node).role == ROLE_LEADER;
    lifecycle->committed_when_asked_to_stop = node_status(server->node).commit_index;
    sd_notify(false, "STOPPING=1");
    alarm(LAST_RESORT_SECONDS);
    node_leave(server->node);
    front_drain(server->front);
}

static void on_stop_signal(uv_signal_t *handle, int number)
{
    struct server *server = handle->loop->data;
    /* Ctrl-C reaches a node under `dev` as SIGINT, and then again as SIGTERM. */
    if (server->lifecycle.phase >= PHASE_DRAINING)
        return;
    log_line(LOG_INFO, "stopping on %s", number == SIGINT ? "SIGINT" : "SIGTERM");
    drain(server);
}

static void on_hangup(uv_signal_t *handle, int number)
{
    struct server *server = handle->loop->data;
    struct error error;
    (void)number;
    if (!server->settings.tls_key[0])
        log_line(LOG_INFO, "SIGHUP: there is no certificate to read again");
    else if (credentials_load_client_tls(server, &error))
        log_line(LOG_INFO, "read the client port's certificate again");
    else
        log_line(LOG_ERROR, "keeping the old certificate: %s", error.message);
}

void lifecycle_start(struct server *server)
{
    static const int numbers[] = {SIGTERM, SIGINT, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        uv_signal_init(&server->loop, &server->lifecycle.signals[i]);
        uv_signal_start(&server->lifecycle.signals[i],
                        numbers[i] == SIGHUP ? on_hangup : on_stop_signal, numbers[i]);
    }
}

static void report_start(struct server *server)
{
    struct lifecycle *lifecycle = &server->lifecycle;
    uint64_t now_ms = uv_now(&server->loop);
    if (front_is_ready(server->front)) {
        lifecycle->phase = PHASE_SERVING;
        log_line(LOG_INFO, "ready");
        sd_notify(false, "READY=1\nSTATUS=");
    } else if (!lifecycle->next_report_ms) {
        lifecycle->next_report_ms = now_ms + REPORT_INTERVAL_MS;
        sd_notify(false, "STATUS=waiting for a leader");
    } else if (now_ms >= lifecycle->next_report_ms) {
        lifecycle->next_report_ms = now_ms + REPORT_INTERVAL_MS;
        uint64_t copied_bytes = node_report(server->node, server->id)->copied_bytes;
        if (copied_bytes) {
            log_line(LOG_INFO, "catching up: %s copied", size_format(copied_bytes).text);
            sd_notifyf(false, "STATUS=catching up: %s copied", size_format(copied_bytes).text);
        }
    }
}

static bool has_drained(struct server *server)
{
    const struct lifecycle *lifecycle = &server->lifecycle;
    uint64_t elapsed_ms = uv_now(&server->loop) - lifecycle->drain_started_ms;
    /* The successor may need this node's vote. */
    bool is_needed = node_is_handing_over(server->node) ||
                     (lifecycle->led_when_asked_to_stop && !node_status(server->node).leader);
    bool is_merged = node_store_at(server->node, lifecycle->committed_when_asked_to_stop);
    return (is_merged || elapsed_ms >= LAST_MERGE_MS) &&
           (!is_needed ||
            elapsed_ms >= HANDOVER_ELECTION_TIMEOUTS * server->settings.election_timeout_ms) &&
           (front_is_drained(server->front) || elapsed_ms >= DRAIN_MS);
}

void lifecycle_tick(struct server *server)
{
    struct lifecycle *lifecycle = &server->lifecycle;
    if (lifecycle->phase < PHASE_DRAINING && node_status(server->node).is_removed) {
        log_line(
            LOG_WARNING,
            "this node has been removed from the cluster; to come back, empty %s and join anew",
            server->directory);
        lifecycle->exit_status = EXIT_REMOVED;
        drain(server);
    }
    if (lifecycle->phase == PHASE_STARTING)
        report_start(server);
    else if (lifecycle->phase == PHASE_DRAINING && has_drained(server))
        stop(server);
}

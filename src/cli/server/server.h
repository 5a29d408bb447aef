/* server: a node, wired to the real clock, disk and network. Shared by the files of this folder. */
#pragma once

#include "base/chore.h"
#include "cli/settings.h"
#include "front/front.h"
#include "front/join/reception.h"
#include "net/loop_host.h"

enum phase {
    PHASE_STARTING,
    PHASE_SERVING,
    PHASE_DRAINING,
    PHASE_STOPPED
};

struct lifecycle {
    enum phase phase;
    uv_signal_t signals[3];
    uint64_t next_report_ms, drain_started_ms;
    uint64_t committed_when_asked_to_stop;
    bool led_when_asked_to_stop;
    enum exit_status exit_status;
};

struct server {
    const char *directory;
    struct settings settings;
    uint64_t id;
    uv_loop_t loop;
    struct loop_host host;
    struct streams peer_streams, client_streams;
    uv_prepare_t before_poll;
    uv_check_t after_poll;
    uv_idle_t keep_turning;
    uv_timer_t ticker;
    bool tick_due;
    struct lifecycle lifecycle;

    X509 *peer_certificate; /* borrowed from the links */
    uint64_t next_renewal_check_ms;
    struct disk *disk;
    struct store *store;
    struct links *links;
    struct node *node;
    struct reception reception;
    struct front *front;
};

/* Runs the node in a directory that the caller has locked, until it stops. */
enum exit_status server_run(const char *directory, const struct settings *settings);

/* lifecycle.c: from start to stop, as signals and the service manager see it. */
void lifecycle_start(struct server *server);
void lifecycle_tick(struct server *server);

/* advertising.c. `certificate` is the client port's, or NULL. */
void advertising_update(struct server *server, X509 *certificate);

/* heap.c */
void heap_start(void);

/* credentials.c */
void credentials_use_identity(struct server *server, SSL_CTX *tls);
void credentials_renew_if_due(struct server *server);
bool credentials_load_client_tls(struct server *server, struct error *error);

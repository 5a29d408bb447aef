/* client: one connection to the client port, whatever protocol it speaks. */
#pragma once

#include "front/allowance.h"
#include "front/front.h"
#include "front/origins.h"
#include "front/parts.h"
#include "net/outbox.h"

struct client;

/* Embedded in a protocol's own state for a connection. */
struct protocol {
    void (*receive)(struct protocol *protocol, struct bytes data);
    /* Takes input that had to wait, as far as it can. Returns true if it took any. */
    bool (*resume)(struct protocol *protocol);
    /* A few times a second. While the front drains, this ends a client that waits for nothing. */
    void (*check)(struct protocol *protocol, const struct node_status *status, uint64_t now_ms);
    void (*free)(struct protocol *protocol);
    /* Optional, and only for a client in an account. It may be closed, but not freed. */
    void (*check_rights)(struct protocol *protocol);
    /* Optional. The client is finishing, and its outbox is empty. This may come again. */
    void (*on_sent)(struct protocol *protocol);
};

struct client {
    struct stream stream;
    struct outbox outbox;
    struct front *front;
    struct protocol *protocol;
    uint64_t finish_by_ms; /* 0 unless it is finishing */
    bool waiting, is_idle;
    struct client *prev, *next;
    struct client *waiting_prev, *waiting_next;
    struct account *account; /* or NULL */
    struct client *account_prev, *account_next;
    struct client *idle_prev, *idle_next;
    struct allowance share; /* of its account's messages */
    size_t input_bytes;
};

/* Long work, done a step at a time between other clients' requests. */
struct task {
    /* Takes about a millisecond at most. It may stop and free its task, and any other. */
    void (*step)(struct task *task);
    struct task *prev, *next; /* `prev` is NULL unless it runs */
    bool is_stalled;
};

struct listener {
    uv_tcp_t tcp;
    struct front *front;
    void (*start)(struct client *client); /* gives the client its protocol */
    struct listener *next;
};

struct front {
    struct front_options options;
    struct listener *listeners;
    void *parts[PART_COUNT];
    SSL_CTX *tls; /* or NULL */
    bool is_draining, is_stopped;
    struct client *clients, *waiting, *idle;
    struct task *tasks, *stalled_tasks;
    bool has_task_stalled; /* in the step that is under way */
    struct pack_reading *pack_readings;
    struct account *accounts;
    struct topic *rights_topic;
    struct subscriber rights_subscriber;
    struct origins origins;
    size_t client_count, idle_count, busy_count; /* the busy ones are in accounts */
    size_t input_bytes;
    struct allowance token_catch_ups;
    bool may_catch_up_for_token, has_caught_up_for_token; /* in this turn */
    uint64_t hits[LIMIT_HIT_KINDS];
    struct arena scratch; /* for one message or request */
    uint64_t last_stream;
    uint64_t next_check_ms;
};

/* Its clients share the client port's TLS and limits. `whom` names them in an error. */
void front_listen(struct front *front, const char *address, const char *whom,
                  void (*start)(struct client *client));

/* Both do nothing if it is so already. */
void task_start(struct front *front, struct task *task);
void task_stop(struct front *front, struct task *task);

/* From its own step: it waits for a chore, so it gets no more steps until another turn. */
void task_stall(struct front *front, struct task *task);

/* While it waits, nothing is read, and each turn calls the protocol's resume. */
void client_set_waiting(struct client *client, bool waiting);

/* Writes what is queued, within a deadline, and then closes. */
void client_finish(struct client *client);

static inline bool client_is_ending(const struct client *client)
{
    return client->finish_by_ms || client->stream.closing;
}

static inline uint64_t front_now_ms(const struct front *front)
{
    return uv_now(front->options.streams->loop);
}

static inline uint64_t front_now_ns(const struct front *front)
{
    return front_now_ms(front) * NS_PER_MS;
}

static inline uint64_t front_wall_clock_ms(const struct front *front)
{
    return front->options.host->wall_clock_ms(front->options.host);
}

static inline const struct charter *front_charter(const struct front *front)
{
    return &node_state(front->options.node)->charter;
}

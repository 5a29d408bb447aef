#include "front/accounts.h"
#include "front/crowding.h"
#include "front/rest/exchange.h"
#include "front/signatures.h"

#define CHECK_INTERVAL_MS 200

#define TASKS_PER_TURN_NS 1000000

/* A fraction of a second's work. */
#define MAX_LAG_WHEN_READY 10000

/* How long a finishing client may go without taking any output. */
#define FINISH_MS 5000

/* A refused token may only be too new for this node, so it is tried again after a round trip to the
 * leader. All that are refused in one turn share that, and forgers cannot cause more than this. */
#define TOKEN_CATCH_UPS_PER_SECOND 200

static const struct part *const parts[PART_COUNT] = {
    [PART_IDS] = &ids_part,
    [PART_REDIS] = &redis_part,
    [PART_ZOOKEEPER] = &zookeeper_part,
    [PART_FEED] = &feed_part,
    [PART_COURIER] = &courier_part,
    [PART_WEBHOOKS] = &webhooks_part,
    [PART_COORDINATOR] = &coordinator_part,
};

static struct client *client_of(struct stream *stream)
{
    return CONTAINER_OF(stream, struct client, stream);
}

void client_set_waiting(struct client *client, bool waiting)
{
    if (client->waiting == waiting)
        return;
    client->waiting = waiting;
    if (waiting)
        DL_APPEND2(client->front->waiting, client, waiting_prev, waiting_next);
    else
        DL_DELETE2(client->front->waiting, client, waiting_prev, waiting_next);
    stream_pause(&client->stream, waiting);
}

void client_finish(struct client *client)
{
    client->finish_by_ms = front_now_ms(client->front) + FINISH_MS;
    stream_finish(&client->stream);
}

static void on_data(struct stream *stream, struct bytes data)
{
    struct protocol *protocol = client_of(stream)->protocol;
    protocol->receive(protocol, data);
}

static bool refill(struct stream *stream)
{
    struct client *client = client_of(stream);
    bool has_more = outbox_refill(&client->outbox);
    if (!has_more && client->finish_by_ms && client->protocol->on_sent)
        client->protocol->on_sent(client->protocol);
    return has_more;
}

static void on_closed(struct stream *stream)
{
    struct client *client = client_of(stream);
    outbox_clear(&client->outbox);
    client->protocol->free(client->protocol);
    account_leave(client);
    client_set_idle(client, false);
    client_set_waiting(client, false);
    DL_DELETE(client->front->clients, client);
    client->front->client_count--;
    free(client);
}

static void on_connection(uv_stream_t *tcp, int status)
{
    static const struct stream_handler handler = {NULL, on_data, refill, on_closed, true};
    struct listener *listener = CONTAINER_OF(tcp, struct listener, tcp);
    struct front *front = listener->front;
    if (status)
        return;
    if (!crowding_make_room(front)) {
        stream_refuse(&listener->tcp);
        return;
    }
    front->client_count++;
    struct client *client = NEW(struct client);
    client->front = front;
    client->outbox.stream = &client->stream;
    DL_APPEND(front->clients, client);
    client_set_idle(client, true);
    listener->start(client);
    stream_accept(&client->stream, front->options.streams, &listener->tcp, &handler, front->tls);
}

void front_listen(struct front *front, const char *address, const char *whom,
                  void (*start)(struct client *client))
{
    struct listener *listener = NEW(struct listener);
    listener->front = front;
    listener->start = start;
    LL_APPEND(front->listeners, listener);
    const char *problem =
        streams_listen(front->options.streams, &listener->tcp, address, on_connection);
    if (problem)
        fatal("cannot listen for %s on %s: %s", whom, address, problem);
}

struct front *front_open(const struct front_options *options, const char *listen_address)
{
    struct front *front = NEW(struct front);
    front->options = *options;
    arena_init(&front->scratch);
    accounts_open(front);
    origins_open(&front->origins, options->allowed_origins, options->directory);
    front_listen(front, listen_address, "clients", http_start);
    for (size_t i = 0; i < PART_COUNT; i++)
        front->parts[i] = parts[i]->open ? parts[i]->open(front) : NULL;
    return front;
}

void task_start(struct front *front, struct task *task)
{
    if (!task->prev)
        DL_APPEND(front->tasks, task);
}

void task_stop(struct front *front, struct task *task)
{
    if (!task->prev)
        return;
    struct task **list = task->is_stalled ? &front->stalled_tasks : &front->tasks;
    DL_DELETE(*list, task);
    task->prev = NULL;
    task->is_stalled = false;
}

void task_stall(struct front *front, struct task *task)
{
    task_stop(front, task);
    DL_APPEND(front->stalled_tasks, task);
    task->is_stalled = front->has_task_stalled = true;
}

/* Returns true unless all of them only waited. */
static bool run_tasks(struct front *front)
{
    for (struct task *task = front->stalled_tasks; task; task = task->next)
        task->is_stalled = false;
    DL_CONCAT(front->tasks, front->stalled_tasks);
    front->stalled_tasks = NULL;
    bool did_any = false;
    for (uint64_t until_ns = uv_hrtime() + TASKS_PER_TURN_NS;
         front->tasks && uv_hrtime() < until_ns;) {
        struct task *task = front->tasks;
        ASSERT(task->next || task->prev == task);
        DL_DELETE(front->tasks, task);
        DL_APPEND(front->tasks, task);
        front->has_task_stalled = false;
        task->step(task);
        did_any |= !front->has_task_stalled;
    }
    return did_any || front->tasks;
}

static void ration_catch_ups(struct front *front)
{
    uint64_t now_ns = front_now_ns(front);
    if (front->has_caught_up_for_token)
        allowance_spend(&front->token_catch_ups, now_ns,
                        NS_PER_SECOND / TOKEN_CATCH_UPS_PER_SECOND);
    front->has_caught_up_for_token = false;
    front->may_catch_up_for_token = allowance_is_left(front->token_catch_ups, now_ns);
}

bool front_turn(struct front *front)
{
    ration_catch_ups(front);
    signatures_begin_turn();
    bool took_any = (front->tasks || front->stalled_tasks) && run_tasks(front);
    struct client *client, *next;
    DL_FOREACH_SAFE2 (front->waiting, client, next, waiting_next)
        took_any |= !client_is_ending(client) && client->protocol->resume(client->protocol);
    for (size_t i = 0; i < PART_COUNT && !front->is_stopped; i++)
        took_any |= front->parts[i] && parts[i]->turn && parts[i]->turn(front->parts[i]);
    return took_any;
}

void front_tick(struct front *front)
{
    uint64_t now_ms = front_now_ms(front);
    if (now_ms < front->next_check_ms && !front->is_draining)
        return;
    front->next_check_ms = now_ms + CHECK_INTERVAL_MS;
    accounts_tick(front);
    crowding_tick(front, now_ms);
    for (size_t i = 0; i < PART_COUNT && !front->is_stopped; i++)
        if (front->parts[i] && parts[i]->tick)
            parts[i]->tick(front->parts[i]);
    origins_update(&front->origins, front->options.node);
    struct node_status status = node_status(front->options.node);
    for (struct client *client = front->clients; client; client = client->next) {
        if (!client_is_ending(client))
            client->protocol->check(client->protocol, &status, now_ms);
        else if (now_ms >= MAX(client->finish_by_ms, client->stream.last_written_ms + FINISH_MS))
            stream_close(&client->stream);
    }
}

void front_set_tls(struct front *front, SSL_CTX *tls)
{
    SSL_CTX_free(front->tls);
    front->tls = tls;
}

bool front_is_ready(struct front *front)
{
    struct node_status status = node_status(front->options.node);
    const struct report *own = node_report(front->options.node, status.id);
    return status.ready && !front->is_draining && own->lag <= MAX_LAG_WHEN_READY &&
           !own->copied_bytes;
}

void front_drain(struct front *front)
{
    for (struct listener *each = front->listeners; each && !front->is_draining; each = each->next)
        uv_close((uv_handle_t *)&each->tcp, NULL);
    front->is_draining = true;
}

bool front_is_drained(const struct front *front)
{
    return front->is_draining && !front->clients;
}

void front_stop(struct front *front)
{
    front_drain(front);
    for (size_t i = PART_COUNT; i-- > 0 && !front->is_stopped;)
        if (front->parts[i] && parts[i]->stop)
            parts[i]->stop(front->parts[i]);
    front->is_stopped = true;
    for (struct client *client = front->clients; client; client = client->next)
        stream_close(&client->stream);
}

void front_free(struct front *front)
{
    ASSERT(!front->clients);
    for (size_t i = PART_COUNT; i-- > 0;)
        if (front->parts[i] && parts[i]->free)
            parts[i]->free(front->parts[i]);
    for (struct listener *each = front->listeners, *next; each; each = next) {
        next = each->next;
        free(each);
    }
    accounts_close(front);
    origins_close(&front->origins);
    SSL_CTX_free(front->tls);
    arena_free(&front->scratch);
    free(front);
}

#include "node/id_source.h"

#define TICKS_PER_MS ((uint64_t)1 << SNOWFLAKE_SEQUENCE_BITS)

/* What is left of a lease when the next is asked for. It outlasts an election. */
#define RESERVE_TICKS (ID_LEASE_MS / 2 * TICKS_PER_MS)

/* How far a burst may take ids ahead of the clock. */
#define BURST_TICKS (1000 * TICKS_PER_MS)

#define ORDERS_PER_TURN 8

static uint64_t now_ms_of(const struct id_source *source)
{
    return source->host->monotonic_ms(source->host);
}

void id_order_cancel(struct id_source *source, struct id_order *order)
{
    if (order->prev)
        DL_DELETE(source->orders, order);
    order->prev = NULL;
}

static void finish_first(struct id_source *source, const struct error *error)
{
    struct id_order *order = source->orders;
    id_order_cancel(source, order);
    order->on_done(order, error);
}

/* A lease that has committed unseen costs only its time, so to clients nothing is unknown. */
static void refuse_orders(struct id_source *source, const struct result *refusal)
{
    struct error error = node_no_quorum;
    if (refusal->code != ERR_OUTCOME_UNKNOWN)
        error_set(&error, refusal->code, "%.*s", BYTES_ARGS(refusal->message));
    while (source->orders)
        finish_first(source, &error);
}

static void on_leased(struct node_write *write, const struct result *result)
{
    struct id_source *source = CONTAINER_OF(write, struct id_source, write);
    source->is_asking = false;
    if (result->code) {
        refuse_orders(source, result);
        return;
    }
    struct id_lease lease = id_lease_unpack(result->body);
    if (lease.worker != source->worker || lease.from_ms * TICKS_PER_MS != source->end_tick)
        source->next_tick = lease.from_ms * TICKS_PER_MS;
    source->worker = lease.worker;
    source->end_tick = lease.until_ms * TICKS_PER_MS;
    source->clock_offset_ms = lease.now_ms - now_ms_of(source);
}

static void ask_for_lease(struct id_source *source)
{
    struct request request = {.kind = REQUEST_LEASE_IDS,
                              .cluster.member_id = node_status(source->node).id};
    source->is_asking = true;
    source->write = (struct node_write){.on_result = on_leased, .stream = LASTING_STREAM};
    node_write_start(source->node, &source->write, &request);
}

static bool serve_first(struct id_source *source)
{
    struct id_run *run = &source->orders->run;
    uint64_t now_ms = now_ms_of(source), now_tick = now_ms * TICKS_PER_MS;
    uint64_t first = MAX(source->next_tick, (now_ms + source->clock_offset_ms) * TICKS_PER_MS);
    if (first + run->count + RESERVE_TICKS > source->end_tick && !source->is_asking)
        ask_for_lease(source);
    if (first + run->count > source->end_tick || source->paced_tick > now_tick + BURST_TICKS)
        return false;
    run->worker = source->worker;
    run->first = first;
    source->next_tick = first + run->count;
    source->paced_tick = MAX(source->paced_tick, now_tick) + run->count;
    finish_first(source, NULL);
    return true;
}

void id_order_start(struct id_source *source, struct id_order *order)
{
    ASSERT(order->run.count <= IDS_PER_ORDER_MAX);
    DL_APPEND(source->orders, order);
    if (source->orders == order)
        serve_first(source);
}

bool id_source_turn(struct id_source *source)
{
    bool was_asking = source->is_asking;
    size_t served = 0;
    while (source->orders && served < ORDERS_PER_TURN && serve_first(source))
        served++;
    return served || source->is_asking != was_asking;
}

void id_source_stop(struct id_source *source)
{
    if (source->is_asking)
        node_write_cancel(source->node, &source->write);
    source->is_asking = false;
}

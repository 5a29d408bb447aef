#include "sim/registrar.h"

#include "node/id_source.h"
#include "sim/calls.h"
#include "state/counters.h"

/* Stands for the counter among the worker numbers. */
#define COUNTER (1 << SNOWFLAKE_WORKER_BITS)

/* One for each node. */
struct desk {
    struct registrar *registrar;
    struct id_source source;
    struct id_order order;
    uint64_t last_snowflake; /* outlasts crashes */

    struct sim_call call;
    int64_t amount, known_value; /* when the call started */
};

struct registrar {
    struct sim_actor actor;
    uint64_t gap_ms;
    struct arena scratch;
    struct desk desks[SIM_MAX_ID + 1];
    VECTOR(struct id_run) given;
    int64_t known_value, acknowledged, in_doubt;
};

static void end_order(struct id_order *order, const struct error *error)
{
    struct desk *desk = CONTAINER_OF(order, struct desk, order);
    const struct id_run *run = &order->run;
    if (error) {
        EXPECT_OR(error->code == ERR_NO_QUORUM, "ids were refused: %s", error->message);
        return;
    }
    EXPECT_OR(snowflake_of(run->worker, run->first) > desk->last_snowflake,
              "a node's ids went back");
    desk->last_snowflake = snowflake_of(run->worker, run->first + run->count - 1);
    VECTOR_PUSH(desk->registrar->given, *run);
    desk->registrar->actor.sim->tally[TALLY_SNOWFLAKE_RUNS]++;
}

static void end_count(struct sim_call *call)
{
    struct desk *desk = CONTAINER_OF(call, struct desk, call);
    struct registrar *registrar = desk->registrar;
    registrar->in_doubt += call->code == ERR_OUTCOME_UNKNOWN ? desk->amount : 0;
    if (call->code)
        return;
    struct counted counted = counted_unpack(&registrar->scratch, call->body);
    EXPECT(counted.after == counted.before + desk->amount);
    EXPECT_OR(counted.before >= desk->known_value,
              "not linearizable: the counter was at %" PRId64 " after %" PRId64 " was known",
              counted.before, desk->known_value);
    registrar->known_value = MAX(registrar->known_value, counted.after);
    registrar->acknowledged += desk->amount;
    VECTOR_PUSH(registrar->given,
                (struct id_run){COUNTER, (uint64_t)counted.before, (size_t)desk->amount});
    registrar->actor.sim->tally[TALLY_SEGMENTS]++;
}

static struct request request_to_add(struct registrar *registrar, int64_t amount)
{
    return (struct request){
        .kind = REQUEST_COUNT,
        .granted = RIGHT_EDIT,
        .text = count_pack(&registrar->scratch, BYTES("orders"), COUNT_ADD, amount)};
}

static void start_count(struct desk *desk, struct sim_node *node)
{
    desk->amount = (int64_t)random_between(&node->sim->random, 1, 1000);
    desk->known_value = desk->registrar->known_value;
    sim_write_start(node, &desk->call, request_to_add(desk->registrar, desk->amount));
}

static void take_ids(struct desk *desk, struct sim_node *node)
{
    desk->source.node = node->node;
    desk->source.host = &node->host;
    if (!desk->order.prev) {
        desk->order.run.count = RANDOM_PICK(&node->sim->random, 1, 100, IDS_PER_ORDER_MAX);
        id_order_start(&desk->source, &desk->order);
    }
    id_source_turn(&desk->source);
    node->needs_turn = true;
}

static struct registrar *registrar_of(struct sim_actor *actor)
{
    return CONTAINER_OF(actor, struct registrar, actor);
}

static void act(struct sim_actor *actor)
{
    struct registrar *registrar = registrar_of(actor);
    struct sim_node *node = sim_any_machine(actor->sim);
    struct desk *desk = &registrar->desks[node->id];
    arena_clear(&registrar->scratch);
    if (node->node)
        take_ids(desk, node);
    if (node->node && !desk->call.node && random_chance(&actor->sim->random, 50))
        start_count(desk, node);
    sim_actor_wake(actor, random_below(&actor->sim->random, 2 * registrar->gap_ms));
}

static void lose_source(struct sim_actor *actor, struct sim_node *node)
{
    struct desk *desk = &registrar_of(actor)->desks[node->id];
    id_order_cancel(&desk->source, &desk->order);
    id_source_stop(&desk->source);
    desk->source = (struct id_source){0};
}

struct registrar *registrar_start(struct sim *sim, uint64_t gap_ms)
{
    struct registrar *registrar = NEW(struct registrar);
    registrar->actor = (struct sim_actor){.act = act, .before_crash = lose_source};
    registrar->gap_ms = gap_ms;
    arena_init(&registrar->scratch);
    for (size_t i = 0; i < COUNT_OF(registrar->desks); i++)
        registrar->desks[i] = (struct desk){
            .registrar = registrar, .order.on_done = end_order, .call.on_end = end_count};
    sim_actor_join(sim, &registrar->actor);
    sim_actor_wake(&registrar->actor, 0);
    return registrar;
}

static int compare_runs(const void *left, const void *right)
{
    const struct id_run *a = left, *b = right;
    return a->worker != b->worker ? (a->worker > b->worker) - (a->worker < b->worker)
                                  : (a->first > b->first) - (a->first < b->first);
}

static void check_given(struct registrar *registrar)
{
    struct id_run *runs = registrar->given.items;
    if (runs)
        qsort(runs, registrar->given.count, sizeof *runs, compare_runs);
    for (size_t i = 1; i < registrar->given.count; i++)
        EXPECT_OR(runs[i].worker != runs[i - 1].worker ||
                      runs[i].first >= runs[i - 1].first + runs[i - 1].count,
                  "%s was given out twice",
                  runs[i].worker == COUNTER ? "a counter's value" : "a Snowflake id");
}

static void look_at_counter(struct sim_call *call, struct state *state)
{
    CONTAINER_OF(call, struct desk, call)->known_value = counter_get(state, BYTES("orders"));
}

static void check_sum(struct registrar *registrar)
{
    struct sim *sim = registrar->actor.sim;
    struct desk reader = {.call.look = look_at_counter};
    do {
        sim_read_start(sim_await_leader(sim), &reader.call);
        SIM_UNTIL(sim, !reader.call.node);
    } while (reader.call.code);
    EXPECT_OR(reader.known_value >= registrar->acknowledged &&
                  reader.known_value <= registrar->acknowledged + registrar->in_doubt,
              "the counter is at %" PRId64 ", with %" PRId64 " acknowledged and %" PRId64
              " in doubt",
              reader.known_value, registrar->acknowledged, registrar->in_doubt);
}

void registrar_finish(struct registrar *registrar)
{
    struct sim *sim = registrar->actor.sim;
    sim_actor_leave(&registrar->actor);
    VECTOR_EACH (node, sim->machines)
        lose_source(&registrar->actor, node);
    for (size_t i = 0; i < COUNT_OF(registrar->desks); i++)
        SIM_UNTIL(sim, !registrar->desks[i].call.node);
    check_given(registrar);
    check_sum(registrar);
    VECTOR_FREE(registrar->given);
    arena_free(&registrar->scratch);
    free(registrar);
}

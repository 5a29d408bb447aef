#include "sim/reshuffler.h"

#include "sim/admin.h"

#define MOST_MEMBERS 6
#define FOLLOW_UP_MS 30

static struct request draw_request(struct reshuffler *reshuffler, const struct members *members)
{
    struct sim *sim = reshuffler->actor.sim;
    uint8_t invited = reshuffler->invited;
    reshuffler->invited = 0;
    if (invited)
        return admin_join_request(invited);

    uint64_t id = members->items[random_below(&sim->random, members->count)].id;
    id = MIN(id, sim->machines.count); /* a member without a machine would leave a gap in the ids */
    uint64_t choice = random_below(&sim->random, 100);
    bool votes = random_chance(&sim->random, 65);
    if (choice < 25 && members->count < MOST_MEMBERS && sim->machines.count < SIM_MAX_ID) {
        reshuffler->invited = (uint8_t)(sim->machines.count + 1);
        return admin_invitation(reshuffler->invited, votes);
    }
    if (choice < 42)
        return admin_request(REQUEST_REMOVE_MEMBER, id, false);
    if (choice < 75)
        return admin_request(REQUEST_SET_VOTES, id, votes);
    if (choice < 90)
        return admin_request(REQUEST_HAND_OVER, votes ? id : 0, false);
    return admin_request(REQUEST_CHECK_REPLICAS, 0, false);
}

static void act(struct sim_actor *actor)
{
    struct reshuffler *reshuffler = CONTAINER_OF(actor, struct reshuffler, actor);
    struct sim *sim = actor->sim;
    struct sim_node *joiner = admin_prepare_next_machine(sim), *node = sim_any_machine(sim);
    if (joiner)
        sim_start(joiner);
    bool asks =
        !reshuffler->has_stopped && !reshuffler->call.node && node->node && sim_status(node).ready;
    if (asks)
        sim_write_start(node, &reshuffler->call,
                        draw_request(reshuffler, &node_state(node->node)->charter.members));
    sim_actor_wake(actor, asks && !reshuffler->invited
                              ? random_below(&sim->random, 2 * reshuffler->gap_ms)
                              : FOLLOW_UP_MS);
}

void reshuffler_start(struct reshuffler *reshuffler, struct sim *sim, uint64_t gap_ms)
{
    *reshuffler = (struct reshuffler){.actor.act = act, .gap_ms = gap_ms};
    sim_actor_join(sim, &reshuffler->actor);
    sim_actor_wake(&reshuffler->actor, random_below(&sim->random, gap_ms));
}

void reshuffler_stop(struct reshuffler *reshuffler)
{
    reshuffler->has_stopped = true;
    sim_actor_wake(&reshuffler->actor, 0);
}

void reshuffler_finish(struct reshuffler *reshuffler)
{
    struct sim *sim = reshuffler->actor.sim;
    SIM_UNTIL(sim, !reshuffler->call.node);
    SIM_UNTIL(sim,
              admin_members_have_settled(sim) &&
                  node_state(sim_leader(sim)->node)->charter.last_member_id == sim->machines.count);
    sim_actor_leave(&reshuffler->actor);
}

/* Wakes the actors when they are due, and tells them what happens to the nodes. */
#include "sim/sim.h"

void sim_actor_join(struct sim *sim, struct sim_actor *actor)
{
    actor->sim = sim;
    actor->due_ms = SIM_NEVER;
    DL_APPEND(sim->actors, actor);
}

void sim_actor_leave(struct sim_actor *actor)
{
    DL_DELETE(actor->sim->actors, actor);
}

void sim_actor_wake(struct sim_actor *actor, uint64_t delay_ms)
{
    struct sim *sim = actor->sim;
    actor->due_ms = MIN(actor->due_ms, sim->now_ms + delay_ms);
    sim->next_act_ms = MIN(sim->next_act_ms, actor->due_ms);
}

void sim_actors_act(struct sim *sim)
{
    if (sim->now_ms < sim->next_act_ms)
        return;
    sim->next_act_ms = SIM_NEVER;
    for (struct sim_actor *actor = sim->actors; actor; actor = actor->next) {
        if (actor->due_ms <= sim->now_ms) {
            actor->due_ms = SIM_NEVER;
            actor->act(actor);
        }
        sim->next_act_ms = MIN(sim->next_act_ms, actor->due_ms);
    }
}

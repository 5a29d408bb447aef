#include "sim/locksmith.h"

#include <stdio.h>

#include "state/named_locks.h"

static struct random *random_of(struct locksmith *smith)
{
    return &smith->actor.sim->random;
}

static void end_lock(struct sim_call *call)
{
    struct locksmith *smith = CONTAINER_OF(call, struct locksmith, call);
    EXPECT_OR(call->code != ERR_INTERNAL && call->code != ERR_MESSAGE_BADLY_FORMED,
              "a sound request was refused: %s", call->message);
    if (call->code)
        return;
    smith->fences[random_below(random_of(smith), COUNT_OF(smith->fences))] =
        MAX(call->fence, call->number);
    if (!call->fence)
        return;
    EXPECT_OR(call->fence <= smith->witness->locks.highest_fence,
              "a client heard of fence %" PRIu64 " before it had committed", call->fence);
    const struct lock *lock = lock_find(smith->witness->state, call->fence);
    EXPECT_OR(!lock || lock->session->id == call->session_id,
              "a client was given another's fence, %" PRIu64, call->fence);
    smith->actor.sim->tally[TALLY_REENTRIES] += call->fence <= smith->highest_fence_before;
}

static struct request draw_lock(struct locksmith *smith)
{
    struct random *random = random_of(smith);
    struct request request = {.kind = REQUEST_LOCK_NAME, .granted = RIGHT_EDIT};
    struct name_claim claim = {.name = random_chance(random, 70) ? BYTES("job") : BYTES("other")};
    claim.owner = random_chance(random, 80) ? NO_BYTES : BYTES("thread");
    claim.is_shared = random_chance(random, 50);
    claim.holds = RANDOM_PICK(random, UNSTATED_HOLDS, 1, 1);
    request.lock.wait_ms = RANDOM_PICK(random, 0, 100, 2000);
    request.ttl_ms = RANDOM_PICK(random, SESSION_MIN_TTL_MS, 1500);
    request.text = name_claim_pack(&smith->scratch, &claim);
    return request;
}

static void start_call(struct locksmith *smith, struct sim_node *node)
{
    uint64_t *fence = &smith->fences[random_below(random_of(smith), COUNT_OF(smith->fences))];
    const struct lock *lock = lock_find(smith->witness->state, *fence);
    struct request request =
        lock ? (struct request){.kind = REQUEST_UNLOCK, .fence = *fence} : draw_lock(smith);
    request.author.user = bytes_of(smith->name);
    request.session_key = (struct bytes){smith->name, sizeof smith->name};
    smith->highest_fence_before = smith->witness->locks.highest_fence;
    smith->call.on_end = lock ? NULL : end_lock;
    sim_write_start(node, &smith->call, request);
}

static void act(struct sim_actor *actor)
{
    struct locksmith *smith = CONTAINER_OF(actor, struct locksmith, actor);
    struct sim_node *node = sim_any_machine(actor->sim);
    arena_clear(&smith->scratch);
    if (!smith->call.node && node->node && sim_status(node).ready)
        start_call(smith, node);
    sim_actor_wake(actor, random_below(random_of(smith), 2 * smith->gap_ms));
}

void locksmith_start(struct locksmith *smith, struct witness *witness, unsigned number,
                     uint64_t gap_ms)
{
    *smith = (struct locksmith){.actor.act = act, .witness = witness, .gap_ms = gap_ms};
    snprintf(smith->name, sizeof smith->name, "locksmith%u", (uint8_t)number);
    arena_init(&smith->scratch);
    sim_actor_join(witness->actor.sim, &smith->actor);
    sim_actor_wake(&smith->actor, 0);
}

void locksmith_finish(struct locksmith *smith)
{
    sim_actor_leave(&smith->actor);
    SIM_UNTIL(smith->actor.sim, !smith->call.node);
    arena_free(&smith->scratch);
}

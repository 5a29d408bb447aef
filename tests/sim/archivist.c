#include "sim/archivist.h"

#include <stdio.h>

#define READING_PERCENT 30
#define RESTORING_PERCENT 20 /* of the versions that it has read */

static struct random *random_of(struct archivist *archivist)
{
    return &archivist->actor.sim->random;
}

static void end_write(struct sim_call *call)
{
    struct archivist *archivist = CONTAINER_OF(call, struct archivist, call);
    uint64_t *tally = archivist->actor.sim->tally;
    EXPECT_OR(call->code != ERR_INTERNAL && call->code != ERR_MESSAGE_BADLY_FORMED,
              "a sound request was refused: %s", call->message);
    if (call->code)
        return;
    tally[TALLY_NAMINGS] += archivist->call_kind == REQUEST_NAME_VERSION;
    tally[TALLY_PURGES] += archivist->call_kind == REQUEST_PURGE;
    if (archivist->call_kind != REQUEST_RESTORE)
        return;
    tally[TALLY_RESTORES]++;
    EXPECT_OR(chronicle_digest(archivist->chronicle, call->version) ==
                  chronicle_digest(archivist->chronicle, archivist->replay.target),
              "version %" PRIu64 " is not version %" PRIu64 ", which it restored", call->version,
              archivist->replay.target);
}

static void start_write(struct archivist *archivist, struct request request)
{
    bool purges = request.kind == REQUEST_PURGE;
    archivist->chronicle->may_be_purged |= purges;
    request.author.user = purges ? BYTES(PURGER) : bytes_of(archivist->name);
    request.session_key = (struct bytes){archivist->name, sizeof archivist->name};
    archivist->call_kind = request.kind;
    archivist->call.on_end = end_write;
    sim_write_start(archivist->node, &archivist->call, request);
}

static void restore(struct archivist *archivist)
{
    const struct checkpoint_reader *past = &archivist->replay.content;
    struct delta_builder content = {.arena = &archivist->scratch};
    struct rope_cursor cursor = rope_seek(&past->rope, 0);
    for (struct component run; rope_take(&cursor, SIZE_MAX, &run);)
        delta_push(&content, run);
    start_write(archivist, (struct request){.kind = REQUEST_RESTORE,
                                            .document_key = archivist->chronicle->key,
                                            .version = past->version,
                                            .type = past->type,
                                            .delta = delta_finish(&content)});
}

static void stop_replaying(struct archivist *archivist)
{
    replay_free(&archivist->replay);
    archivist->is_replaying = false;
}

static void finish_replay(struct archivist *archivist)
{
    const struct replay *replay = &archivist->replay;
    uint64_t *tally = archivist->actor.sim->tally;
    chronicle_confirm(archivist->chronicle, replay);
    tally[TALLY_REPLAYS]++;
    tally[TALLY_CHECKPOINT_REPLAYS] += replay->content.next_part > 0;
    tally[TALLY_NAMED_REPLAYS] += replay->target < replay->oldest_version;
    if (replay->content.type && random_chance(random_of(archivist), RESTORING_PERCENT))
        restore(archivist);
}

/* The node goes on between two steps: it merges, cuts, evicts, is deposed or gets a new store. */
static void step_replay(struct archivist *archivist)
{
    struct sim *sim = archivist->actor.sim;
    struct error error;
    if (!replay_step(&archivist->replay, node_documents(archivist->node->node),
                     archivist->chronicle->key, &error)) {
        EXPECT_OR(error.code == ERR_HISTORY_TRIMMED &&
                      (sim->options.history_ms || archivist->chronicle->may_be_purged),
                  "a past version cannot be read: %s", error.message);
        sim->tally[TALLY_TRIMMED_READS]++;
    } else if (replay_is_done(&archivist->replay)) {
        finish_replay(archivist);
    } else {
        return;
    }
    stop_replaying(archivist);
}

/* Chooses a version by its time, by a name or by its number. */
static void look(struct sim_call *call, struct state *state)
{
    struct archivist *archivist = CONTAINER_OF(call, struct archivist, call);
    struct random *random = random_of(archivist);
    struct document *document = document_find(state, archivist->chronicle->key);
    const struct version_names *names = past_names(state, document);
    uint64_t oldest = archivist->found_oldest_version = document->oldest_version;
    archivist->found_version = document->version;
    if (archivist->time_ms)
        archivist->replay.target = past_version_at(state, document, archivist->time_ms);
    else if (names->list.count && random_chance(random, 40))
        archivist->replay.target =
            names->list.items[random_below(random, names->list.count)].version;
    else
        archivist->replay.target =
            random_between(random, random_chance(random, 90) ? oldest : 0, document->version);
}

static void end_read(struct sim_call *call)
{
    struct archivist *archivist = CONTAINER_OF(call, struct archivist, call);
    archivist->is_replaying = !call->code;
    if (call->code || !archivist->time_ms)
        return;
    uint64_t expected = chronicle_version_at(archivist->chronicle, archivist->time_ms);
    expected = MAX(MIN(expected, archivist->found_version), archivist->found_oldest_version);
    EXPECT_OR(archivist->replay.target == expected,
              "a time led to version %" PRIu64 " instead of %" PRIu64, archivist->replay.target,
              expected);
}

static void start_read(struct archivist *archivist)
{
    struct random *random = random_of(archivist);
    const struct chronicle *chronicle = archivist->chronicle;
    archivist->time_ms = 0;
    if (chronicle->edits.count && random_chance(random, 25)) {
        archivist->time_ms =
            chronicle->edits.items[random_below(random, chronicle->edits.count)].time_ms;
        archivist->time_ms -= random_below(random, 2);
    }
    archivist->call.on_end = end_read;
    sim_read_start(archivist->node, &archivist->call);
}

static void start_deed(struct archivist *archivist)
{
    struct random *random = random_of(archivist);
    struct state *committed = archivist->witness->state;
    archivist->node = sim_any_machine(archivist->actor.sim);
    if (!archivist->node->node || !sim_status(archivist->node).ready)
        return;
    archivist->chronicle = &archivist->witness->chronicles[random_below(random, SHELVES)];
    if (random_chance(random, READING_PERCENT)) {
        start_read(archivist);
        return;
    }
    struct document *document = document_find(committed, archivist->chronicle->key);
    document_text(committed, document);
    start_write(archivist,
                shelf_request_draw(&archivist->scratch, random, &archivist->habits, document));
}

static void act(struct sim_actor *actor)
{
    struct archivist *archivist = CONTAINER_OF(actor, struct archivist, actor);
    arena_clear(&archivist->scratch);
    if (archivist->is_replaying)
        step_replay(archivist);
    else if (!archivist->call.node)
        start_deed(archivist);
    sim_actor_wake(actor, random_below(random_of(archivist), 2 * archivist->habits.gap_ms));
}

static void lose_node(struct sim_actor *actor, struct sim_node *node)
{
    struct archivist *archivist = CONTAINER_OF(actor, struct archivist, actor);
    if (archivist->node == node)
        stop_replaying(archivist);
}

void archivist_start(struct archivist *archivist, struct witness *witness, unsigned number,
                     struct archivist_habits habits)
{
    *archivist = (struct archivist){.actor = {.act = act, .before_crash = lose_node},
                                    .witness = witness,
                                    .habits = habits,
                                    .call.look = look};
    snprintf(archivist->name, sizeof archivist->name, "archivist%u", (uint8_t)number);
    arena_init(&archivist->scratch);
    sim_actor_join(witness->actor.sim, &archivist->actor);
    sim_actor_wake(&archivist->actor, 0);
}

void archivist_finish(struct archivist *archivist)
{
    sim_actor_leave(&archivist->actor);
    SIM_UNTIL(archivist->actor.sim, !archivist->call.node);
    stop_replaying(archivist);
    arena_free(&archivist->scratch);
}

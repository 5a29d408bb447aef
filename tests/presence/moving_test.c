/* Clients keep what they show when they move to another node, as the stock client does. Whatever
 * happens to links and to a minority of the nodes, they must end up showing just who is there. */
#include "node/presence.h"
#include "sim/calls.h"
#include "sim/testing.h"

#define CHANNEL BYTES("room")
#define DOCUMENT "a"
#define SEATS 6
#define ROUNDS 4
#define STEPS_PER_ROUND 50
#define MAX_VISITORS (ROUNDS * STEPS_PER_ROUND + 1)
#define QUIET_MS 6000
#define FORGOTTEN_MS 65000
#define MORE_THAN_ARE_KEPT 12000

struct visitor {
    uint16_t name; /* also its presence id; 0 while the seat is empty */
    char id[8];
    bool has_presence;
    uint64_t pv;
    struct sim_node *node; /* NULL while it has no connection */
    struct presence_owner owner;
    struct watcher watcher;
    bool shows[MAX_VISITORS];
};

struct room {
    struct sim *sim;
    struct visitor seats[SEATS];
    uint16_t arrivals;
    unsigned crashed; /* in this round */
};

static bool offer(struct watcher *watcher, struct slot *slot, bool is_urgent)
{
    (void)is_urgent;
    uint64_t name;
    EXPECT(bytes_to_number(slot->key, &name) && name < MAX_VISITORS);
    CONTAINER_OF(watcher, struct visitor, watcher)->shows[name] = slot->shown.is_visible;
    return true;
}

static struct statement statement_of(const char *client, bool is_null)
{
    return (struct statement){.user = BYTES("user"),
                              .client = bytes_of(client),
                              .payload = is_null ? NO_BYTES : BYTES("\x01"),
                              .version = 1};
}

static void say(struct visitor *visitor, bool has_presence)
{
    struct presence_update update = {CHANNEL, bytes_of(visitor->id),
                                     visitor->name % 2 ? sim_document_key(DOCUMENT) : NO_BYTES,
                                     statement_of(visitor->id, !has_presence)};
    update.statement.pv = visitor->pv++;
    struct error error;
    EXPECT(presence_submit(visitor->node->node, &visitor->owner, &update, &error));
    visitor->has_presence = has_presence;
    visitor->node->needs_turn = true;
}

static void enter(struct visitor *visitor, struct sim_node *node)
{
    struct statement who = statement_of(visitor->id, false);
    struct error error;
    visitor->node = node;
    EXPECT(presence_watch(node->node, &visitor->owner, &visitor->watcher, CHANNEL, &who, &error));
    say(visitor, visitor->has_presence);
}

static void leave(struct visitor *visitor)
{
    if (!visitor->node)
        return;
    presence_unwatch(visitor->node->node, &visitor->owner, &visitor->watcher);
    visitor->node->needs_turn = true;
    visitor->node = NULL;
    visitor->watcher.is_returning = true;
}

static void act_as_visitor(struct room *room)
{
    struct sim *sim = room->sim;
    struct visitor *visitor = &room->seats[random_below(&sim->random, SEATS)];
    struct sim_node *node = sim_any_machine(sim);
    if (!visitor->name) {
        *visitor = (struct visitor){
            .name = ++room->arrivals, .has_presence = true, .watcher.offer = offer};
        snprintf(visitor->id, sizeof visitor->id, "%u", visitor->name);
    }
    if (random_chance(&sim->random, 20)) {
        leave(visitor);
        visitor->name = 0;
    } else if (!visitor->node && node->node) {
        enter(visitor, node);
    } else if (random_chance(&sim->random, 30)) {
        leave(visitor);
    } else if (visitor->node) {
        say(visitor, random_chance(&sim->random, 75));
    }
}

static void crash(struct room *room, struct sim_node *node)
{
    unsigned crashed = room->crashed | SIM_SET(node->id);
    if (!node->node || (size_t)__builtin_popcount(crashed) > room->sim->machines.count / 2)
        return;
    room->crashed = crashed;
    for (struct visitor *visitor = room->seats; visitor < room->seats + SEATS; visitor++)
        if (visitor->node == node)
            leave(visitor);
    sim_crash(node);
}

static void cause_trouble(struct room *room)
{
    struct sim *sim = room->sim;
    struct sim_node *node = sim_any_machine(sim), *other = sim_any_machine(sim);
    uint64_t kind = random_below(&sim->random, 6);
    if (kind == 0 && node != other)
        sim_reset_link(sim, node->id, other->id);
    else if (kind == 1 && node != other)
        sim_block(sim, node->id, other->id);
    else if (kind == 2)
        sim_partition(sim, SIM_SET(node->id) | SIM_SET(other->id));
    else if (kind == 3)
        sim_start_all(sim);
    else
        crash(room, node);
}

static void expect_true_view(const struct room *room, const struct visitor *viewer)
{
    bool is_there[MAX_VISITORS] = {0};
    for (const struct visitor *other = room->seats; other < room->seats + SEATS; other++)
        is_there[other->name] = other->name && other != viewer && other->has_presence;
    for (unsigned name = 1; name < MAX_VISITORS; name++)
        EXPECT_OR(viewer->shows[name] == is_there[name], "visitor %u %s visitor %u", viewer->name,
                  is_there[name] ? "misses" : "still shows", name);
}

/* What has crashed may stay down while the views are judged. */
static void come_to_rest(struct room *room)
{
    struct sim *sim = room->sim;
    sim_heal(sim);
    if (random_chance(&sim->random, 50))
        sim_start_all(sim);
    for (struct visitor *visitor = room->seats; visitor < room->seats + SEATS; visitor++)
        while (visitor->name && !visitor->node) {
            struct sim_node *node = sim_any_machine(sim);
            if (node->node)
                enter(visitor, node);
        }
    sim_run(sim, QUIET_MS);
    for (struct visitor *visitor = room->seats; visitor < room->seats + SEATS; visitor++)
        if (visitor->name)
            expect_true_view(room, visitor);
    sim_start_all(sim);
    sim_run(sim, QUIET_MS / 4);
    room->crashed = 0;
}

static void each_shows_just_who_is_there(struct sim *sim)
{
    struct room room = {.sim = sim};
    EXPECT_DONE(sim_put(sim_boot(sim), DOCUMENT, 4));
    VECTOR_EACH (node, sim->machines)
        node->wall_clock_error_ms = (int64_t)random_below(&sim->random, 10000);
    for (size_t round = 0; round < ROUNDS; round++) {
        for (size_t step = 0; step < STEPS_PER_ROUND; step++) {
            if (random_chance(&sim->random, 12))
                cause_trouble(&room);
            else
                act_as_visitor(&room);
            sim_run(sim, RANDOM_PICK(&sim->random, 0, 0, 1, 5, 30, 400));
        }
        come_to_rest(&room);
    }
    for (size_t i = 0; i < SEATS; i++)
        leave(&room.seats[i]);
}

static void nodes_do_not_remind_each_other_for_ever(struct sim *sim)
{
    struct sim_node *node = sim_boot(sim);
    struct presence_owner owner = {0};
    for (unsigned i = 0; i < MORE_THAN_ARE_KEPT; i++) {
        char id[8];
        snprintf(id, sizeof id, "%u", i);
        struct presence_update update = {CHANNEL, bytes_of(id), NO_BYTES, statement_of(id, false)};
        struct error error;
        EXPECT(presence_submit(node->node, &owner, &update, &error));
        presence_leave(node->node, &owner);
        node->needs_turn = true;
        sim_run(sim, i % 1000 == 0);
    }
    sim_run(sim, QUIET_MS);
    sim_reset_link(sim, 1, 2);
    sim_run(sim, QUIET_MS);
    uint64_t mentions = sim->delivered[FRAME_PRESENCE_MENTION];
    sim_run(sim, FORGOTTEN_MS);
    EXPECT(sim->delivered[FRAME_PRESENCE_MENTION] == mentions);
    VECTOR_EACH (each, sim->machines)
        EXPECT(!presence_channel(each->node, CHANNEL));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(each_shows_just_who_is_there, .voters = 3, .seeds = 30),
        SCENARIO(each_shows_just_who_is_there, .voters = 5, .seeds = 10),
        SCENARIO(nodes_do_not_remind_each_other_for_ever, .voters = 3, .seeds = 1),
    };
    return RUN_TESTS(tests, argc, argv);
}

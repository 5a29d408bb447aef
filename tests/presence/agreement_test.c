/* Clients of two users fight over a few presence ids while nodes crash and links fail. Once all is
 * quiet, every node must hold exactly what the nodes' own clients hold, and every subscriber must
 * have been told exactly that. */
#include "node/presence.h"
#include "sim/calls.h"
#include "sim/testing.h"

#define CHANNEL BYTES("room")
#define DOCUMENT "a"
#define SOCKETS 8
#define CLIENTS 4
#define IDS 3
#define STEPS 150
#define QUIET_MS 6000

struct socket {
    struct sim_node *node; /* NULL while it is closed */
    struct presence_owner owner;
    struct watcher watcher;
    char user, client;
    bool is_slow;
    int64_t view[IDS]; /* what it was last told, or -1 */
};

struct world {
    struct sim *sim;
    struct socket sockets[SOCKETS];
    struct sim_call edit;
    uint64_t version, moves;
};

static const char id_names[IDS] = {'x', 'y', 'z'};

/* Each move has a payload of its own: its number, packed. */
static int64_t move_of(const struct statement *said)
{
    return (int64_t)bytes_get_number(said->payload.data + 1, 2);
}

static bool offer(struct watcher *watcher, struct slot *slot, bool is_urgent)
{
    struct socket *socket = CONTAINER_OF(watcher, struct socket, watcher);
    if (socket->is_slow && !is_urgent)
        return false;
    EXPECT(!slot->document || !slot->shown.is_visible ||
           slot->shown.version == slot->document->version);
    socket->view[slot->key.data[0] - 'x'] =
        slot->shown.is_visible ? move_of(slot->shown.statement) : -1;
    return true;
}

static struct statement statement_of(struct socket *socket, struct bytes payload)
{
    return (struct statement){
        .user = {&socket->user, 1}, .client = {&socket->client, 1}, .payload = payload};
}

static void open_socket(struct socket *socket, struct sim_node *node, uint64_t client)
{
    *socket = (struct socket){.node = node,
                              .watcher.offer = offer,
                              .user = (char)('a' + client % 2),
                              .client = (char)('0' + client),
                              .view = {-1, -1, -1}};
    struct statement who = statement_of(socket, BYTES("\x01"));
    struct error error;
    EXPECT(presence_watch(node->node, &socket->owner, &socket->watcher, CHANNEL, &who, &error));
}

static void close_socket(struct socket *socket)
{
    presence_leave(socket->node->node, &socket->owner);
    presence_unwatch(socket->node->node, &socket->owner, &socket->watcher);
    socket->node = NULL;
}

static void set(struct world *world, struct socket *socket, uint64_t id, bool is_null)
{
    char packed[3] = {(char)0xcd};
    bytes_put_number(packed + 1, 2, ++world->moves);
    struct presence_update update = {
        CHANNEL, (struct bytes){&id_names[id], 1}, id ? sim_document_key(DOCUMENT) : NO_BYTES,
        statement_of(socket, (struct bytes){packed, is_null ? 0 : sizeof packed})};
    update.statement.pv = world->moves;
    update.statement.version = random_between(&world->sim->random, 1, world->version);
    struct error error;
    EXPECT(presence_submit(socket->node->node, &socket->owner, &update, &error) ||
           error.code == ERR_FORBIDDEN);
    socket->node->needs_turn = true;
}

static void act_as_client(struct world *world)
{
    struct sim *sim = world->sim;
    struct socket *socket = &world->sockets[random_below(&sim->random, SOCKETS)];
    struct sim_node *node = socket->node ? socket->node : sim_any_machine(sim);
    if (!node->node)
        return;
    node->needs_turn = true;
    if (!socket->node)
        open_socket(socket, node, random_below(&sim->random, CLIENTS));
    else if (random_chance(&sim->random, 15))
        close_socket(socket);
    else if (random_chance(&sim->random, 10))
        socket->is_slow = !socket->is_slow;
    else {
        bool is_null = random_chance(&sim->random, 25);
        set(world, socket, random_below(&sim->random, IDS), is_null);
    }
}

static void crash(struct world *world, struct sim_node *node)
{
    for (struct socket *socket = world->sockets; socket < world->sockets + SOCKETS; socket++)
        if (socket->node == node)
            close_socket(socket);
    sim_crash(node);
}

static void cause_trouble(struct world *world)
{
    struct sim *sim = world->sim;
    struct sim_node *node = sim_any_machine(sim), *other = sim_any_machine(sim);
    uint64_t kind = random_below(&sim->random, 6);
    if (kind == 0 && node != other) {
        sim_reset_link(sim, node->id, other->id);
    } else if (kind == 1) {
        sim_partition(sim, SIM_SET(node->id));
    } else if (kind == 2 && node->node) {
        crash(world, node);
    } else if (kind == 3 && node->node && !world->edit.node) {
        world->version = MAX(world->version, world->edit.version);
        sim_put_start(node, &world->edit, DOCUMENT, 4);
    } else {
        sim_heal(sim);
        sim_start_all(sim);
    }
}

static const struct slot *live_slot(const struct sim_node *node, size_t id)
{
    const struct channel *channel = presence_channel(node->node, CHANNEL);
    struct slot *slot = NULL;
    if (channel)
        TABLE_FIND(channel->slots, ((struct bytes){&id_names[id], 1}), slot);
    return slot && slot_is_live(slot) ? slot : NULL;
}

static void expect_agreement(struct world *world, size_t id)
{
    const struct statement *truth = NULL;
    VECTOR_EACH (node, world->sim->machines) {
        const struct slot *slot = live_slot(node, id);
        EXPECT(!truth || !slot || !slot->owner);
        truth = slot && slot->owner ? slot->latest : truth;
    }
    int64_t expected = truth ? move_of(truth) : -1;
    VECTOR_EACH (node, world->sim->machines) {
        const struct slot *slot = live_slot(node, id);
        EXPECT((slot ? move_of(slot->latest) : -1) == expected);
    }
    /* A client is not told of its own, so it may still show whom it took the id from. */
    for (struct socket *socket = world->sockets; socket < world->sockets + SOCKETS; socket++)
        if (socket->node && truth && truth->client.data[0] != socket->client)
            EXPECT(socket->view[id] == expected);
}

static void all_agree_in_the_end(struct sim *sim)
{
    struct world world = {.sim = sim, .version = 1};
    EXPECT_DONE(sim_put(sim_boot(sim), DOCUMENT, 4));
    VECTOR_EACH (node, sim->machines)
        node->wall_clock_error_ms = (int64_t)random_below(&sim->random, 3000);
    for (size_t step = 0; step < STEPS; step++) {
        if (random_chance(&sim->random, 15))
            cause_trouble(&world);
        else
            act_as_client(&world);
        sim_run(sim, RANDOM_PICK(&sim->random, 0, 0, 0, 1, 5, 30, 400));
    }
    sim_heal(sim);
    sim_start_all(sim);
    for (size_t i = 0; i < SOCKETS; i++)
        world.sockets[i].is_slow = false;
    sim_run(sim, QUIET_MS);
    EXPECT(!world.edit.node);
    for (size_t id = 0; id < IDS; id++)
        expect_agreement(&world, id);

    for (size_t i = 0; i < SOCKETS; i++)
        if (world.sockets[i].node)
            close_socket(&world.sockets[i]);
    sim_run(sim, QUIET_MS);
    for (size_t id = 0; id < IDS; id++)
        expect_agreement(&world, id);
}

/* The null never leaves its node, since the other user's value replaces it first. */
static void an_id_changes_hands_within_a_turn(struct sim *sim)
{
    struct world world = {.sim = sim, .version = 1};
    struct socket *old = world.sockets, *renewed = old + 1, *stranger = old + 2;
    sim_boot(sim);
    open_socket(old, &sim->nodes[1], 0);
    open_socket(renewed, &sim->nodes[2], 0);
    open_socket(stranger, &sim->nodes[2], 1);
    set(&world, old, 0, false);
    sim_run(sim, QUIET_MS);
    set(&world, renewed, 0, true);
    set(&world, stranger, 0, false);
    sim_run(sim, QUIET_MS);
    expect_agreement(&world, 0);
    for (struct socket *socket = old; socket <= stranger; socket++)
        close_socket(socket);
}

static void a_cluster_without_presence_sends_none(struct sim *sim)
{
    EXPECT_DONE(sim_put(sim_boot(sim), DOCUMENT, 4));
    sim_reset_link(sim, 1, 2);
    sim_run(sim, QUIET_MS);
    EXPECT(!sim->delivered[FRAME_PRESENCE] && !sim->delivered[FRAME_PRESENCE_ANEW]);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(all_agree_in_the_end, .voters = 3, .seeds = 30),
        SCENARIO(an_id_changes_hands_within_a_turn, .voters = 3, .seeds = 1),
        SCENARIO(a_cluster_without_presence_sends_none, .voters = 3, .seeds = 1),
    };
    return RUN_TESTS(tests, argc, argv);
}

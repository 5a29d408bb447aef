#include "sim/admin.h"

#include "node/parts.h"

#define INVITATION_TTL_MS 600000

static struct bytes secret_of(uint8_t number)
{
    static char secret[INVITE_HASH_BYTES];
    return (struct bytes){memset(secret, number, sizeof secret), sizeof secret};
}

struct request admin_invitation(uint8_t number, bool votes)
{
    return (struct request){.kind = REQUEST_INVITE,
                            .ttl_ms = INVITATION_TTL_MS,
                            .cluster = {.votes = votes, .secret = secret_of(number)}};
}

struct request admin_join_request(uint8_t number)
{
    static struct sim_address address;
    address = sim_address(number);
    return (struct request){.kind = REQUEST_JOIN,
                            .cluster = {.secret = secret_of(number),
                                        .address = bytes_of(address.text),
                                        .nonce = number,
                                        .cluster_version = CLUSTER_VERSION}};
}

/* The charter of a node that has heard of member `id`, or NULL. */
static const struct charter *find_charter_with(struct sim *sim, uint64_t id)
{
    VECTOR_EACH (node, sim->machines)
        if (node->node && members_find(&node_state(node->node)->charter.members, id))
            return &node_state(node->node)->charter;
    return NULL;
}

struct sim_node *admin_admit(struct sim *sim, bool votes)
{
    uint8_t id = (uint8_t)(sim->machines.count + 1);
    EXPECT_DONE(sim_insist(sim, admin_invitation(id, votes)));
    struct sim_call joined = sim_insist(sim, admin_join_request(id));
    EXPECT_DONE(joined);
    EXPECT(joined.number == id);

    struct buffer members = {0};
    SIM_UNTIL(sim, find_charter_with(sim, id));
    members_encode(&find_charter_with(sim, id)->members, &members);
    struct sim_node *node = sim_add_machine(sim, id);
    meta_store_blank(node->store, buffer_bytes(&members));
    buffer_free(&members);
    return node;
}

void admin_outrun(struct sim_node *follower)
{
    struct sim *sim = follower->sim;
    struct sim_node *leader = sim_await_leader(sim);
    uint64_t needed_index = sim_status(leader).last_index + 1;
    for (int id = 'A'; id <= 'Z'; id++)
        EXPECT_DONE(sim_put(leader, (char[]){(char)id, 0}, 200));
    VECTOR_EACH (node, sim->machines)
        SIM_UNTIL(sim, node == follower || !node->node ||
                           log_first_index(consensus_log(node->node->consensus)) > needed_index);
}

void admin_leave_behind(struct sim_node *follower)
{
    sim_crash(follower);
    admin_outrun(follower);
}

bool admin_is_voter(const struct sim_node *viewer, uint64_t id)
{
    const struct member *member = members_find(sim_status(viewer).members, id);
    return member && member->votes;
}

bool admin_members_have_settled(struct sim *sim)
{
    const struct sim_node *leader = sim_leader(sim);
    if (!leader)
        return false;
    struct node_status status = sim_status(leader);
    const struct members *wanted = &node_state(leader->node)->charter.members;
    VECTOR_EACH (member, *wanted)
        if (!members_find(status.members, member->id) ||
            admin_is_voter(leader, member->id) != member->votes)
            return false;
    return status.members->count == wanted->count &&
           consensus_members_index(leader->node->consensus) <= status.commit_index;
}

static void leave_and_return(struct sim_node *node)
{
    if (!node->node)
        return;
    node_leave(node->node);
    sim_run(node->sim, random_below(&node->sim->random, 2 * SIM_ELECTION_TIMEOUT_MS));
    if (node->node)
        sim_crash(node);
}

void admin_act_at_random(struct sim *sim)
{
    if (random_below(&sim->random, 500) || !sim_leader(sim))
        return;
    const struct members *members = &node_state(sim_leader(sim)->node)->charter.members;
    uint64_t id = members->items[random_below(&sim->random, members->count)].id;
    uint64_t choice = random_below(&sim->random, 100);
    bool votes = random_chance(&sim->random, 65);
    if (choice < 25 && members->count < 6 && sim->machines.count < SIM_MAX_ID)
        sim_start(admin_admit(sim, votes));
    else if (choice < 40)
        sim_insist(sim, admin_request(REQUEST_REMOVE_MEMBER, id, false));
    else if (choice < 70)
        sim_insist(sim, admin_request(REQUEST_SET_VOTES, id, votes));
    else if (choice < 85)
        sim_insist(sim, admin_request(REQUEST_HAND_OVER, votes ? id : 0, false));
    else if (choice < 92)
        sim_insist(sim, admin_request(REQUEST_CHECK_REPLICAS, 0, false));
    else
        leave_and_return(&sim->nodes[id]);
}

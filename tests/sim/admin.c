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

struct sim_node *admin_prepare_next_machine(struct sim *sim)
{
    uint64_t id = sim->machines.count + 1;
    VECTOR_EACH (informed, sim->machines) {
        const struct state *state = informed->node ? node_state(informed->node) : NULL;
        if (!state || !members_find(&state->charter.members, id) ||
            state->charter_index > sim_status(informed).applied_index)
            continue;
        struct buffer members = {0};
        members_encode(&state->charter.members, &members);
        struct sim_node *node = sim_add_machine(sim, id);
        meta_store_blank(node->store, buffer_bytes(&members));
        buffer_free(&members);
        return node;
    }
    return NULL;
}

struct sim_node *admin_admit(struct sim *sim, bool votes)
{
    uint8_t id = (uint8_t)(sim->machines.count + 1);
    EXPECT_DONE(sim_insist(sim, admin_invitation(id, votes)));
    struct sim_call joined = sim_insist(sim, admin_join_request(id));
    EXPECT_DONE(joined);
    EXPECT(joined.number == id);
    SIM_UNTIL(sim, admin_prepare_next_machine(sim));
    return &sim->nodes[id];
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

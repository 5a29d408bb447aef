/* admin: what an administrator does to a simulated cluster. */
#pragma once

#include "sim/calls.h"

/* For REQUEST_REMOVE_MEMBER, SET_VOTES, HAND_OVER and CHECK_REPLICAS. */
static inline struct request admin_request(enum request_kind kind, uint64_t id, bool votes)
{
    return (struct request){.kind = kind, .cluster = {.member_id = id, .votes = votes}};
}

/* The invitation whose secret is `number` over and over. Valid until the next call of either. */
struct request admin_invitation(uint8_t number, bool votes);

/* Uses that invitation, for the machine with the address of node `number`. */
struct request admin_join_request(uint8_t number);

/* NULL unless a node knows that the next member's admission has committed. It is not started. */
struct sim_node *admin_prepare_next_machine(struct sim *sim);

/* Invites and admits a new member, and prepares its machine. It is not started. */
struct sim_node *admin_admit(struct sim *sim, bool votes);

/* Writes until no other node's log has what the follower needs next. It must be cut off. */
void admin_outrun(struct sim_node *follower);

/* Crashes it first. */
void admin_leave_behind(struct sim_node *follower);

/* Whether there is a leader, whose members have committed and are those of the charter. */
bool admin_members_have_settled(struct sim *sim);

/* By the members that `viewer` has in its log. */
bool admin_is_voter(const struct sim_node *viewer, uint64_t id);

/* Decides administrators' requests. Each changes only the charter, and is safe to repeat. */
#include "state/decide.h"

#include <inttypes.h>

/* A spent invitation is kept only so that its member can repeat a join whose answer was lost. */
static bool is_of_no_use(const struct invite *invite, const struct charter *charter,
                         uint64_t wall_clock_ms)
{
    return invite->expires_ms <= wall_clock_ms ||
           (invite->member_id && !members_find(&charter->members, invite->member_id));
}

static bool decide_invite(struct decision *decision, struct charter *charter)
{
    const struct request *request = &decision->request;
    for (size_t i = charter->invites.count; i-- > 0;)
        if (is_of_no_use(&charter->invites.items[i], charter, decision->wall_clock_ms))
            VECTOR_REMOVE(charter->invites, i, 1);
    if (charter->invites.count == INVITES_MAX)
        return REFUSE(decision, ERR_CHANGE_REFUSED, "%d invitations are open already", INVITES_MAX);
    struct invite *invite = &charter->invites.items[charter->invites.count++];
    *invite = (struct invite){.expires_ms = decision->wall_clock_ms + request->ttl_ms,
                              .votes = request->cluster.votes};
    memcpy(invite->hash, request->cluster.secret.data, INVITE_HASH_BYTES);
    return true;
}

static bool check_room_for_voter(struct decision *decision, const struct charter *charter)
{
    return members_count_voters(&charter->members) < VOTERS_MAX ||
           REFUSE(decision, ERR_CHANGE_REFUSED, "a cluster can have at most %d voters", VOTERS_MAX);
}

static bool check_address_is_free(struct decision *decision, const struct members *members)
{
    VECTOR_EACH (member, *members)
        if (bytes_equal(bytes_of(member->address), decision->request.cluster.address))
            return REFUSE(decision, ERR_CHANGE_REFUSED,
                          "node %" PRIu64 " has the address %s; remove that member first",
                          member->id, member->address);
    return true;
}

static bool decide_join(struct decision *decision, struct charter *charter)
{
    const struct cluster_request *join = &decision->request.cluster;
    const struct invite *found =
        charter_find_invite(charter, join->secret, decision->wall_clock_ms);
    if (!found || (found->member_id && found->joiner_nonce != join->nonce))
        return REFUSE(decision, ERR_UNAUTHORIZED, INVITE_REFUSAL);
    decision->result.number = found->member_id;
    if (found->member_id)
        return false;
    if (join->cluster_version < charter->cluster_version)
        return REFUSE(decision, ERR_CHANGE_REFUSED,
                      "the cluster is at version %" PRIu64
                      ", and the new node supports only %" PRIu64,
                      charter->cluster_version, join->cluster_version);
    if (!member_address_is_valid(join->address))
        return REFUSE(decision, ERR_CHANGE_REFUSED,
                      "a node's address must have 1 to %d bytes, none of them zero",
                      ADDRESS_MAX_BYTES - 1);
    if (!check_address_is_free(decision, &charter->members) ||
        !check_address_is_free(decision, &decision->standing->members) ||
        (found->votes && !check_room_for_voter(decision, charter)))
        return false;
    if (!charter_add_member(charter, join->address, found->votes))
        return REFUSE(decision, ERR_CHANGE_REFUSED, "a cluster can have at most %d members",
                      MEMBERS_MAX);

    struct invite *invite = &charter->invites.items[found - charter->invites.items];
    invite->joiner_nonce = join->nonce;
    invite->member_id = decision->result.number = charter->last_member_id;
    return true;
}

bool standing_keeps_quorum(const struct standing *standing, const struct members *wanted,
                           size_t *voters, size_t *reachable)
{
    *voters = *reachable = 0;
    for (size_t i = 0; i < standing->members.count; i++) {
        const struct member *member = members_find(wanted, standing->members.items[i].id);
        if (member && member->votes && standing->members.items[i].votes) {
            ++*voters;
            *reachable += standing->reachable[i];
        }
    }
    return *reachable > *voters / 2;
}

static bool check_quorum(struct decision *decision, const struct charter *charter)
{
    size_t voters, reachable;
    if (standing_keeps_quorum(decision->standing, &charter->members, &voters, &reachable))
        return true;
    if (!voters)
        return REFUSE(decision, ERR_CHANGE_REFUSED, "that is the last voter");
    return REFUSE(decision, ERR_CHANGE_REFUSED,
                  "that would lose the quorum: of the %zu voters left, only %zu can be reached",
                  voters, reachable);
}

static bool check_reachable(struct decision *decision, uint64_t id)
{
    const struct standing *standing = decision->standing;
    const struct member *member = members_find(&standing->members, id);
    return (member && standing->reachable[member - standing->members.items]) ||
           REFUSE(decision, ERR_CHANGE_REFUSED, "node %" PRIu64 " cannot be reached", id);
}

static bool check_member(struct decision *decision, const struct charter *charter, uint64_t id)
{
    return members_find(&charter->members, id) ||
           REFUSE(decision, ERR_NOT_FOUND, "node %" PRIu64 " is not a member", id);
}

static bool decide_remove(struct decision *decision, struct charter *charter)
{
    uint64_t id = decision->request.cluster.member_id;
    bool is_gone = id && id <= charter->last_member_id && !members_find(&charter->members, id);
    if (is_gone || !check_member(decision, charter, id))
        return false;
    members_remove(&charter->members, id);
    return check_quorum(decision, charter);
}

static bool decide_set_votes(struct decision *decision, struct charter *charter)
{
    const struct cluster_request *change = &decision->request.cluster;
    if (!check_member(decision, charter, change->member_id) ||
        members_find(&charter->members, change->member_id)->votes == change->votes)
        return false;
    if (change->votes &&
        !(check_room_for_voter(decision, charter) && check_reachable(decision, change->member_id)))
        return false;
    members_set_votes(&charter->members, change->member_id, change->votes);
    return check_quorum(decision, charter);
}

/* The leader carries it out if the result names a node. */
static bool decide_hand_over(struct decision *decision, const struct charter *charter)
{
    uint64_t id = decision->request.cluster.member_id;
    if (!id && !(id = decision->standing->best_successor))
        return REFUSE(decision, ERR_CHANGE_REFUSED, "no other voter is fit to lead");
    if (!check_member(decision, charter, id) || !check_reachable(decision, id))
        return false;
    const struct standing *standing = decision->standing;
    const struct member *member = members_find(&standing->members, id);
    if (!member->votes || !members_find(&charter->members, id)->votes)
        return REFUSE(decision, ERR_CHANGE_REFUSED, "node %" PRIu64 " is a standby", id);
    /* It would hand over again at once. */
    if (!standing->fit_to_lead[member - standing->members.items])
        return REFUSE(decision, ERR_CHANGE_REFUSED,
                      "node %" PRIu64 " is stopping, or its disk is full", id);
    decision->result.number = id;
    return false;
}

static bool decide_rotate_key(struct decision *decision, struct charter *charter)
{
    memcpy(charter->old_token_key, charter->token_key, TOKEN_KEY_BYTES);
    memcpy(charter->token_key, decision->request.cluster.secret.data, TOKEN_KEY_BYTES);
    /* Without a grace period, no clock has a say. */
    uint64_t grace_ms = decision->request.ttl_ms;
    charter->old_key_expires_ms = grace_ms ? decision->wall_clock_ms + grace_ms : 0;
    return true;
}

static bool decide_trust_key(struct decision *decision, struct charter *charter)
{
    struct trusted_key key;
    if (!trusted_key_read(
            fields_unpack(&decision->state->scratch, decision->request.cluster.secret), &key))
        return REFUSE(decision, ERR_MESSAGE_BADLY_FORMED, "the key is malformed");
    const struct trusted_key *old = charter_find_key(charter, bytes_of(key.name));
    if (!old && charter->keys.count == TRUSTED_KEYS_MAX)
        return REFUSE(decision, ERR_CHANGE_REFUSED, "a cluster can trust at most %d keys",
                      TRUSTED_KEYS_MAX);
    decision->result.created = !old;
    charter->keys.items[old ? (size_t)(old - charter->keys.items) : charter->keys.count++] = key;
    return true;
}

static bool decide_distrust_key(struct decision *decision, struct charter *charter)
{
    const struct trusted_key *key = charter_find_key(charter, decision->request.name);
    if (!key)
        return REFUSE(decision, ERR_NOT_FOUND, NO_KEY_REFUSAL);
    size_t place = (size_t)(key - charter->keys.items);
    VECTOR_REMOVE(charter->keys, place, 1);
    return true;
}

/* Returns true if it has changed the charter. */
static bool amend(struct decision *decision, struct charter *charter)
{
    _Static_assert(INVITE_HASH_BYTES == TOKEN_KEY_BYTES, "a request's secret has one size");
    bool has_secret = decision->request.cluster.secret.size == TOKEN_KEY_BYTES;
    switch (decision->request.kind) {
    case REQUEST_INVITE:
        return has_secret && decide_invite(decision, charter);
    case REQUEST_JOIN:
        return decide_join(decision, charter);
    case REQUEST_REMOVE_MEMBER:
        return decide_remove(decision, charter);
    case REQUEST_SET_VOTES:
        return decide_set_votes(decision, charter);
    case REQUEST_HAND_OVER:
        return decide_hand_over(decision, charter);
    case REQUEST_ROTATE_KEY:
        return has_secret && decide_rotate_key(decision, charter);
    case REQUEST_TRUST_KEY:
        return decide_trust_key(decision, charter);
    case REQUEST_DISTRUST_KEY:
        return decide_distrust_key(decision, charter);
    default:
        effect_check_replicas(decision->effects);
        decision->result.number = decision->state->meta.index + 1;
        return false;
    }
}

void decide_cluster(struct decision *decision)
{
    struct charter charter = decision->state->charter;
    if (amend(decision, &charter))
        effect_charter(decision->effects, &charter);
}

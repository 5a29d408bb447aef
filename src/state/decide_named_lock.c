/* Decides requests about named locks. A result's body is the number of holds, big-endian. */
#include "state/decide.h"

#include <inttypes.h>

#include "state/named_locks.h"

struct bytes name_claim_pack(struct arena *arena, const struct name_claim *claim)
{
    struct buffer out = {0};
    pack_array(&out, 5);
    pack_string(&out, claim->name);
    pack_string(&out, claim->owner);
    pack_uint(&out, claim->holds);
    pack_bool(&out, claim->is_shared);
    pack_bool(&out, claim->breaks);
    return buffer_move(&out, arena);
}

static bool read_claim(struct decision *decision, struct name_claim *claim)
{
    struct fields fields = fields_unpack(&decision->state->scratch, decision->request.text);
    claim->name = fields_bytes(&fields);
    claim->owner = fields_bytes(&fields);
    claim->holds = fields_uint(&fields);
    claim->is_shared = fields_bool(&fields);
    claim->breaks = fields_bool(&fields);
    return !fields.failed || REFUSE(decision, ERR_MESSAGE_BADLY_FORMED, "the request is malformed");
}

static bool check_labels(struct decision *decision, const struct name_claim *claim)
{
    struct error error;
    return (name_check(claim->name, "the name", LOCK_NAME_MAX_BYTES, &error) &&
            label_check(claim->owner, "owner", LOCK_OWNER_MAX_BYTES, &error)) ||
           decision_fail(decision, &error);
}

static void tell_holds(struct decision *decision, uint64_t holds)
{
    char *body = arena_allocate(&decision->state->scratch, sizeof(uint32_t));
    bytes_put_number(body, sizeof(uint32_t), holds);
    decision->result.body = (struct bytes){body, sizeof(uint32_t)};
}

static const struct lock *find_same(struct lock *const *locks, size_t count,
                                    const struct lock *wanted)
{
    for (size_t i = 0; i < count; i++)
        if (locks_have_one_holder(locks[i], wanted) && locks[i]->is_shared == wanted->is_shared)
            return locks[i];
    return NULL;
}

static void enter_again(struct decision *decision, const struct lock *lock, uint64_t stated)
{
    uint64_t holds = stated == UNSTATED_HOLDS ? lock->holds + 1 : MAX(lock->holds, stated);
    if (holds > LOCK_MAX_HOLDS) {
        decision_refuse(decision, ERR_LIMIT_EXCEEDED, "a lock can have %d holds", LOCK_MAX_HOLDS);
        return;
    }
    decision_open_session(decision);
    if (holds != lock->holds)
        effect_holds(decision->effects, lock->fence, holds);
    decision->result.fence = lock->fence;
    tell_holds(decision, holds);
}

/* Refuses unless the request can be granted, or else can wait. `same` is its earlier wait. */
static bool check_room(struct decision *decision, const struct document *document,
                       const struct lock *obstacle, const struct lock *same)
{
    if (!obstacle)
        return !document || document->locks.count < HOLDERS_PER_NAME_MAX ||
               REFUSE(decision, ERR_LIMIT_EXCEEDED, "%d holders share this name already",
                      HOLDERS_PER_NAME_MAX);
    if (decision->request.lock.wait_ms)
        return same || document->waiters.count < WAITERS_PER_DOCUMENT_MAX ||
               REFUSE(decision, ERR_LIMIT_EXCEEDED, "%d requests wait for this name already",
                      WAITERS_PER_DOCUMENT_MAX);
    decision->result.conflict.holder = obstacle->session->user;
    return REFUSE(decision, ERR_LOCKED,
                  obstacle->deadline_ms ? "%.*s is waiting for it already" : "locked by %.*s",
                  BYTES_ARGS(obstacle->session->user));
}

static void enter_anew(struct decision *decision, const struct name_claim *claim,
                       const struct lock *wanted)
{
    struct result *result = &decision->result;
    const struct document *document = wanted->document;
    const struct lock *obstacle = document ? named_lock_find_obstacle(wanted) : NULL;
    const struct lock *same =
        obstacle ? find_same(document->waiters.items, document->waiters.count, wanted) : NULL;
    if (!check_room(decision, document, obstacle, same) || !decision_check_quota(decision, !same))
        return;
    uint64_t serial = decision_open_session(decision);
    if (!same)
        effect_named_lock(decision->effects, serial, result->session_id, claim,
                          obstacle ? decision->clock_ms + decision->request.lock.wait_ms : 0);
    *(obstacle ? &result->number : &result->fence) = same ? same->fence : serial;
    tell_holds(decision, !obstacle);
}

void decide_lock_name(struct decision *decision)
{
    struct name_claim claim;
    if (!decision_require(decision, RIGHT_EDIT, SERVICE_LOCKS) || !read_claim(decision, &claim) ||
        !check_labels(decision, &claim))
        return;
    struct document *document = lock_name_find(decision->state, claim.name);
    struct lock wanted = {.document = document,
                          .session = decision_session(decision),
                          .owner = claim.owner,
                          .is_shared = claim.is_shared};
    const struct lock *held =
        document ? find_same(document->locks.items, document->locks.count, &wanted) : NULL;
    if (!wanted.session && decision->request.needs_session)
        decision_refuse(decision, ERR_SESSION_EXPIRED, NO_SESSION_REFUSAL);
    else if (held)
        enter_again(decision, held, claim.holds);
    else if (claim.holds != UNSTATED_HOLDS && claim.holds > 1)
        decision_refuse(decision, ERR_STALE_FENCE, "this holder no longer has the lock");
    else
        enter_anew(decision, &claim, &wanted);
}

void decision_release_named(struct decision *decision, const struct lock *lock)
{
    struct name_claim claim = {.holds = UNSTATED_HOLDS};
    if (decision->request.text.size && !read_claim(decision, &claim))
        return;
    uint64_t holds =
        claim.holds == UNSTATED_HOLDS ? lock->holds - 1 : MIN(lock->holds, claim.holds);
    if (!holds)
        effect_unlock(decision->effects, lock->fence);
    else if (holds != lock->holds)
        effect_holds(decision->effects, lock->fence, holds);
    tell_holds(decision, holds);
}

void decide_unlock_name(struct decision *decision)
{
    struct name_claim claim;
    if (!read_claim(decision, &claim) || !check_labels(decision, &claim) ||
        !decision_require(decision, claim.breaks ? RIGHT_OWN : RIGHT_EDIT, SERVICE_LOCKS))
        return;
    const struct lock *lock = lock_find(decision->state, decision->request.fence);
    if (!lock || lock->document != lock_name_find(decision->state, claim.name)) {
        decision_refuse(decision, ERR_STALE_FENCE, "the name has no lock under fence %" PRIu64,
                        decision->request.fence);
    } else if (claim.breaks) {
        effect_break_lock(decision->effects, lock->fence);
        tell_holds(decision, 0);
    } else {
        decision_release(decision, lock);
    }
}

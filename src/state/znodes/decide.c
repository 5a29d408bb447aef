/* Decides the requests of the ZooKeeper port. A refusal in ZooKeeper's terms is a result's body. */
#include "base/pack.h"
#include "state/sessions.h"
#include "state/znodes/steps.h"

static void answer(struct decision *decision, enum zk_code code, size_t failed_step,
                   const struct buffer *outcomes, size_t outcome_count)
{
    struct buffer body = {0};
    pack_array(&body, 2 + 2 * outcome_count);
    pack_int(&body, code);
    pack_uint(&body, failed_step);
    if (outcome_count)
        buffer_add(&body, buffer_bytes(outcomes));
    decision->result.body = buffer_move(&body, &decision->state->scratch);
}

static bool steps_are_well_formed(struct fields steps)
{
    for (size_t count = 0; steps.left && count < ZNODE_MAX_STEPS; count++)
        znode_step_read(&steps);
    return !steps.left && !steps.failed;
}

static void decide_steps(struct decision *decision, const struct session *session,
                         struct fields steps)
{
    struct writing writing = {decision, session,
                              .draft = {.state = decision->state,
                                        .arena = &decision->state->scratch,
                                        .clock_ms = decision->clock_ms,
                                        .wall_clock_ms = decision->wall_clock_ms}};
    struct buffer outcomes = {0};
    size_t taken = 0, outcome_count = 0;
    enum zk_code code = ZK_OK;
    tree_draft_begin(&writing.draft);
    decision->result.version = writing.draft.totals.zxid;
    for (; steps.left && !code; taken++) {
        struct znode_step step = znode_step_read(&steps);
        code = znode_step_take(&writing, &step);
        if (code || !znode_step_has_outcome(step.kind))
            continue;
        pack_binary(&outcomes, step.kind == STEP_CREATE ? writing.place->key : NO_BYTES);
        znode_pack(&outcomes, &writing.place->znode);
        outcome_count++;
    }
    if (code) {
        answer(decision, code, taken - 1, NULL, 0);
        tree_draft_abandon(&writing.draft);
    } else {
        if (outcome_count)
            answer(decision, ZK_OK, 0, &outcomes, outcome_count);
        decision->result.version = writing.draft.totals.zxid;
        tree_draft_finish(&writing.draft, decision->effects);
    }
    buffer_free(&outcomes);
}

static void attach(struct decision *decision, uint64_t session_id, uint64_t connection)
{
    struct record_key key;
    struct buffer packed = {0};
    pack_array(&packed, 1);
    pack_uint(&packed, connection);
    effect_record(decision->effects, tree_session_key(&key, TREE_SESSION, session_id, NO_BYTES),
                  &packed);
}

static void open_session(struct decision *decision, uint64_t connection)
{
    const struct request *request = &decision->request;
    if (request->session_key.size != SESSION_KEY_BYTES || request->ttl_ms < SESSION_MIN_TTL_MS ||
        request->ttl_ms > SESSION_MAX_TTL_MS ||
        session_find_by_key(decision->state, request->session_key)) {
        decision_refuse(decision, ERR_MESSAGE_BADLY_FORMED, "no such session can be opened");
    } else if (decision_require(decision, RIGHT_VIEW, SERVICE_LOCKS) &&
               decision_check_quota(decision, false)) {
        decision_open_session(decision);
        attach(decision, decision->result.session_id, connection);
    }
}

static bool has_ephemerals(struct state *state, const struct session *session)
{
    struct record_key key;
    return ledger_list(state->ledger, &state->scratch,
                       tree_session_key(&key, TREE_EPHEMERAL, session->id, NO_BYTES), NO_BYTES, 1)
        .count;
}

/* A token that could not have made a session's ephemerals must not keep them alive. */
static bool may_adopt(struct decision *decision, const struct session *session)
{
    const struct request *request = &decision->request;
    return request->credential.issued_ms >= session->credential.issued_ms &&
           (request->granted >= RIGHT_EDIT || !has_ephemerals(decision->state, session));
}

static void renew(struct decision *decision, const struct session *session, bool offers_token)
{
    decision->request.adopts_session = offers_token && may_adopt(decision, session);
    decision_open_session(decision);
    effect_clock(decision->effects, decision->clock_ms);
    effect_renew_session(decision->effects, session->id);
}

static void decide_in_session(struct decision *decision, enum znode_action action,
                              uint64_t connection, struct fields steps)
{
    const struct session *session = decision_session(decision);
    struct record_key key;
    struct fields attached;
    if (!session ||
        !ledger_get(decision->state->ledger,
                    tree_session_key(&key, TREE_SESSION, session->id, NO_BYTES), &attached)) {
        decision_refuse(decision, ERR_SESSION_EXPIRED, NO_SESSION_REFUSAL);
    } else if (action == ZNODES_RESUME) {
        attach(decision, session->id, connection);
        renew(decision, session, false);
    } else if (fields_uint(&attached) != connection) {
        answer(decision, ZK_SESSION_MOVED, 0, NULL, 0);
    } else if (action == ZNODES_CLOSE) {
        effect_end_session(decision->effects, session->id);
    } else if (action != ZNODES_WRITE) {
        renew(decision, session, action == ZNODES_ADOPT);
    } else if (decision_require(decision, RIGHT_EDIT, SERVICE_LOCKS)) {
        decide_steps(decision, session, steps);
    }
}

void decide_znodes(struct decision *decision)
{
    struct fields fields = fields_unpack(&decision->state->scratch, decision->request.text);
    enum znode_action action = fields_small(&fields, ZNODES_WRITE);
    uint64_t connection = fields_uint(&fields);
    if (action != ZNODES_WRITE)
        decision->result.version = tree_totals(decision->state).zxid;
    if (!steps_are_well_formed(fields))
        decision_refuse(decision, ERR_MESSAGE_BADLY_FORMED, "the request is malformed");
    else if (action == ZNODES_OPEN)
        open_session(decision, connection);
    else
        decide_in_session(decision, action, connection, fields);
}

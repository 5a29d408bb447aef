/* Decides requests about sessions. */
#include "state/decide.h"

#include <inttypes.h>

#include "state/sessions.h"

static bool check_count(struct decision *decision, size_t count, uint64_t user_limit,
                        const char *what, uint64_t *refusals)
{
    bool is_link = decision->request.credential.kind == CREDENTIAL_LINK;
    uint64_t most = is_link ? link_share(user_limit, decision->limits->link_percent) : user_limit;
    if (!user_limit || count < most)
        return true;
    ++*refusals;
    return REFUSE(decision, ERR_QUOTA_EXCEEDED, "a %s can have %" PRIu64 " %s (max-user-%s)",
                  is_link ? "link" : "user", most, what, what);
}

bool decision_check_quota(struct decision *decision, bool adds_lock)
{
    const struct request *request = &decision->request;
    const struct decide_limits *limits = decision->limits;
    const struct holder *holder =
        holder_find(decision->state, holder_name(request->author.user, &request->credential));
    return !holder || ((decision_session(decision) ||
                        check_count(decision, holder->session_count, limits->user_sessions,
                                    "sessions", &holder_refusals.sessions)) &&
                       (!adds_lock || check_count(decision, holder->lock_count, limits->user_locks,
                                                  "locks", &holder_refusals.locks)));
}

uint64_t decision_open_session(struct decision *decision)
{
    const struct request *request = &decision->request;
    const struct session *session = decision_session(decision);
    struct result *result = &decision->result;
    uint64_t serial = decision->state->meta.next_serial;
    result->created = !session;
    result->session_id = session ? session->id : serial++;
    result->ttl_ms = session ? session->ttl_ms : request->ttl_ms;
    if (!session) {
        effect_clock(decision->effects, decision->clock_ms);
        effect_open_session(decision->effects, result->session_id, request->session_key,
                            request->author.user, request->ttl_ms);
    }
    if (session ? request->adopts_session &&
                      !credentials_equal(&session->credential, &request->credential)
                : request->credential.kind)
        effect_bind_session(decision->effects, result->session_id, &request->credential);
    return serial;
}

static struct session *find_session(struct decision *decision)
{
    const struct request *request = &decision->request;
    if (request->kind == REQUEST_EVICT_SESSION)
        return session_find(decision->state, request->session_id);
    struct session *session = decision_session(decision);
    bool needs_id = request->session_id || request->kind == REQUEST_RESUME;
    return session && needs_id && session->id != request->session_id ? NULL : session;
}

void decide_session(struct decision *decision)
{
    enum request_kind kind = decision->request.kind;
    struct session *session = find_session(decision);
    if (kind == REQUEST_END && !session &&
        session_find(decision->state, decision->request.session_id)) {
        decision_refuse(decision, ERR_FORBIDDEN, "only the session's own user and secret end it");
    } else if (session && session_is_prepared(session)) {
        decision_refuse(decision, ERR_LOCKED, PREPARED_REFUSAL);
    } else if (kind == REQUEST_END || kind == REQUEST_EVICT_SESSION) {
        if (session)
            effect_end_session(decision->effects, session->id);
    } else if (session || kind == REQUEST_OPEN_SESSION) {
        if (session || decision_check_quota(decision, false))
            decision_open_session(decision);
    } else {
        decision_refuse(decision, ERR_SESSION_EXPIRED, NO_SESSION_REFUSAL);
    }
    if (session && kind == REQUEST_RENEW) {
        effect_clock(decision->effects, decision->clock_ms);
        effect_renew_session(decision->effects, session->id);
    }
}

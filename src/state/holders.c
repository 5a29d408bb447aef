#include "state/holders.h"

#include "state/sessions.h"

struct holder_refusals holder_refusals;

struct holder *holder_find(const struct state *state, struct bytes name)
{
    struct holder *holder;
    TABLE_FIND(state->holders, name, holder);
    return holder;
}

void holder_add_session(struct state *state, struct session *session)
{
    struct bytes name = holder_name(session->user, &session->credential);
    struct holder *holder = holder_find(state, name);
    if (!holder) {
        holder = NEW(struct holder);
        holder->key = bytes_clone(name);
        TABLE_ADD(state->holders, holder);
    }
    holder->session_count++;
    holder->lock_count += session->lock_count;
    session->holder = holder;
}

void holder_remove_session(struct state *state, struct session *session)
{
    struct holder *holder = session->holder;
    holder->lock_count -= session->lock_count;
    if (--holder->session_count)
        return;
    TABLE_DELETE(hh, state->holders, holder);
    bytes_free(holder->key);
    free(holder);
}

void holder_count_lock(struct session *session, int change)
{
    session->lock_count += (size_t)change;
    session->holder->lock_count += (size_t)change;
}

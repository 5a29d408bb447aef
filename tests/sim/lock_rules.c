#include "sim/lock_rules.h"

#include "sim/plain_text.h"
#include "sim/queue_rules.h"

static struct known_lock *find_held(struct lock_rules *rules, uint64_t fence)
{
    VECTOR_EACH (known, rules->held)
        if (known->fence == fence)
            return known;
    return NULL;
}

void lock_rules_see_edit(struct lock_rules *rules, const struct document *document,
                         const struct edit *edit, uint64_t fence)
{
    EXPECT_OR(!fence || find_held(rules, fence), "an op committed under the stale fence %" PRIu64,
              fence);
    rules->sim->tally[TALLY_FENCED_EDITS] += fence != 0;
    bool holds_any = false;
    VECTOR_EACH (lock, document->locks) {
        bool is_own = bytes_equal((*lock)->session->user, edit->author.user);
        if (is_own || bytes_equal(edit->author.user, BYTES(PURGER)))
            find_held(rules, (*lock)->fence)->text_is_current = false;
        holds_any |= is_own;
    }
    if (!document->is_strict || !edit->delta.count)
        return;
    rules->sim->tally[TALLY_STRICT_EDITS]++;
    EXPECT_OR(holds_any, "an edit without a lock committed in strict mode");
}

static void tally_grant(uint64_t *tally, const struct lock *lock)
{
    if (document_is_lock_name(lock->document)) {
        tally[TALLY_NAME_GRANTS]++;
        tally[TALLY_NAME_HANDOVERS] += lock->ticket != 0;
        tally[TALLY_NAME_SHARINGS] += lock->document->locks.count > 1;
        return;
    }
    tally[TALLY_GRANTS]++;
    tally[TALLY_WAITS_GRANTED] += lock->ticket != 0;
    tally[TALLY_WHOLE_GRANTS] += lock->extent.is_whole;
    tally[TALLY_PATH_GRANTS] += lock->extent.path.size != 0;
}

void lock_rules_see_lock(struct lock_rules *rules, const struct lock *lock, enum lock_event event)
{
    struct known_lock *known = find_held(rules, lock->fence);
    uint64_t *tally = rules->sim->tally;
    if (lock->deadline_ms) {
        EXPECT_OR(event != LOCK_HELD && !known, "a lock is held and waited for at once");
        tally[TALLY_WAITS_FAILED]++;
    } else if (event != LOCK_HELD) {
        EXPECT_OR(known, "a lock was freed that was not held");
        EXPECT_OR(event != LOCK_ROWS_DELETED || !known->text_is_current,
                  "a non-holder deleted locked rows");
        buffer_free(&known->text);
        *known = rules->held.items[--rules->held.count];
    } else if (!known) {
        EXPECT_OR(lock->fence > rules->highest_fence, "fence %" PRIu64 " came after %" PRIu64,
                  lock->fence, rules->highest_fence);
        rules->highest_fence = lock->fence;
        queue_rules_see_grant(lock);
        tally_grant(tally, lock);
        VECTOR_PUSH(rules->held, (struct known_lock){.fence = lock->fence});
    }
}

/* The rows with the newline before them, as if the text had one more at each end. */
static void read_rows(struct buffer *text, const struct lock *lock)
{
    const struct rope *rope = &lock->document->rope;
    size_t length = rope_length(rope),
           start = MIN(lock->extent.range.start - (lock->extent.range.start > 0), length);
    plain_text_read(text, rope, start, lock->extent.range.end - start);
    if (!lock->extent.range.start)
        plain_text_apply(
            text, (struct delta){&(struct component){INSERT_TEXT, 1, BYTES("\n"), NO_BYTES}, 1});
    if (lock->extent.range.end > length)
        buffer_add_char(text, '\n');
}

static void check_text(struct lock_rules *rules, struct known_lock *known, const struct lock *lock)
{
    read_rows(&rules->scratch, lock);
    struct bytes text = buffer_bytes(&rules->scratch);
    if (!known->text_is_current) {
        known->text.size = 0;
        buffer_add(&known->text, text);
        known->text_is_current = true;
    }
    EXPECT_OR(bytes_equal(text, buffer_bytes(&known->text)),
              "a non-holder changed locked rows, from \"%.*s\" to \"%.*s\"",
              BYTES_ARGS(known->text), BYTES_ARGS(text));
    EXPECT_OR(text.size > 1 && text.data[0] == '\n' && text.data[text.size - 1] == '\n',
              "a lock covers part of a row: \"%.*s\"", BYTES_ARGS(text));
}

static void check_sole_holder(const struct lock *lock)
{
    VECTOR_EACH (other, lock->document->locks)
        EXPECT_OR(!locks_exclude(*other, lock),
                  "a row or a name has two holders, under fences %" PRIu64 " and %" PRIu64,
                  lock->fence, (*other)->fence);
}

void lock_rules_check(struct lock_rules *rules, struct state *state)
{
    VECTOR_EACH (known, rules->held) {
        const struct lock *lock = lock_find(state, known->fence);
        EXPECT_OR(lock, "the lock under fence %" PRIu64 " vanished", known->fence);
        EXPECT_OR(lock->session->deadline_ms > state->meta.clock_ms,
                  "an expired session holds fence %" PRIu64, known->fence);
        if (!extent_is_path(&lock->extent))
            check_text(rules, known, lock);
        check_sole_holder(lock);
    }
    queue_rules_check(state);
}

static struct known_session *session_of(struct lock_rules *rules, uint64_t id)
{
    VECTOR_EACH (session, rules->sessions)
        if (session->id == id)
            return session;
    VECTOR_PUSH(rules->sessions, (struct known_session){.id = id});
    return &VECTOR_LAST(rules->sessions);
}

/* A slow node may pass a promise on only after the expiry, so this follows either. */
static void check_not_early(const struct known_session *session)
{
    EXPECT_OR(!session->expired_ms || session->expired_ms >= session->promised_until_ms,
              "session %" PRIu64 " expired %" PRIu64 " ms early", session->id,
              session->promised_until_ms - session->expired_ms);
}

void lock_rules_see_expiry(struct lock_rules *rules, uint64_t session_id)
{
    struct known_session *session = session_of(rules, session_id);
    session->expired_ms = sim_fastest_clock_ms(rules->sim);
    rules->sim->tally[TALLY_EXPIRIES]++;
    check_not_early(session);
}

void lock_rules_see_promise(struct lock_rules *rules, uint64_t session_id, uint64_t until_ms)
{
    struct known_session *session = session_of(rules, session_id);
    session->promised_until_ms = MAX(session->promised_until_ms, until_ms);
    check_not_early(session);
}

void lock_rules_free(struct lock_rules *rules)
{
    VECTOR_EACH (known, rules->held)
        buffer_free(&known->text);
    VECTOR_FREE(rules->held);
    VECTOR_FREE(rules->sessions);
    buffer_free(&rules->scratch);
}

/* Uses named locks, ids, transactions and the feed through the public header.
 *   services calls|contend */
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "library/expect.h"

#define THREADS 4
#define ROUNDS 5
#define LONG_TTL_MS 600000

static rowlock *client;

static rowlock_session *open_session(uint64_t ttl_ms)
{
    rowlock_session *session;
    MUST(rowlock_session_open(client, ttl_ms, NULL, NULL, &session));
    return session;
}

static uint64_t acquire(rowlock_session *session, const char *name, rowlock_claim claim)
{
    uint64_t fence;
    MUST(rowlock_acquire(session, name, &claim, &fence));
    return fence;
}

/* The sum of the holds, or the number of waiters. */
static uint64_t tally(const char *name, const char *member)
{
    rowlock_value *lock;
    uint64_t sum = 0;
    MUST(rowlock_get_named_lock(client, name, &lock));
    const rowlock_value *claims = rowlock_member(lock, member);
    for (size_t i = 0; i < rowlock_count(claims); i++)
        sum += is(member, "holders") ? rowlock_number(rowlock_item(claims, i), "holds") : 1;
    rowlock_free(lock);
    return sum;
}

static void refuse_bad_arguments(void)
{
    rowlock_feed *feed;
    MALFORMED(rowlock_acquire(NULL, "a", NULL, &(uint64_t){0}));
    MALFORMED(rowlock_reserve_segment(client, "a", 0, NULL, &(int64_t){0}));
    MALFORMED(rowlock_draw_uuids(client, 5, &(rowlock_uuid){0}, 1));
    MALFORMED(rowlock_draw_snowflakes(client, NULL, 1));
    MALFORMED(rowlock_transact(client, "empty", "{}", NULL, NULL));
    MALFORMED(rowlock_transact(client, NULL, "[1]", NULL, NULL));
    MALFORMED(rowlock_prepare(client, "cut", "{\"do\":", 1, NULL, NULL));
    MALFORMED(rowlock_coordinate(client, NULL, NULL, NULL, NULL));
    MALFORMED(rowlock_commit(client, NULL, NULL));
    MALFORMED(rowlock_set_destination(client, "a", NULL, NULL, NULL));
    MALFORMED(rowlock_feed_open(client, &(rowlock_selection){.collections = (const char *[]){NULL}},
                                NULL, &feed));
    EXPECT(!feed && !rowlock_feed_cursor(feed) && !rowlock_held_until(NULL, 1));
}

static void enter_twice(void)
{
    rowlock_session *session = open_session(LONG_TTL_MS);
    uint64_t fence = acquire(session, "twice/é", (rowlock_claim){0});
    EXPECT(acquire(session, "twice/é", (rowlock_claim){.wait_ms = LONG_TTL_MS}) == fence);
    EXPECT(tally("twice/é", "holders") == 2);
    uint64_t until_ms = rowlock_held_until(session, fence);
    EXPECT(until_ms > rowlock_now_ms() && until_ms <= rowlock_now_ms() + LONG_TTL_MS);
    REFUSED(rowlock_acquire(session, "twice/é", &(rowlock_claim){.wait_ms = 20, .owner = "other"},
                            &(uint64_t){0}),
            "ERR_LOCKED");
    REFUSED(rowlock_acquire(session, "twice/é", &(rowlock_claim){.owner = "other"}, &(uint64_t){0}),
            "ERR_LOCKED");
    EXPECT(is(rowlock_last_error()->holder, "admin"));
    uint64_t shared = acquire(session, "twice/é", (rowlock_claim){.shared = true});
    MUST(rowlock_release(session, fence));
    EXPECT(tally("twice/é", "holders") == 2 && rowlock_held_until(session, fence));
    MUST(rowlock_release(session, fence));
    EXPECT(!rowlock_held_until(session, fence) && rowlock_held_until(session, shared));
    REFUSED(rowlock_release(session, fence), "ERR_STALE_FENCE");

    acquire(session, "twice/é", (rowlock_claim){.shared = true, .owner = "other"});
    MUST(rowlock_break_named_lock(client, "twice/é", shared, NULL));
    REFUSED(rowlock_acquire(session, "twice/é", &(rowlock_claim){.shared = true}, &fence),
            "ERR_STALE_FENCE");
    EXPECT(!rowlock_held_until(session, shared));
    EXPECT(acquire(session, "twice/é", (rowlock_claim){.shared = true}) > shared);
    MUST(rowlock_session_close(session));
    EXPECT(tally("twice/é", "holders") == 0);
}

static void *wait_in_vain(void *session)
{
    REFUSED(rowlock_acquire(session, "busy", &(rowlock_claim){.wait_ms = ROWLOCK_FOREVER},
                            &(uint64_t){0}),
            "ERR_SESSION_EXPIRED");
    return NULL;
}

static void end_a_wait(void)
{
    rowlock_session *holder = open_session(LONG_TTL_MS), *waiter = open_session(LONG_TTL_MS);
    pthread_t thread;
    acquire(holder, "busy", (rowlock_claim){0});
    EXPECT(!pthread_create(&thread, NULL, wait_in_vain, waiter));
    while (!tally("busy", "waiters"))
        usleep(10000);
    REFUSED(rowlock_acquire(waiter, "busy", NULL, &(uint64_t){0}), "ERR_LOCKED");
    MUST(rowlock_session_end(waiter));
    pthread_join(thread, NULL);
    EXPECT(!rowlock_session_deadline(waiter) && !tally("busy", "waiters"));
    MUST(rowlock_session_close(waiter));
    MUST(rowlock_session_close(holder));
}

static void transact(void)
{
    static const char steps[] = "{\"if\":[{\"counter\":\"debt\",\"value\":0}],"
                                "\"do\":[{\"counter\":\"debt\",\"by\":\"-9007199254740993\"}]}";
    rowlock_session *session = open_session(LONG_TTL_MS);
    rowlock_conditions held = {.fence = acquire(session, "fenced", (rowlock_claim){0})};
    rowlock_value *answer;
    MUST(rowlock_transact(client, NULL, steps, &held, &answer));
    EXPECT(rowlock_integer(rowlock_item(rowlock_member(answer, "results"), 0), "value") ==
           -9007199254740993);
    REFUSED(rowlock_transact(client, NULL, steps, &held, NULL), "ERR_PRECONDITION_FAILED");
    EXPECT(rowlock_last_error()->condition == 0 && rowlock_last_error()->step == -1);
    MUST(rowlock_revert(client, rowlock_string(answer, "id"), NULL, NULL));
    MUST(rowlock_session_close(session));
    REFUSED(rowlock_transact(client, NULL, steps, &held, NULL), "ERR_STALE_FENCE");
    EXPECT(rowlock_last_error()->condition == 1);
    rowlock_free(answer);
}

static void resume_within_a_page(void)
{
    rowlock_selection selection = {(const char *[]){"paged", NULL}, "start"};
    rowlock_feed *first, *second;
    const rowlock_value *event;
    MUST(rowlock_transact(
        client, NULL, "{\"do\":[{\"c\":\"paged\",\"message\":1},{\"c\":\"paged\",\"message\":2}]}",
        NULL, NULL));
    MUST(rowlock_feed_open(client, &selection, NULL, &first));
    EXPECT(is(rowlock_feed_cursor(first), "start"));
    MUST(rowlock_feed_next(first, 0, &event));
    EXPECT(rowlock_number(event, "message") == 1 && rowlock_feed_backlog(first) == 1);
    selection.after = rowlock_feed_cursor(first);
    MUST(rowlock_feed_open(client, &selection, NULL, &second));
    MUST(rowlock_feed_next(second, ROWLOCK_FOREVER, &event));
    EXPECT(rowlock_number(event, "message") == 2);
    MUST(rowlock_feed_next(second, 10, &event));
    EXPECT(!event);
    rowlock_feed_close(first);
    rowlock_feed_close(second);
}

static rowlock_session *shared_session;
static atomic_int inside, threads_begun;

static void *take_turns(void *unused)
{
    char owner[] = {(char)('a' + threads_begun++), '\0'};
    rowlock_claim claim = {ROWLOCK_FOREVER, .owner = owner};
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t fence = acquire(shared_session, "turns", claim);
        EXPECT(++inside == 1 && acquire(shared_session, "turns", claim) == fence);
        MUST(rowlock_add_to_counter(client, "turns", 1, NULL, NULL));
        MUST(rowlock_release(shared_session, fence));
        EXPECT(tally("turns", "holders") == 1 && --inside == 0);
        MUST(rowlock_release(shared_session, fence));
    }
    return unused;
}

static void contend(void)
{
    pthread_t threads[THREADS];
    int64_t turns;
    shared_session = open_session(LONG_TTL_MS);
    for (int i = 0; i < THREADS; i++)
        EXPECT(!pthread_create(&threads[i], NULL, take_turns, NULL));
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    MUST(rowlock_get_counter(client, "turns", &turns));
    EXPECT(turns == (int64_t)THREADS * ROUNDS && tally("turns", "holders") == 0);
    MUST(rowlock_session_close(shared_session));
}

int main(int count, char **words)
{
    rowlock_options options = {.urls = getenv("ROWLOCK_URL"), .token = getenv("ROWLOCK_TOKEN")};
    EXPECT(count == 2);
    MUST(rowlock_open(&options, &client));
    if (is(words[1], "contend")) {
        contend();
    } else {
        refuse_bad_arguments();
        enter_twice();
        end_a_wait();
        transact();
        resume_within_a_page();
    }
    rowlock_close(client);
    return 0;
}

/* Uses librowlock through its public header, as the tests of this folder tell it to.
 *   driver SCENE DOCUMENT */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>

#include "library/expect.h"

#define COLLECTION "notes"
#define THREADS 4
#define TTL_MS 2000

static rowlock *client;
static const char *id;

static bool stop_at_once(void *count, const rowlock_value *item)
{
    ++*(int *)count;
    return !item;
}

static void refuse_bad_arguments(void)
{
    rowlock *other;
    rowlock_value *answer;
    MALFORMED(rowlock_open(&(rowlock_options){.urls = " , ", .token = "t"}, &other));
    MALFORMED(rowlock_open(&(rowlock_options){.urls = "http://x", .token = "a\nb"}, &other));
    MALFORMED(rowlock_get(NULL, COLLECTION, id, NULL, &answer));
    MALFORMED(rowlock_get(client, COLLECTION, NULL, NULL, &answer));
    MALFORMED(rowlock_get_text(client, COLLECTION, id, NULL, NULL, NULL));
    MALFORMED(rowlock_delete_row(client, COLLECTION, id, "", NULL, NULL));
    MALFORMED(rowlock_submit(client, COLLECTION, id, "[],\"v\":1", 0, NULL, NULL));
    MALFORMED(rowlock_put_file(client, COLLECTION, id, -1, NULL, NULL, NULL));
    MALFORMED(rowlock_delete(client, COLLECTION, id,
                             &(rowlock_conditions){.idempotency_key = "a\r\nIf-Match: *"}, NULL));
    MALFORMED(rowlock_insert_rows(client, COLLECTION, id, NULL, NULL, "ab\xff", NULL, NULL));
    EXPECT(strstr(rowlock_last_error()->message, "at byte 2"));
    REFUSED(rowlock_get(client, COLLECTION, id, NULL, &answer), "ERR_DOC_DOES_NOT_EXIST");
    EXPECT(!other && !answer && !rowlock_string(answer, "v") && !rowlock_count(answer));
}

static void read_values(void)
{
    static const char data[] = "{\"n\":1.5,\"s\":\"\xf0\x9f\x98\x80\\u0000\\ud800\",\"l\":[true]}";
    rowlock_value *made, *snapshot;
    MUST(rowlock_create(client, COLLECTION, data, &(rowlock_attributes){.type = "json0"}, NULL,
                        &made));
    MUST(rowlock_get(client, COLLECTION, rowlock_string(made, "d"), NULL, &snapshot));
    const rowlock_value *got = rowlock_member(snapshot, "data");
    char *json = rowlock_json(got);
    EXPECT(is(json, data) && rowlock_count(got) == 3 && is(rowlock_item_name(got, 2), "l"));
    EXPECT(rowlock_string_size(got, "s") == 8 &&
           !memcmp(rowlock_string(got, "s"), "\xf0\x9f\x98\x80\0\xef\xbf\xbd", 9));
    EXPECT(rowlock_is_true(rowlock_item(rowlock_member(got, "l"), 0), NULL));
    free(json);
    rowlock_free(made);
    rowlock_free(snapshot);
}

static void watch_edits(void)
{
    rowlock_watch *watch;
    rowlock_value *edit;
    int visits = 0;
    MUST(rowlock_watch_open(client, COLLECTION, id, ROWLOCK_LATEST, &watch));
    MUST(rowlock_watch_next(watch, 0, &edit));
    EXPECT(!edit);
    MUST(rowlock_put_text(client, COLLECTION, id, "one\ntwo\n", 8, NULL, NULL, NULL));
    MUST(rowlock_watch_next(watch, UINT64_MAX, &edit));
    EXPECT(rowlock_member(edit, "create") && rowlock_watch_version(watch) == 1);
    rowlock_free(edit);
    rowlock_watch_close(watch);
    EXPECT(rowlock_get_rows(client, COLLECTION, id, NULL, stop_at_once, &visits, NULL) ==
           ROWLOCK_STOPPED);
    EXPECT(visits == 1);
}

static void *wait_for_lock(void *session)
{
    static uint64_t fence;
    MUST(rowlock_lock(session, COLLECTION, id, NULL, 60000, &fence));
    return &fence;
}

static void hand_lock_over(void)
{
    rowlock_session *first, *second;
    pthread_t waiter;
    uint64_t *next_fence;
    MUST(rowlock_session_open(client, 60000, NULL, NULL, &first));
    MUST(rowlock_session_open(client, 60000, NULL, NULL, &second));
    rowlock_conditions held = {.session = rowlock_session_secret(first)};
    MUST(rowlock_lock(first, COLLECTION, id, NULL, 0, &held.fence));
    REFUSED(rowlock_lock(second, COLLECTION, id, NULL, 50, &(uint64_t){0}), "ERR_ROW_LOCKED");
    REFUSED(rowlock_put_text(client, COLLECTION, id, "x", 1, NULL, NULL, NULL), "ERR_ROW_LOCKED");
    EXPECT(is(rowlock_last_error()->holder, "admin"));
    EXPECT(!pthread_create(&waiter, NULL, wait_for_lock, second));
    MUST(rowlock_put_text(client, COLLECTION, id, "held\n", 5, NULL, &held, NULL));
    MUST(rowlock_unlock(first, COLLECTION, id, held.fence));
    pthread_join(waiter, (void **)&next_fence);
    EXPECT(*next_fence > held.fence);
    MUST(rowlock_session_close(second));
    REFUSED(rowlock_put_text(client, COLLECTION, id, "late", 4, NULL, &held, NULL),
            "ERR_STALE_FENCE");
    MUST(rowlock_session_close(first));
}

static atomic_bool is_asked_to_end;

static void *keep_appending(void *number)
{
    for (int count = 0; !is_asked_to_end; count++) {
        char text[32];
        snprintf(text, sizeof text, "%d.%d", *(int *)number, count);
        MUST(rowlock_insert_rows(client, COLLECTION, id, NULL, NULL, text, NULL, NULL));
        puts(text);
    }
    return NULL;
}

/* Prints each row once it is acknowledged, until SIGTERM. */
static void append_in_threads(void)
{
    pthread_t threads[THREADS];
    int numbers[THREADS];
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = i;
        EXPECT(!pthread_create(&threads[i], NULL, keep_appending, &numbers[i]));
    }
    sigwait(&signals, &(int){0});
    is_asked_to_end = true;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void print_state(void *lost, rowlock_session_state state)
{
    puts(state == ROWLOCK_SESSION_ALIVE  ? "alive"
         : state == ROWLOCK_SESSION_LOST ? "lost"
                                         : "in doubt");
    if (state == ROWLOCK_SESSION_LOST)
        sem_post(lost);
}

/* Holds a lock until the session is lost. */
static void hold_lock(void)
{
    rowlock_session *session;
    sem_t lost;
    sem_init(&lost, 0, 0);
    MUST(rowlock_session_open(client, TTL_MS, print_state, &lost, &session));
    MUST(rowlock_lock(session, COLLECTION, id, NULL, 0, &(uint64_t){0}));
    puts("locked");
    sem_wait(&lost);
    EXPECT(rowlock_session_check(session) == ROWLOCK_SESSION_LOST);
    MUST(rowlock_session_close(session));
}

int main(int count, char **words)
{
    EXPECT(count == 3 && !setvbuf(stdout, NULL, _IOLBF, 0));
    id = words[2];
    rowlock_options options = {.urls = getenv("ROWLOCK_URL"), .token = getenv("ROWLOCK_TOKEN")};
    MUST(rowlock_open(&options, &client));
    if (is(words[1], "append")) {
        append_in_threads();
    } else if (is(words[1], "hold")) {
        hold_lock();
    } else {
        refuse_bad_arguments();
        read_values();
        watch_edits();
        hand_lock_over();
    }
    rowlock_close(client);
    return 0;
}

/* Running a command under a lock, and looking at others' locks. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/documents/errand.h"
#include "cli/units.h"

/* As shells have it. */
#define EXIT_NOT_RUN 127
#define EXIT_SIGNALLED 128

#define DOUBT_SIGNAL SIGUSR1

static void signal_doubt(void *context, rowlock_session_state state)
{
    (void)context;
    if (state != ROWLOCK_SESSION_ALIVE)
        kill(getpid(), DOUBT_SIGNAL);
}

static void set_variables(const struct invocation *invocation, rowlock_session *session,
                          uint64_t fence, struct buffer *storage)
{
    const char *url = option_value(invocation, "url", NULL),
               *authority = option_value(invocation, "cacert", NULL);
    buffer_printf(storage, "%" PRIu64, fence);
    if (setenv(SESSION_VARIABLE, rowlock_session_secret(session), true) ||
        setenv(FENCE_VARIABLE, buffer_string(storage), true) ||
        (url && setenv("ROWLOCK_URL", url, true)) ||
        (authority && setenv("ROWLOCK_CACERT", authority, true)))
        _exit(EXIT_NOT_RUN);
}

/* The child of fork, which undoes what main has set up. */
static _Noreturn void become_command(const struct invocation *invocation, rowlock_session *session,
                                     uint64_t fence, const sigset_t *signals)
{
    const struct sigaction usual = {.sa_handler = SIG_DFL};
    VECTOR(const char *) words = {0};
    for (size_t i = 1; i < invocation->operands.count; i++)
        VECTOR_PUSH(words, operand_at(invocation, i));
    VECTOR_PUSH(words, NULL);
    set_variables(invocation, session, fence, &(struct buffer){0});
    prctl(PR_SET_PDEATHSIG, SIGTERM); /* nobody would renew the session */
    umask(invocation->inherited_umask);
    sigaction(SIGPIPE, &usual, NULL);
    sigaction(SIGXFSZ, &usual, NULL);
    sigprocmask(SIG_UNBLOCK, signals, NULL);
    execvp(operand_at(invocation, 1), (char **)words.items);
    complain("cannot run %s: %s", operand_at(invocation, 1), strerror(errno));
    _exit(EXIT_NOT_RUN);
}

/* Returns the command's status, or -1 if it had to be stopped. */
static int supervise(pid_t child, const sigset_t *signals)
{
    bool was_stopped = false;
    int status;
    for (pid_t ended; (ended = waitpid(child, &status, WNOHANG)) != child;) {
        siginfo_t cause;
        if (ended < 0)
            quit(EXIT_UNKNOWN, "cannot wait for the command: %s", strerror(errno));
        int number = sigwaitinfo(signals, &cause);
        was_stopped |= number == DOUBT_SIGNAL;
        /* What a terminal sends has reached the command too. */
        if (number > 0 && number != SIGCHLD && cause.si_code != SI_KERNEL)
            kill(child, number == DOUBT_SIGNAL ? SIGTERM : number);
    }
    return was_stopped         ? -1
           : WIFEXITED(status) ? WEXITSTATUS(status)
                               : EXIT_SIGNALLED + WTERMSIG(status);
}

static int run_locked(const struct invocation *invocation, rowlock_session *session, uint64_t fence)
{
    static const int numbers[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP, DOUBT_SIGNAL};
    sigset_t signals, pending;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&signals, numbers[i]);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    /* A doubt while it waited its turn may be over. */
    sigemptyset(&pending);
    sigaddset(&pending, DOUBT_SIGNAL);
    sigtimedwait(&pending, NULL, &(struct timespec){0});
    if (rowlock_session_check(session) != ROWLOCK_SESSION_ALIVE)
        quit(EXIT_UNREACHABLE, "the session cannot be renewed, so the command was not run");
    pid_t child = fork();
    if (child < 0)
        quit(EXIT_REFUSED, "cannot run %s: %s", operand_at(invocation, 1), strerror(errno));
    if (!child)
        become_command(invocation, session, fence, &signals);
    return supervise(child, &signals);
}

static uint64_t option_duration_ms(const struct invocation *invocation, const char *name)
{
    const char *text = option_value(invocation, name, NULL);
    uint64_t duration_ms = 0;
    if (text && !duration_parse(bytes_of(text), &duration_ms))
        quit(EXIT_USAGE, "--%s takes a time such as 30s, not '%s'", name, text);
    return duration_ms;
}

static rowlock_status lock(struct errand *errand, rowlock_session **session, uint64_t *fence)
{
    const struct invocation *invocation = errand->invocation;
    rowlock_target target = {option_value(invocation, "row", NULL),
                             option_value(invocation, "last", NULL),
                             option_value(invocation, "path", NULL)};
    uint64_t wait_ms = option_duration_ms(invocation, "wait");
    sigset_t doubt;
    sigemptyset(&doubt);
    sigaddset(&doubt, DOUBT_SIGNAL);
    pthread_sigmask(SIG_BLOCK, &doubt, NULL);
    rowlock_status status = rowlock_session_open(
        errand->client, option_duration_ms(invocation, "ttl"), signal_doubt, NULL, session);
    return status ? status
                  : rowlock_lock(*session, errand->collection, errand->id, &target, wait_ms, fence);
}

static enum exit_status lock_and_run(const struct invocation *invocation)
{
    refuse_together(invocation, "row path");
    if (option_value(invocation, "last", NULL) && !option_value(invocation, "row", NULL))
        quit(EXIT_USAGE, "--last needs --row");
    struct errand errand = errand_begin(invocation);
    rowlock_session *session;
    uint64_t fence = 0;
    if (lock(&errand, &session, &fence)) {
        /* The session takes with it whatever it may have been granted. */
        rowlock_error error = *rowlock_last_error();
        rowlock_session_close(session);
        if (error.status != ROWLOCK_REFUSED)
            quit(EXIT_UNREACHABLE, "%s", error.message);
        quit(EXIT_REFUSED, "%s (%s)", error.message, error.code);
    }
    int status = run_locked(invocation, session, fence);
    if (rowlock_session_close(session))
        complain("the lock lasts until its session expires: %s", rowlock_last_error()->message);
    if (status < 0)
        quit(EXIT_UNKNOWN, "the session could not be renewed, so the command was stopped");
    errand_end(&errand, ROWLOCK_OK, NULL);
    return (enum exit_status)status;
}

static void print_locks(const rowlock_value *answer)
{
    const rowlock_value *locks = rowlock_member(answer, "locks");
    struct table table = table_start("FENCE HOLDER SESSION COVERS");
    for (size_t i = 0; i < rowlock_count(locks); i++) {
        const rowlock_value *held = rowlock_item(locks, i);
        char *path = rowlock_json(rowlock_member(held, "path"));
        table_add(&table, "%" PRIu64, rowlock_number(held, "fence"));
        add_text_cell(&table, held, "holder");
        add_text_cell(&table, held, "session");
        if (rowlock_is_true(held, "whole") || rowlock_member(held, "path"))
            table_add(&table, "%s", rowlock_is_true(held, "whole") ? "all" : path);
        else
            table_add(&table, "%" PRIu64 " characters from %" PRIu64,
                      rowlock_number(held, "length"), rowlock_number(held, "index"));
        free(path);
    }
    table_print(&table);
}

static enum exit_status list(const struct invocation *invocation)
{
    struct errand errand = errand_begin(invocation);
    rowlock_status status =
        rowlock_get_locks(errand.client, errand.collection, errand.id, &errand.answer);
    return errand_end(&errand, status, print_locks);
}

static enum exit_status unlock(const struct invocation *invocation)
{
    uint64_t fence = parse_number("the fence", operand_at(invocation, 1), 1, MAX_SAFE_INTEGER);
    struct errand errand = errand_begin(invocation);
    rowlock_status status =
        rowlock_break_lock(errand.client, errand.collection, errand.id, fence, &errand.conditions);
    return errand_end(&errand, status, NULL);
}

static enum exit_status set_mode(const struct invocation *invocation)
{
    struct errand errand = errand_begin(invocation);
    rowlock_status status =
        rowlock_set_mode(errand.client, errand.collection, errand.id, operand_at(invocation, 1),
                         &errand.conditions, &errand.answer);
    return errand_end(&errand, status, NULL);
}

const struct command doc_lock_command = {
    .name = "doc lock",
    .operand = "COLLECTION/ID COMMAND...",
    .summary = "Run a command while holding a lock on a document, or on some of its rows",
    .details =
        "The command gets " SESSION_VARIABLE " and " FENCE_VARIABLE ". With those, each edit that\n"
        "rowlock makes commits only while the lock is held. If the session cannot be renewed,\n"
        "the command gets SIGTERM before the lock can be lost, and the status is 3. Otherwise it\n"
        "is the command's.",
    .examples = "rowlock doc lock notes/todo --row 3863138293931573249 --wait 1m -- ./rewrite-row",
    .options = {{"row", "ROW", "only the row with that id"},
                {"last", "ROW", "and all from it to this one"},
                {"path", "JSON", "only that value of a json0 document, such as [\"users\",0]"},
                {"wait", "TIME", "how long to wait for others' locks (not at all)"},
                {"ttl", "TIME", "how long the lock outlasts this program (session-ttl)"},
                PATIENCE_OPTION},
    .connects = true,
    .run = lock_and_run,
};

const struct command doc_locks_command = {
    .name = "doc locks",
    .operand = "COLLECTION/ID",
    .summary = "List the locks in a document",
    .examples = "rowlock doc locks notes/todo",
    .options = {READ_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = list,
};

const struct command doc_unlock_command = {
    .name = "doc unlock",
    .operand = "COLLECTION/ID FENCE",
    .summary = "Break somebody's lock, as the document's owner",
    .examples = "rowlock doc unlock notes/todo 7730941132801",
    .options = {WRITE_OPTIONS},
    .connects = true,
    .run = unlock,
};

const struct command doc_mode_command = {
    .name = "doc mode",
    .operand = "COLLECTION/ID open|strict",
    .summary = "Say whether editing a document needs a lock",
    .examples = "rowlock doc mode notes/todo strict",
    .options = {WRITE_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = set_mode,
};

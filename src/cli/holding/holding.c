#include "cli/holding/holding.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXIT_SIGNALLED 128 /* as shells have it */

/* In percent of the time to live. SIGTERM comes as the session falls in doubt, and SIGKILL halfway
 * from there. The rest is for dying, and for clocks that differ in rate. */
#define STOP_BEFORE 20
#define GRACE 10
#define TICK 2
#define LONGEST_TICK_MS 200

struct tenure {
    const struct errand *errand;
    const struct holding *holding;
    rowlock_session *session;
    uint64_t fence;
    sigset_t passed, usual_mask; /* the signals that the command gets from us */
    int signals;                 /* reads those, while they are blocked */
    int wait_is_over;
};

static uint64_t share_ms(const struct tenure *tenure, unsigned percent)
{
    return rowlock_session_ttl(tenure->session) * percent / 100;
}

/* One that is ignored, as under nohup, stays so. */
static void choose_signals(struct tenure *tenure)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
    sigemptyset(&tenure->passed);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction action;
        if (!sigaction(numbers[i], NULL, &action) && action.sa_handler != SIG_IGN)
            sigaddset(&tenure->passed, numbers[i]);
    }
    pthread_sigmask(SIG_BLOCK, NULL, &tenure->usual_mask);
}

static bool read_signal(const struct tenure *tenure, struct signalfd_siginfo *cause)
{
    return read(tenure->signals, cause, sizeof *cause) == sizeof *cause;
}

static _Noreturn void die_of(int number)
{
    kill(getpid(), number);
    _exit(EXIT_SIGNALLED + number); /* a container's first process is spared */
}

/* A waiter that just died would keep its place, and then the lock, until its session expired. */
static void *leave_queue_on_signal(void *context)
{
    struct tenure *tenure = context;
    struct pollfd sources[] = {{tenure->signals, POLLIN, 0}, {tenure->wait_is_over, POLLIN, 0}};
    struct signalfd_siginfo cause;
    while (!read_signal(tenure, &cause))
        if (poll(sources, COUNT_OF(sources), -1) > 0 && !sources[0].revents)
            return NULL;
    pthread_sigmask(SIG_UNBLOCK, &tenure->passed, NULL); /* a second one does not wait */
    rowlock_session_end(tenure->session);
    die_of((int)cause.ssi_signo);
}

static rowlock_status wait_turn(struct tenure *tenure, uint64_t wait_ms)
{
    pthread_t thread;
    pthread_sigmask(SIG_BLOCK, &tenure->passed, NULL);
    bool has_thread = !pthread_create(&thread, NULL, leave_queue_on_signal, tenure);
    rowlock_status status =
        tenure->holding->take(tenure->errand, tenure->session, wait_ms, &tenure->fence);
    if (has_thread) {
        eventfd_write(tenure->wait_is_over, 1);
        pthread_join(thread, NULL);
        eventfd_read(tenure->wait_is_over, &(eventfd_t){0});
    }
    return status;
}

/* 0 once the lock is lost. */
static uint64_t stop_time_ms(const struct tenure *tenure)
{
    uint64_t deadline_ms = tenure->holding->is_named
                               ? rowlock_held_until(tenure->session, tenure->fence)
                               : rowlock_session_deadline(tenure->session);
    return deadline_ms ? deadline_ms - share_ms(tenure, STOP_BEFORE) : 0;
}

/* A grant often comes with the end of an election, before the next renewal has got through. */
static rowlock_status await_renewal(const struct tenure *tenure)
{
    uint64_t end_ms = rowlock_now_ms() + tenure->errand->client->timeout_ms;
    struct pollfd signals = {tenure->signals, POLLIN, 0};
    while (stop_time_ms(tenure) < rowlock_now_ms() + share_ms(tenure, STOP_BEFORE)) {
        if (!stop_time_ms(tenure))
            return client_fail_with(ERR_SESSION_EXPIRED,
                                    "the lock was lost as soon as it was granted");
        if (rowlock_now_ms() > end_ms || poll(&signals, 1, LONGEST_TICK_MS / 10) > 0)
            return client_fail_with(ERR_UNREACHABLE,
                                    "the session cannot be renewed, so the command was not run");
    }
    return ROWLOCK_OK;
}

static void close_session(struct tenure *tenure)
{
    pthread_sigmask(SIG_SETMASK, &tenure->usual_mask, NULL);
    if (rowlock_session_close(tenure->session) && tenure->fence)
        complain("the lock lasts until its session expires: %s", rowlock_last_error()->message);
    tenure->session = NULL;
}

/* Returns with the signals blocked. If the session expires in the queue, a new one queues again. */
static bool take(struct tenure *tenure, rowlock_error *error)
{
    uint64_t ttl_ms = option_duration_ms(tenure->errand->invocation, "ttl", 0);
    uint64_t wait_ms = MIN(tenure->holding->wait_ms, MAX_SAFE_INTEGER);
    for (uint64_t end_ms = rowlock_now_ms() + wait_ms;;) {
        if (!rowlock_session_open(tenure->errand->client, ttl_ms, NULL, NULL, &tenure->session) &&
            !wait_turn(tenure, wait_ms) && !await_renewal(tenure))
            return true;
        bool has_expired = client_failed_with(ERR_SESSION_EXPIRED);
        *error = *rowlock_last_error();
        close_session(tenure); /* it takes with it whatever it may have been granted */
        wait_ms = end_ms - MIN(end_ms, rowlock_now_ms());
        if (!has_expired || !wait_ms)
            return false;
    }
}

/* What a terminal sends has reached the command too, but for the hang-up, which only the first
 * process on it gets. */
static bool is_ours_alone(const struct signalfd_siginfo *cause)
{
    return cause->ssi_code != SI_KERNEL || cause->ssi_signo == SIGALRM ||
           (cause->ssi_signo == SIGHUP && getsid(0) == getpid());
}

static struct guard_report supervise(const struct tenure *tenure, struct guard *guard)
{
    struct guard_order order = {UINT64_MAX, share_ms(tenure, GRACE), .fence = tenure->fence};
    struct pollfd sources[] = {{guard->socket, POLLIN, 0}, {tenure->signals, POLLIN, 0}};
    struct signalfd_siginfo cause;
    if (!tenure->holding->is_named)
        snprintf(order.secret, sizeof order.secret, "%s", rowlock_session_secret(tenure->session));
    while (!sources[0].revents) {
        uint64_t stop_ms = stop_time_ms(tenure);
        order.stop_ms = stop_ms ? stop_ms : MIN(order.stop_ms, rowlock_now_ms());
        order.signal =
            read_signal(tenure, &cause) && is_ours_alone(&cause) ? (int)cause.ssi_signo : 0;
        guard_order(guard, &order);
        poll(sources, COUNT_OF(sources), (int)MIN(share_ms(tenure, TICK), LONGEST_TICK_MS));
    }
    struct guard_report report = guard_relieve(guard);
    while (read_signal(tenure, &cause))
        continue;
    pthread_sigmask(SIG_SETMASK, &tenure->usual_mask, NULL);
    return report;
}

/* Only the release shows whether the lock was broken just before the command ended. A session that
 * may have expired has done so since, or the guard would have stepped in. */
static bool was_held_throughout(const struct tenure *tenure)
{
    return !tenure->holding->is_named || !rowlock_release(tenure->session, tenure->fence) ||
           !(client_failed_with(ERR_STALE_FENCE) || client_failed_with(ERR_SESSION_EXPIRED)) ||
           rowlock_session_check(tenure->session) != ROWLOCK_SESSION_ALIVE;
}

static int finish(struct tenure *tenure, struct guard_report report)
{
    bool is_lost = !stop_time_ms(tenure);
    bool is_well = !report.was_stopped && was_held_throughout(tenure);
    if (report.was_stopped)
        complain("%s, so the command was stopped", report.is_missing ? "its guard was killed"
                                                   : is_lost         ? "the lock was lost"
                                                             : "the session could not be renewed");
    else if (!is_well)
        complain("the lock was lost before the command ended");
    tenure->fence = is_well ? tenure->fence : 0;
    close_session(tenure);
    if (!is_well)
        return EXIT_UNKNOWN;
    /* Or a script would take ^C to have been dealt with, and go on. */
    if (WIFSIGNALED(report.status) && WTERMSIG(report.status) == SIGINT)
        die_of(SIGINT);
    return WIFEXITED(report.status) ? WEXITSTATUS(report.status)
                                    : EXIT_SIGNALLED + WTERMSIG(report.status);
}

static _Noreturn void give_up(const struct holding *holding, const rowlock_error *error)
{
    bool is_busy = strcmp(error->code, error_name(ERR_LOCKED)) == 0;
    if (error->status != ROWLOCK_REFUSED)
        quit(EXIT_UNREACHABLE, "%s", error->message);
    quit(is_busy ? (enum exit_status)holding->busy_status : EXIT_REFUSED, "%s (%s)", error->message,
         error->code);
}

enum exit_status holding_run(struct errand *errand, const struct holding *holding)
{
    struct tenure tenure = {.errand = errand, .holding = holding};
    rowlock_error error;
    choose_signals(&tenure);
    struct guard guard = guard_post(errand->invocation, holding->terms, &tenure.usual_mask);
    if ((tenure.signals = signalfd(-1, &tenure.passed, SFD_CLOEXEC | SFD_NONBLOCK)) < 0 ||
        (tenure.wait_is_over = eventfd(0, EFD_CLOEXEC)) < 0)
        quit(EXIT_REFUSED, "cannot watch for signals: %s", strerror(errno));
    if (!take(&tenure, &error)) {
        guard_relieve(&guard);
        give_up(holding, &error);
    }
    int status = finish(&tenure, supervise(&tenure, &guard));
    errand_end(errand, ROWLOCK_OK, NULL);
    return (enum exit_status)status;
}

#include "cli/holding/guard.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/documents/errand.h"
#include "cli/holding/descendants.h"

/* As shells have them. */
#define EXIT_NOT_RUNNABLE 126
#define EXIT_NOT_FOUND 127

/* Without "rowlock" in it, for those who kill by name. */
#define GUARD_NAME "lock-guard"
#define KILL_AGAIN_MS 20
#define NEVER UINT64_MAX

struct duty {
    struct guard_terms terms;
    int socket, timer, child_signals;
    pid_t command; /* 0 once it has ended */
    uint64_t stop_ms, grace_ms;
    bool is_stopping, has_complained;
    struct guard_report report;
};

static bool set_variables(const struct invocation *invocation, const struct guard_order *order)
{
    const char *url = option_value(invocation, "url", NULL),
               *authority = option_value(invocation, "cacert", NULL);
    char fence[24];
    snprintf(fence, sizeof fence, "%" PRIu64, order->fence);
    return !setenv(FENCE_VARIABLE, fence, true) &&
           (!order->secret[0] || !setenv(SESSION_VARIABLE, order->secret, true)) &&
           (!url || !setenv("ROWLOCK_URL", url, true)) &&
           (!authority || !setenv("ROWLOCK_CACERT", authority, true));
}

/* Undoes what main has set up. */
static _Noreturn void become_command(const struct invocation *invocation,
                                     const struct guard_order *order, const sigset_t *signal_mask)
{
    const struct sigaction usual = {.sa_handler = SIG_DFL};
    word_list words = {0};
    for (size_t i = 1; i < invocation->operands.count; i++)
        VECTOR_PUSH(words, operand_at(invocation, i));
    VECTOR_PUSH(words, NULL);
    umask(invocation->inherited_umask);
    sigaction(SIGPIPE, &usual, NULL);
    sigaction(SIGXFSZ, &usual, NULL);
    sigprocmask(SIG_SETMASK, signal_mask, NULL);
    if (set_variables(invocation, order))
        execvp(operand_at(invocation, 1), (char **)words.items);
    int problem = errno;
    complain("cannot run %s: %s", operand_at(invocation, 1), strerror(problem));
    _exit(problem == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_RUNNABLE);
}

static pid_t start_command(const struct invocation *invocation, const struct guard_order *order,
                           const sigset_t *signal_mask)
{
    pid_t guard = getpid(), command = fork();
    if (command)
        return command;
    /* For when rowlock and the guard are killed together. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != guard)
        _exit(EXIT_NOT_RUNNABLE);
    become_command(invocation, order, signal_mask);
}

static void take_orders(struct duty *duty)
{
    struct guard_order order;
    ssize_t size;
    while ((size = recv(duty->socket, &order, sizeof order, MSG_DONTWAIT)) == sizeof order) {
        if (!duty->is_stopping)
            duty->stop_ms = order.stop_ms;
        if (order.signal && duty->command)
            kill(duty->command, order.signal);
    }
    if (size < 0 && (errno == EAGAIN || errno == EBADF))
        return;
    /* rowlock was killed, and the command shares its fate. */
    duty->stop_ms = duty->grace_ms = 0;
    close(duty->socket);
    duty->socket = -1;
}

/* Returns whether any are left that must be waited for. */
static bool reap(struct duty *duty)
{
    int status;
    pid_t ended;
    while (read(duty->child_signals, &(struct signalfd_siginfo){0},
                sizeof(struct signalfd_siginfo)) > 0)
        continue;
    while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
        if (ended == duty->command) {
            duty->command = 0;
            duty->report.status = status;
        }
    }
    if (duty->command)
        return true;
    return !ended && !duty->terms.never_kills &&
           (duty->report.was_stopped || !duty->terms.leaves_children ||
            !WIFEXITED(duty->report.status));
}

static void signal_all(struct duty *duty, int number)
{
    if (!descendants_can_be_found() && duty->command)
        kill(duty->command, number);
    if (!descendants_signal(number) && !duty->has_complained) {
        complain("the command has started a process of another user, which cannot be stopped");
        duty->has_complained = true;
    }
}

/* Returns when there is more to do. */
static uint64_t enforce(struct duty *duty, uint64_t now_ms)
{
    if (!duty->command)
        duty->stop_ms = MIN(duty->stop_ms, now_ms);
    if (now_ms < duty->stop_ms)
        return duty->stop_ms;
    uint64_t kill_ms = duty->terms.never_kills ? NEVER : duty->stop_ms + duty->grace_ms;
    if (now_ms >= kill_ms) {
        signal_all(duty, SIGKILL);
    } else if (!duty->is_stopping) {
        signal_all(duty, SIGTERM);
        signal_all(duty, SIGCONT);
    }
    duty->is_stopping = true;
    return now_ms >= kill_ms ? now_ms + KILL_AGAIN_MS : kill_ms;
}

/* poll's own timeout would stand still while the machine is suspended. */
static void await_news(const struct duty *duty, uint64_t until_ms)
{
    struct itimerspec time = {0};
    if (until_ms != NEVER)
        time.it_value =
            (struct timespec){(time_t)(until_ms / 1000), (long)(until_ms % 1000) * 1000000};
    timerfd_settime(duty->timer, TFD_TIMER_ABSTIME, &time, NULL);
    struct pollfd sources[] = {
        {duty->socket, POLLIN, 0}, {duty->timer, POLLIN, 0}, {duty->child_signals, POLLIN, 0}};
    poll(sources, COUNT_OF(sources), -1);
}

static void keep_watch(struct duty *duty)
{
    for (;;) {
        take_orders(duty);
        uint64_t now_ms = rowlock_now_ms();
        duty->report.was_stopped |= duty->command && now_ms >= duty->stop_ms;
        if (!reap(duty))
            return;
        await_news(duty, enforce(duty, now_ms));
    }
}

static _Noreturn void serve(const struct invocation *invocation, struct duty *duty,
                            const sigset_t *signal_mask)
{
    struct guard_order first;
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    if (recv(duty->socket, &first, sizeof first, 0) != sizeof first)
        _exit(EXIT_DONE);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    duty->stop_ms = first.stop_ms;
    duty->grace_ms = first.grace_ms;
    if (rowlock_now_ms() >= first.stop_ms) { /* rowlock was paused, or has lost the lock already */
        duty->report.was_stopped = true;
    } else if ((duty->timer = timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC)) < 0 ||
               (duty->child_signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK)) < 0 ||
               prctl(PR_SET_CHILD_SUBREAPER, 1) ||
               (duty->command = start_command(invocation, &first, signal_mask)) < 0) {
        complain("cannot run %s: %s", operand_at(invocation, 1), strerror(errno));
        duty->report.status = W_EXITCODE(EXIT_NOT_RUNNABLE, 0);
    } else {
        setsid();
        prctl(PR_SET_NAME, GUARD_NAME);
        keep_watch(duty);
    }
    send(duty->socket, &duty->report, sizeof duty->report, MSG_NOSIGNAL);
    /* Closing with an order unread would take the report along. */
    while (recv(duty->socket, &first, sizeof first, 0) > 0)
        continue;
    _exit(EXIT_DONE);
}

struct guard guard_post(const struct invocation *invocation, struct guard_terms terms,
                        const sigset_t *signal_mask)
{
    int ends[2];
    pid_t id;
    if (!terms.never_kills && !descendants_can_be_found())
        quit(EXIT_REFUSED, "/proc must be mounted, or the command's children could not be stopped");
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) ||
        prctl(PR_SET_CHILD_SUBREAPER, 1) || (id = fork()) < 0)
        quit(EXIT_REFUSED, "cannot run %s: %s", operand_at(invocation, 1), strerror(errno));
    close(ends[!id ? 0 : 1]);
    if (!id)
        serve(invocation, &(struct duty){terms, .socket = ends[1]}, signal_mask);
    return (struct guard){id, .socket = ends[0]};
}

void guard_order(struct guard *guard, const struct guard_order *order)
{
    guard->has_orders = true;
    kill(guard->id, SIGCONT); /* somebody may have stopped it */
    send(guard->socket, order, sizeof *order, MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* A guard's children come to us when it dies. */
static void kill_orphans(void)
{
    for (pid_t ended; (ended = waitpid(-1, NULL, WNOHANG)) >= 0 && descendants_can_be_found();) {
        if (!ended) {
            descendants_signal(SIGKILL);
            client_sleep(KILL_AGAIN_MS);
        }
    }
}

struct guard_report guard_relieve(struct guard *guard)
{
    struct guard_report report = {0};
    bool has_reported =
        !guard->has_orders || recv(guard->socket, &report, sizeof report, 0) == sizeof report;
    close(guard->socket);
    kill(guard->id, SIGKILL); /* it has done all that it will, and might be stopped */
    waitpid(guard->id, NULL, 0);
    if (has_reported)
        return report;
    kill_orphans();
    return (struct guard_report){.was_stopped = true, .is_missing = true};
}

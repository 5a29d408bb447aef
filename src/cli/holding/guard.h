/* guard: a process between rowlock and the command that it runs under a lock.
 *
 * It stops the command and all its descendants at a deadline, which rowlock keeps putting off. So
 * it does not matter why rowlock falls silent: no quorum, SIGSTOP, ^Z or a suspended machine. The
 * command stays in rowlock's process group, and so has the terminal as any job has. The guard
 * leaves it, so that what stops or kills the job passes the guard by. */
#pragma once

#include <signal.h>

#include "cli/command.h"

#define GUARD_SECRET_BYTES 256

struct guard_terms {
    bool never_kills;     /* SIGTERM is all that the command gets */
    bool leaves_children; /* those that it leaves behind when it ends by itself */
};

/* The first order starts the command. Times are rowlock_now_ms's. */
struct guard_order {
    uint64_t stop_ms;  /* when to send SIGTERM */
    uint64_t grace_ms; /* and SIGKILL so much later */
    int signal;        /* to pass on to the command, or 0 */
    uint64_t fence;
    char secret[GUARD_SECRET_BYTES]; /* of the session, or empty */
};

struct guard_report {
    int status;       /* the command's, as wait gives it */
    bool was_stopped; /* it had not ended by the deadline */
    bool is_missing;  /* the guard was killed */
};

struct guard {
    pid_t id;
    int socket; /* readable once the report is there */
    bool has_orders;
};

/* The command is the operands after the first, and starts with `signal_mask`. Call this before
 * there are threads or connections, which the command must not inherit. */
struct guard guard_post(const struct invocation *invocation, struct guard_terms terms,
                        const sigset_t *signal_mask);

void guard_order(struct guard *guard, const struct guard_order *order);

/* Waits until the guard has ended, which is at once if it had no orders. If it was killed, this
 * kills what it guarded. */
struct guard_report guard_relieve(struct guard *guard);

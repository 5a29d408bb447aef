/* sandbox: runs Lua that nobody trusts, within limits that it cannot catch. Loop thread only.
 *
 * All of Lua's memory is one region, which is filled from the front and never collected. Each run
 * starts from a copy of the region as it was when the script had just been compiled, so nothing
 * that one run does reaches another.
 *
 * So a run can also be abandoned at any instruction, and that is how limits work: the allocator, or
 * the signal of a timer on the thread's CPU time, jumps out past every pcall. Unlike Lua's hooks,
 * this also stops the compiler, a pattern that backtracks, or a sort. It is safe because Lua holds
 * nothing outside the region, and lua_library.c offers no function that takes a lock or uses
 * malloc. Our own code, which does, must run in a shelter. */
#pragma once

#include <lua.h>

#include "base/bytes.h"

#define SCRIPT_DIGEST_BYTES 40

struct sandbox;

/* `furnish` sets up the globals. NULL if the system has no timer to give, or too small a stack. */
struct sandbox *sandbox_open(void (*furnish)(lua_State *lua));
void sandbox_close(struct sandbox *sandbox);

struct sandbox_job {
    struct bytes digest, source;
    /* The stack holds the compiled script, or if it has none, why. This is not a protected call. */
    void (*work)(struct sandbox_job *job, lua_State *lua);
    uint64_t time_left_ns; /* the run takes its time from this */
};

enum sandbox_outcome {
    SANDBOX_FINISHED,
    SANDBOX_OUT_OF_TIME,
    SANDBOX_OUT_OF_MEMORY,
    SANDBOX_ABANDONED
};

enum sandbox_outcome sandbox_run(struct sandbox *sandbox, struct sandbox_job *job);

/* The rest is for C functions within a run. */

struct sandbox_job *sandbox_job(void);

/* Between these two the timer waits. No Lua error may be raised there. */
void sandbox_enter_shelter(void);
void sandbox_leave_shelter(void);

_Noreturn void sandbox_abandon(void);

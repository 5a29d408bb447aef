#include "state/redis/sandbox.h"

#include <lauxlib.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/memory.h"
#include "state/redis/bounds.h"

#define NS_PER_SECOND 1000000000
#define ALIGNMENT_BYTES 8

#define IMAGES_MAX 64
#define IMAGE_MAX_BYTES (256 * KIB)

/* The pages of the region past this go back to the system after each run. */
#define KEPT_BYTES MIB

/* Lua nests up to 225 C calls, and each may have a buffer of 8 KiB. A pattern comes on top. */
#define STACK_MIN_BYTES (4 * MIB)

/* Far from the program, its heap and its libraries. */
#define RANDOM_PLACES_START (1ULL << 45)

/* The used part of the region, just after a script was compiled. */
struct image {
    char digest[SCRIPT_DIGEST_BYTES];
    struct bytes memory;
};

struct sandbox {
    char *region;
    size_t used;
    lua_State *lua;
    timer_t timer;
    struct bytes furnished;
    struct image images[IMAGES_MAX];
    size_t images_made;
};

/* What the signal handler needs. */
static struct {
    sigjmp_buf exit;
    struct sandbox_job *job;
    volatile sig_atomic_t is_exposed, is_late, outcome;
} current;

static _Noreturn void leave(enum sandbox_outcome outcome)
{
    current.is_exposed = false;
    current.outcome = outcome;
    siglongjmp(current.exit, 1);
}

static void on_timer(int number, siginfo_t *cause, void *context)
{
    (void)number, (void)context;
    if (cause->si_code != SI_TIMER) /* one from kill can reach any thread */
        return;
    current.is_late = true;
    if (current.is_exposed)
        leave(SANDBOX_OUT_OF_TIME);
}

void sandbox_enter_shelter(void)
{
    current.is_exposed = false;
    atomic_signal_fence(memory_order_seq_cst);
}

void sandbox_leave_shelter(void)
{
    atomic_signal_fence(memory_order_seq_cst);
    current.is_exposed = true;
    if (current.is_late)
        leave(SANDBOX_OUT_OF_TIME);
}

void sandbox_abandon(void)
{
    leave(SANDBOX_ABANDONED);
}

struct sandbox_job *sandbox_job(void)
{
    return current.job;
}

static size_t aligned(size_t size)
{
    return (size + ALIGNMENT_BYTES - 1) & ~(size_t)(ALIGNMENT_BYTES - 1);
}

/* It never fails, so Lua raises no error that a script could catch. */
static void *reallocate(void *context, void *old, size_t old_size, size_t size)
{
    struct sandbox *sandbox = context;
    if (size <= old_size)
        return size ? old : NULL;
    bool is_last = old && (char *)old + aligned(old_size) == sandbox->region + sandbox->used;
    size_t start = sandbox->used - (is_last ? aligned(old_size) : 0);
    if (size > REDIS_SCRIPT_MAX_BYTES - start)
        leave(SANDBOX_OUT_OF_MEMORY);
    sandbox->used = start + aligned(size);
    if (old && !is_last)
        memcpy(sandbox->region + start, old, old_size);
    return sandbox->region + start;
}

static struct bytes copy_region(const struct sandbox *sandbox)
{
    return bytes_clone((struct bytes){sandbox->region, sandbox->used});
}

static bool has_enough_stack(void)
{
    struct rlimit limit;
    return !getrlimit(RLIMIT_STACK, &limit) && limit.rlim_cur >= STACK_MIN_BYTES;
}

/* Scripts can see addresses in it. Where the system would put it, those would give away libc's. */
static char *map_region(void)
{
    uint64_t drawn;
    random_fill(&drawn, sizeof drawn);
    uintptr_t place = RANDOM_PLACES_START + drawn % RANDOM_PLACES_START / MIB * MIB;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    char *region = mmap((void *)place, REDIS_SCRIPT_MAX_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (region == MAP_FAILED)
        fatal("out of memory");
    madvise(region, REDIS_SCRIPT_MAX_BYTES, MADV_NOHUGEPAGE);
    return region;
}

struct sandbox *sandbox_open(void (*furnish)(lua_State *lua))
{
    /* Without SA_NODEFER, the jump out of the handler would leave the signal blocked. */
    struct sigaction action = {.sa_sigaction = on_timer,
                               .sa_flags = SA_SIGINFO | SA_NODEFER | SA_RESTART};
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGVTALRM, ._sigev_un._tid = gettid()};
    sigset_t signals;
    timer_t timer;
    sigemptyset(&signals);
    sigaddset(&signals, SIGVTALRM);
    if (!has_enough_stack() || sigaction(SIGVTALRM, &action, NULL) ||
        pthread_sigmask(SIG_UNBLOCK, &signals, NULL) ||
        timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer))
        return NULL;

    struct sandbox *sandbox = NEW(struct sandbox);
    sandbox->timer = timer;
    sandbox->region = map_region();
    sandbox->lua = lua_newstate(reallocate, sandbox);
    lua_gc(sandbox->lua, LUA_GCSTOP, 0);
    furnish(sandbox->lua);
    lua_settop(sandbox->lua, 0);
    sandbox->furnished = copy_region(sandbox);
    return sandbox;
}

void sandbox_close(struct sandbox *sandbox)
{
    for (size_t i = 0; i < IMAGES_MAX; i++)
        bytes_free(sandbox->images[i].memory);
    bytes_free(sandbox->furnished);
    munmap(sandbox->region, REDIS_SCRIPT_MAX_BYTES);
    timer_delete(sandbox->timer);
    free(sandbox);
}

static const struct image *find_image(const struct sandbox *sandbox, struct bytes digest)
{
    for (size_t i = 0; i < MIN(sandbox->images_made, IMAGES_MAX); i++)
        if (bytes_equal(digest, (struct bytes){sandbox->images[i].digest, SCRIPT_DIGEST_BYTES}))
            return &sandbox->images[i];
    return NULL;
}

static void keep_image(struct sandbox *sandbox, struct bytes digest)
{
    struct image *image = &sandbox->images[sandbox->images_made++ % IMAGES_MAX];
    bytes_free(image->memory);
    memcpy(image->digest, digest.data, SCRIPT_DIGEST_BYTES);
    image->memory = copy_region(sandbox);
}

static void compile(struct sandbox *sandbox, const struct sandbox_job *job)
{
    /* Lua would take it for bytecode, which can reach any memory. */
    if (bytes_start_with(job->source, (struct bytes){LUA_SIGNATURE, 1})) {
        lua_pushliteral(sandbox->lua, "bytecode is not allowed");
    } else if (!luaL_loadbuffer(sandbox->lua, job->source.data, job->source.size, "@user_script") &&
               sandbox->used <= IMAGE_MAX_BYTES) {
        sandbox_enter_shelter();
        keep_image(sandbox, job->digest);
        sandbox_leave_shelter();
    }
}

static void work(struct sandbox *sandbox, struct sandbox_job *job)
{
    const struct image *image = find_image(sandbox, job->digest);
    struct bytes memory = image ? image->memory : sandbox->furnished;
    memcpy(sandbox->region, memory.data, memory.size);
    sandbox->used = memory.size;
    sandbox_leave_shelter();
    if (!image)
        compile(sandbox, job);
    job->work(job, sandbox->lua);
    sandbox_enter_shelter();
}

/* 0 stops it. Returns what was left. */
static uint64_t set_timer(struct sandbox *sandbox, uint64_t time_ns)
{
    struct itimerspec old,
        wanted = {.it_value = {(time_t)(time_ns / NS_PER_SECOND), (long)(time_ns % NS_PER_SECOND)}};
    if (timer_settime(sandbox->timer, 0, &wanted, &old))
        fatal("cannot set the timer that limits scripts");
    return (uint64_t)old.it_value.tv_sec * NS_PER_SECOND + (uint64_t)old.it_value.tv_nsec;
}

enum sandbox_outcome sandbox_run(struct sandbox *sandbox, struct sandbox_job *job)
{
    if (!job->time_left_ns)
        return SANDBOX_OUT_OF_TIME;
    current.job = job;
    current.is_late = false;
    current.outcome = SANDBOX_FINISHED;
    set_timer(sandbox, job->time_left_ns);
    if (!sigsetjmp(current.exit, false))
        work(sandbox, job);
    job->time_left_ns = set_timer(sandbox, 0);
    current.job = NULL;
    if (sandbox->used > KEPT_BYTES)
        madvise(sandbox->region + KEPT_BYTES, REDIS_SCRIPT_MAX_BYTES - KEPT_BYTES, MADV_DONTNEED);
    return (enum sandbox_outcome)current.outcome;
}

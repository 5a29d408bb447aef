/* property: runs a check on many seeded cases. Each case has a seed of its own, which a failure
 * prints, so that SEED=n CASES=1 replays it alone. */
#pragma once

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/memory.h"
#include "sim/random.h"

struct test_case {
    struct random random;
    struct arena arena; /* cleared after each case */
};

#define HINT_BYTES 64

/* Names the case under way, and is empty between cases. */
static char *replay_hint;

static inline void print_replay_hint(void)
{
    if (replay_hint && replay_hint[0]) {
        fputs(replay_hint, stderr);
        replay_hint[0] = '\0';
    }
}

/* A sanitizer, an assertion or fatal() ends the process with no chance to name the case. So a child
 * shares the hint, and prints it once our end of a pipe has closed. */
static inline void start_witness(void)
{
    int ends[2];
    replay_hint = mmap(NULL, HINT_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ASSERT(replay_hint != MAP_FAILED && !pipe(ends));
    pid_t child = fork();
    ASSERT(child >= 0);
    close(ends[child ? 0 : 1]);
    if (child)
        return;
    if (read(ends[0], &(char){0}, 1) == 0)
        print_replay_hint();
    _exit(0);
}

static inline _Noreturn void fail_case(const char *condition, const char *file, int line)
{
    print_replay_hint();
    fail_msg("%s:%d: not true: %s", file, line, condition);
    abort();
}

#define CHECK(condition) ((condition) ? (void)0 : fail_case(#condition, __FILE__, __LINE__))

static inline void for_each_case(uint64_t usual_count, void (*check)(struct test_case *test))
{
    struct test_case test;
    arena_init(&test.arena);
    if (!replay_hint)
        start_witness();
    print_replay_hint(); /* left by a crash that cmocka caught */
    uint64_t seed = number_from_environment("SEED", 1);
    for (uint64_t left = number_from_environment("CASES", usual_count); left; left--, seed++) {
        snprintf(replay_hint, HINT_BYTES, "Replay with SEED=%" PRIu64 " CASES=1\n", seed);
        test.random = (struct random){seed};
        check(&test);
        arena_clear(&test.arena);
    }
    replay_hint[0] = '\0';
    arena_free(&test.arena);
}

/* Defines a cmocka test. The block that follows checks one case, which it knows as `test`. */
#define PROPERTY(name, usual_count)                  \
    static void name##_case(struct test_case *test); \
    static void name(void **unused)                  \
    {                                                \
        (void)unused;                                \
        for_each_case(usual_count, name##_case);     \
    }                                                \
    static void name##_case(struct test_case *test)

/* The same for a test with one fixed case. */
#define EXAMPLE(name)                                \
    static void name##_case(struct test_case *test); \
    static void name(void **unused)                  \
    {                                                \
        (void)unused;                                \
        struct test_case test = {0};                 \
        arena_init(&test.arena);                     \
        name##_case(&test);                          \
        arena_free(&test.arena);                     \
    }                                                \
    static void name##_case(struct test_case *test)

static inline size_t below(struct test_case *test, size_t bound)
{
    return random_below(&test->random, bound);
}

static inline bool chance(struct test_case *test, unsigned percent)
{
    return random_chance(&test->random, percent);
}

#define PICK(test, array) ((array)[below(test, COUNT_OF(array))])

static inline struct bytes random_bytes(struct test_case *test, size_t size)
{
    char *data = arena_allocate(&test->arena, size);
    for (size_t i = 0; i < size; i++)
        data[i] = (char)random_next(&test->random);
    return (struct bytes){data, size};
}

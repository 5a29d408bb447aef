/* testing: cmocka, and a way to list scenarios for a simulated cluster as its tests. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "sim/sim.h"

struct scenario {
    void (*play)(struct sim *sim);
    struct sim_options options;
};

static inline void scenario_run(void *scenario)
{
    const struct scenario *self = scenario;
    sim_try_seeds(self->options, self->play);
}

static inline void scenario_test(void **state)
{
    scenario_run(*state);
}

/* The arguments after the function are the cluster's options. */
#define SCENARIO(play, ...)                                                            \
    {                                                                                  \
        .name = #play, .test_func = scenario_test, .initial_state = &(struct scenario) \
        {                                                                              \
            play,                                                                      \
            {                                                                          \
                __VA_ARGS__                                                            \
            }                                                                          \
        }                                                                              \
    }

/* For main. An argument picks tests by name, with * for any text. */
#define RUN_TESTS(tests, argc, argv)                        \
    (cmocka_set_test_filter((argc) > 1 ? (argv)[1] : NULL), \
     cmocka_run_group_tests(tests, NULL, NULL))

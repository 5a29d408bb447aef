/* Puts the seed, the time and the node into every line, and has every way of dying log one. */
#include "sim/sim.h"

#include <signal.h>
#include <stdio.h>

static char speaker[64];

void sim_speak_as(const struct sim *sim, uint64_t id)
{
    snprintf(speaker, sizeof speaker, "SEED=%" PRIu64 " %" PRIu64 "ms %s%.0" PRIu64, sim->seed,
             sim->now_ms, id ? "node" : "test", id);
}

/* The sanitizers call these if a program has them. */
#define SANITIZER_HOOK(name) __asm__(name) __attribute__((visibility("default")))
void sim_on_address_error(void) SANITIZER_HOOK("__asan_on_error");
void sim_on_undefined_behaviour(void) SANITIZER_HOOK("__ubsan_on_report");

void sim_on_address_error(void)
{
    log_line(LOG_ERROR, "a sanitizer is stopping the test");
}

void sim_on_undefined_behaviour(void)
{
    sim_on_address_error();
}

static void name_crash(int number)
{
    fatal("crashed on signal %d", number);
}

void sim_logging_start(void)
{
    logging_configure(speaker, getenv("SIM_LOG") ? LOG_DEBUG : LOG_ERROR, LOG_AS_TEXT);
    /* cmocka would catch this, and say nothing of the seed. */
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = name_crash}, NULL);
}

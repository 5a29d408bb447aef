/* Puts the seed, the time and the node into every line, and has every way of dying log one. */
#include "sim/sim.h"

#include <signal.h>
#include <stdio.h>

#define NAME_BYTES 7
#define TIME_DIGITS 7

static char speaker[64];
static char *after_seed = speaker;
static uint64_t spoken_ms;

/* This comes before every call into a node, where printf would cost more than most calls. */
void sim_speak_as(const struct sim *sim, uint64_t id)
{
    static const char names[SIM_MAX_ID + 1][8] = {
        "test   ", "node1  ", "node2  ", "node3  ", "node4  ", "node5  ", "node6  ", "node7  ",
        "node8  ", "node9  ", "node10 ", "node11 ", "node12 ", "node13 ", "node14 ", "node15 "};
    memcpy(after_seed, names[id], NAME_BYTES);
    if (sim->now_ms == spoken_ms)
        return;
    spoken_ms = sim->now_ms;
    char *digit = after_seed + NAME_BYTES + TIME_DIGITS;
    for (uint64_t rest = spoken_ms; rest && digit > after_seed + NAME_BYTES; rest /= 10)
        *--digit = (char)('0' + rest % 10);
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

void sim_logging_start(uint64_t seed)
{
    int size = snprintf(speaker, sizeof speaker, "SEED=%" PRIu64 " %*s", seed,
                        NAME_BYTES + TIME_DIGITS + 2, "0ms");
    after_seed = speaker + size - (NAME_BYTES + TIME_DIGITS + 2);
    spoken_ms = 0;
    logging_configure(speaker, getenv("SIM_LOG") ? LOG_DEBUG : LOG_ERROR, LOG_AS_TEXT);
    /* cmocka would catch this, and say nothing of the seed. */
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = name_crash}, NULL);
}

/* random: a seeded generator (SplitMix64), so that one number replays a test. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

struct random {
    uint64_t state;
};

static inline uint64_t random_next(struct random *random)
{
    uint64_t mixed = random->state += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
}

static inline uint64_t random_below(struct random *random, uint64_t bound)
{
    return bound ? random_next(random) % bound : 0;
}

static inline bool random_chance(struct random *random, unsigned percent)
{
    return random_below(random, 100) < percent;
}

/* Both ends are included. */
static inline uint64_t random_between(struct random *random, uint64_t lowest, uint64_t highest)
{
    return lowest + random_below(random, highest - lowest + 1);
}

#define RANDOM_PICK(random, ...) \
    ((const uint64_t[]){         \
        __VA_ARGS__})[random_below(random, sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))]

/* For SEED and CASES. */
static inline uint64_t number_from_environment(const char *name, uint64_t otherwise)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

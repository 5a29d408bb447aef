/* commands: the Redis commands that read or change keys, for clients and scripts alike. */
#pragma once

#include "state/redis/reply.h"
#include "state/redis/words.h"

enum command_trait {
    COMMAND_WRITES = 1,
    COMMAND_SCRIPTS = 2,      /* only the leader runs it, and no script may call it */
    COMMAND_BULKY = 4,        /* it can read far more than a value */
    COMMAND_STATELESS = 8,    /* it needs no run */
    COMMAND_FRONT_TRAITS = 16 /* from here on, they are the front end's */
};

struct call {
    const struct redis_command *command;
    struct bytes *words; /* the first is the name */
    size_t count;
    struct reply reply;
    struct run *run;
};

struct redis_command {
    const char *name;
    int arity; /* its words; if that is negative, at least so many */
    unsigned traits;
    void (*carry_out)(struct call *call); /* writes one reply */
    unsigned variant;                     /* for a function that serves several */
    const char *usage;
};

struct command_group {
    const char *name;
    const struct redis_command *commands;
    size_t count;
};

#define COMMAND_GROUP(name, commands)      \
    {                                      \
        name, commands, COUNT_OF(commands) \
    }

extern const struct command_group key_commands, string_commands, hash_commands, list_commands,
    sorted_set_commands, script_commands, general_commands;

/* Ends with NULL. */
extern const struct command_group *const command_groups[];

/* Both return NULL if there is none. */
const struct redis_command *command_find_in(const struct command_group *group, struct bytes name);
const struct redis_command *command_find(struct bytes name);

/* Replies with an error unless the words fit the command. */
bool call_check(const struct call *call);

/* These reply with an error if they return false. */
bool call_reject_arity(const struct call *call);
bool call_reject_subcommand(const struct call *call);
bool call_integer(const struct call *call, size_t index, int64_t *number);
bool call_count(const struct call *call, size_t index, int64_t *number);
bool call_add(const struct call *call, int64_t *sum, int64_t more);

struct span {
    size_t first, count;
};

/* The places from `start` to `stop` that exist. Negative ones count from the end. */
struct span span_of(int64_t start, int64_t stop, size_t length);

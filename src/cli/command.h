/* command: what a subcommand is, and what it is given. Help is written from these descriptions. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

enum exit_status {
    EXIT_DONE = 0,
    EXIT_REFUSED = 1,
    EXIT_USAGE = 2,
    EXIT_UNKNOWN = 3,    /* the change may or may not have been made */
    EXIT_UNREACHABLE = 4 /* no node with a quorum answered; nothing changed */
};

struct command_option {
    const char *name;
    const char *argument; /* NULL for a switch */
    const char *help;
};

#define COMMAND_MAX_OPTIONS 8

struct invocation;

struct command {
    const char *name;    /* one word or two */
    const char *operand; /* NULL for none; in brackets if optional */
    const char *summary;
    const char *details;
    const char *examples; /* one to a line */
    struct command_option options[COMMAND_MAX_OPTIONS];
    bool connects;       /* takes the options that find a cluster */
    bool takes_settings; /* takes each setting as an option */
    enum exit_status (*run)(const struct invocation *invocation);
};

struct given_option {
    const char *name, *value; /* a switch has the value "true" */
};

struct invocation {
    const struct command *command;
    VECTOR(struct given_option) options;
    const char *operand;
};

typedef VECTOR(struct command_option) option_list;

/* Every option that the command takes. Free the list. */
option_list command_options(const struct command *command);

/* The last value given, or `otherwise`. */
const char *option_value(const struct invocation *invocation, const char *name,
                         const char *otherwise);

/* Ends the program with a usage error unless it is from `lowest` to `highest`. */
uint64_t parse_number(const char *what, const char *text, uint64_t lowest, uint64_t highest);

/* Prints the message, and ends the program. */
_Noreturn void quit(enum exit_status status, const char *format, ...) PRINTF_LIKE(2);

extern const struct command *const commands[]; /* ends with NULL */
extern const struct command dev_command, serve_command, status_command, token_create_command;

/* help.c. `prefix` narrows the overview to one group of commands. */
void help_print_overview(const char *prefix);
void help_print(const struct command *command);

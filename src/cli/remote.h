/* remote: what the commands that talk to a running cluster share. */
#pragma once

#include "cli/command.h"
#include "client/api.h"

extern const struct command_option remote_options[]; /* ends with one without a name */

struct remote {
    rowlock *client;
    struct arena arena;
    struct buffer body; /* of the next call */
    struct json json;   /* writes to it */
};

/* The library's client alone. Ends the program if it fails. */
rowlock *remote_connect(const struct invocation *invocation);

void remote_open(struct remote *remote, const struct invocation *invocation);
void remote_close(struct remote *remote);

/* Ends the program if it fails. The answer lasts until the remote is closed. */
value remote_call(struct remote *remote, const char *method, const char *path);

/* Ends the program with the status that tells a refusal from an unknown outcome. */
_Noreturn void quit_with(const struct error *error);

/* Does so for the library's last error, unless `status` is ROWLOCK_OK or ROWLOCK_STOPPED. */
void quit_on_failure(rowlock_status status);

/* For the commands that the library sees through failovers. */
#define PATIENCE_OPTION                                                 \
    {                                                                   \
        "timeout", "TIME", "how long to go on trying other nodes (30s)" \
    }

/* Writes an argument as a JSON string. Ends the program unless it is UTF-8. */
void json_argument(struct json *json, struct bytes utf8, bool as_key);

void print_json(const value *v);

/* Prints the answer's token alone, or with --json the whole answer. */
void print_token(const struct invocation *invocation, const value *answer);

/* 0 if the member is no number. */
uint64_t number_in(const value *object, const char *name);

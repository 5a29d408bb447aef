/* setup: what the commands that make a node share. Failures here end the program. */
#pragma once

#include "cli/data_directory.h"
#include "cli/settings.h"
#include "state/state.h"

#define DEFAULT_PEER_PORT "7800"
#define PEER_ADDRESS_OPTION                                                        \
    {                                                                              \
        "peer-address", "HOST[:PORT]",                                             \
            "where the other members reach this node (port " DEFAULT_PEER_PORT ")" \
    }

/* The newest that this program supports. */
uint64_t supported_cluster_version(void);

/* The message is the end of a sentence such as "the backup ...". */
bool check_cluster_version(const struct charter *charter, struct error *error);

/* Reads --peer-address, and checks that the node can listen for it. Empty if it was not given. */
void peer_address_read(const struct invocation *invocation, const struct settings *settings,
                       char address[ADDRESS_MAX_BYTES]);
void peer_address_check(const char *address, const struct settings *settings);

/* Checks the settings that a new node would run with, and begins its directory with them. */
void setup_begin(const struct invocation *invocation, struct settings *settings,
                 char peer_address[ADDRESS_MAX_BYTES], bool needs_address);

/* For a cluster that has never existed. It has no members yet. */
void charter_create(struct charter *charter);

/* Makes a directory that was begun that of a founding member. */
void setup_found(const char *directory, uint64_t id, uint64_t epoch, const struct charter *charter);

/* Makes the state that of a new cluster in a new epoch, with a new authority and this one member.
 * An `id` of 0 takes the next. Returns the id. */
uint64_t setup_refound(struct state *state, uint64_t term, uint64_t id, const char *peer_address);

void setup_complete(const char *directory, uint64_t id, const struct charter *charter);
void write_admin_token(const char *directory, const struct charter *charter);

/* Says which node the directory now holds, and how to go on. */
void setup_announce(const struct invocation *invocation, uint64_t id, const char *what_happened);

/* join.c: makes a new member of the cluster that the token names. Returns its id. */
uint64_t setup_join(const struct invocation *invocation, const char *token_text);

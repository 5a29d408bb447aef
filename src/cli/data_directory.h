/* data_directory: the files of one node. Failures here end the program.
 *
 *   rowlock.conf   settings
 *   identity.pem   its key and certificate, which holds its id, and the cluster's authority
 *   store.mdb      the state
 *   log/           Raft's log and vote
 *   pid            locked by the process that uses the directory */
#pragma once

#include "consensus/members.h"

#define IDENTITY_FILE "identity.pem"
#define LOG_DIRECTORY "log"
#define ADMIN_TOKEN_FILE "admin.token"

bool data_directory_exists(const char *directory);

/* Lasts until the process ends. */
void data_directory_lock(const char *directory);

void write_private_file(const char *directory, const char *name, struct bytes contents);

/* What the first members of a cluster start from. */
struct founding {
    uint64_t epoch;
    struct buffer members, authority, token_key;
};

struct founding founding_make(const struct members *members);
void founding_free(struct founding *founding);
void founding_write_node(const struct founding *founding, const char *directory, uint64_t id);
void founding_write_admin_token(const struct founding *founding, const char *directory);

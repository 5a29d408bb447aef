/* data_directory: the files of one node. Failures here end the program.
 *
 *   rowlock.conf   settings
 *   identity.pem   its key and certificate, which holds its id, and the cluster's authority
 *   store.mdb      the state
 *   log/           Raft's log and vote
 *   pid            locked by the process that uses the directory */
#pragma once

#include "state/charter.h"

#define IDENTITY_FILE "identity.pem"
#define LOG_DIRECTORY "log"
#define ADMIN_TOKEN_FILE "admin.token"

bool data_directory_exists(const char *directory);

/* Lasts until the process ends. */
void data_directory_lock(const char *directory);

void write_private_file(const char *directory, const char *name, struct bytes contents);

/* Gives the charter a new authority, and no members or invitations. */
void charter_begin_anew(struct charter *charter);

/* For a cluster that has never existed. */
void charter_create(struct charter *charter);

/* Makes the directory that of a founding member. */
void data_directory_found(const char *directory, uint64_t id, uint64_t epoch,
                          const struct charter *charter);

void write_admin_token(const char *directory, const struct charter *charter);

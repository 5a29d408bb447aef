/* data_directory: the files of one node. Failures here end the program.
 *
 *   rowlock.conf   settings
 *   identity.pem   its key and certificate, which holds its id, and the cluster's authority
 *   store.mdb      the state
 *   log/           Raft's log and vote
 *   origins        where the members serve clients, as last heard
 *   reserve        space set aside
 *   pid            locked by the process that uses the directory */
#pragma once

#include <openssl/ssl.h>

#include "cli/command.h"
#include "state/charter.h"

#define IDENTITY_FILE "identity.pem"
#define LOG_DIRECTORY "log"
#define ADMIN_TOKEN_FILE "admin.token"

#define DEFAULT_DATA_DIRECTORY "/var/lib/rowlock"
#define DATA_OPTION                                                                               \
    {                                                                                             \
        "data", "DIR", "the node's data directory ($ROWLOCK_DATA, or " DEFAULT_DATA_DIRECTORY ")" \
    }

const char *data_directory_of(const struct invocation *invocation);

/* Whether a node has been made there, completely. */
bool data_directory_exists(const char *directory);

/* Needs it to hold a node. Root becomes its owner, so as to leave no file that the node cannot use.
 */
void data_directory_enter(const char *directory);

/* Lasts until the process ends. */
void data_directory_lock(const char *directory);

/* For a new node. It may exist and hold settings, but no data. */
void data_directory_create(const char *directory);

/* Also enters and locks it, and clears away what an earlier attempt left. */
void data_directory_begin(const char *directory);

/* Once the store is there, makes the log and then the identity, which completes the directory. */
void data_directory_complete(const char *directory, struct bytes identity);

/* Removes what a directory that was begun has been given since. */
void data_directory_undo(const char *directory);

/* The caller frees it. */
SSL_CTX *data_directory_load_identity(const char *directory, uint64_t *id);

/* Likewise, but a failure gives NULL. */
SSL_CTX *data_directory_read_identity(const char *directory, struct error *error);

void write_private_file(const char *directory, const char *name, struct bytes contents);

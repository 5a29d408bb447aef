#include "cli/data_directory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/files.h"
#include "cli/command.h"
#include "consensus/consensus.h"
#include "front/access.h"
#include "net/certificates.h"
#include "node/founding.h"
#include "store/lmdb_store.h"

/* The identity is written last, so a directory that has one is complete. */
bool data_directory_exists(const char *directory)
{
    return file_exists(PATH(directory, IDENTITY_FILE));
}

void data_directory_lock(const char *directory)
{
    int descriptor = open(PATH(directory, "pid"), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (descriptor < 0)
        quit(EXIT_REFUSED, "cannot use %s: %s", directory, strerror(errno));
    /* A predecessor that was just killed holds on to the lock for a moment. */
    for (int tries = 100; flock(descriptor, LOCK_EX | LOCK_NB); usleep(10000))
        if (!tries--)
            quit(EXIT_REFUSED, "%s is in use by another process", directory);
    /* Written over the old one, so that a full disk does not keep a node from starting. */
    int size = dprintf(descriptor, "%d\n", getpid());
    if (size < 0 || ftruncate(descriptor, size))
        quit(EXIT_REFUSED, "cannot write %s/pid: %s", directory, strerror(errno));
}

void write_private_file(const char *directory, const char *name, struct bytes contents)
{
    int problem = file_replace(directory, name, contents);
    if (problem)
        quit(EXIT_REFUSED, "cannot write %s/%s: %s", directory, name, strerror(problem));
}

void charter_begin_anew(struct charter *charter)
{
    struct buffer authority = {0};
    authority_create(&authority);
    ASSERT(authority.size < AUTHORITY_MAX_BYTES);
    snprintf(charter->authority, AUTHORITY_MAX_BYTES, "%s", buffer_string(&authority));
    buffer_free(&authority);
    charter->members.count = charter->invites.count = 0;
}

void charter_create(struct charter *charter)
{
    *charter = (struct charter){.cluster_version = CLUSTER_VERSION};
    random_fill(charter->token_key, TOKEN_KEY_BYTES);
    charter_begin_anew(charter);
}

void data_directory_found(const char *directory, uint64_t id, uint64_t epoch,
                          const struct charter *charter)
{
    int problem = directory_create(directory);
    if (problem)
        quit(EXIT_REFUSED, "cannot create %s: %s", directory, strerror(problem));
    if (file_exists(PATH(directory, STORE_FILE)))
        quit(EXIT_REFUSED, "%s holds a store already", directory);
    struct store *store = lmdb_store_open(directory, LMDB_HEADROOM_BYTES);
    cluster_found(store, epoch, charter);
    lmdb_store_close(store);
    struct disk *disk = file_disk_open(PATH(directory, LOG_DIRECTORY));
    consensus_prepare_disk(disk);
    file_disk_close(disk);

    struct buffer identity = {0};
    identity_create(bytes_of(charter->authority), id, &identity);
    write_private_file(directory, IDENTITY_FILE, buffer_bytes(&identity));
    buffer_free(&identity);
}

void write_admin_token(const char *directory, const struct charter *charter)
{
    struct identity admin = {.user = BYTES("admin"), .is_admin = true, .expires_ms = UINT64_MAX};
    struct buffer token = {0};
    token_issue(charter, &admin, &token);
    buffer_add_char(&token, '\n');
    write_private_file(directory, ADMIN_TOKEN_FILE, buffer_bytes(&token));
    buffer_free(&token);
}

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
#include "front/access.h"
#include "net/certificates.h"
#include "state/meta.h"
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

struct founding founding_make(const struct members *members)
{
    struct founding founding = {.epoch = (uint64_t)time(NULL)};
    members_encode(members, &founding.members);
    authority_create(&founding.authority);
    random_fill(buffer_extend(&founding.token_key, TOKEN_KEY_BYTES), TOKEN_KEY_BYTES);
    return founding;
}

void founding_free(struct founding *founding)
{
    buffer_free(&founding->members);
    buffer_free(&founding->authority);
    buffer_free(&founding->token_key);
}

void founding_write_node(const struct founding *founding, const char *directory, uint64_t id)
{
    int problem = directory_create(directory);
    if (problem)
        quit(EXIT_REFUSED, "cannot create %s: %s", directory, strerror(problem));
    if (file_exists(PATH(directory, STORE_FILE)))
        quit(EXIT_REFUSED, "%s holds a store already", directory);
    struct store *store = lmdb_store_open(directory, LMDB_HEADROOM_BYTES);
    meta_found_cluster(store, founding->epoch, buffer_bytes(&founding->members),
                       buffer_bytes(&founding->token_key));
    lmdb_store_close(store);

    struct buffer identity = {0};
    identity_create(buffer_bytes(&founding->authority), id, &identity);
    write_private_file(directory, IDENTITY_FILE, buffer_bytes(&identity));
    buffer_free(&identity);
}

void founding_write_admin_token(const struct founding *founding, const char *directory)
{
    struct identity admin = {.user = BYTES("admin"), .is_admin = true, .expires_ms = UINT64_MAX};
    struct buffer token = {0};
    token_issue(buffer_bytes(&founding->token_key), &admin, &token);
    buffer_add_char(&token, '\n');
    write_private_file(directory, ADMIN_TOKEN_FILE, buffer_bytes(&token));
    buffer_free(&token);
}

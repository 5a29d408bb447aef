#include "cli/data_directory.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "consensus/consensus.h"
#include "net/certificates.h"
#include "store/lmdb_store.h"

/* Marks data that no node has run on yet, and that a second attempt may therefore discard. */
#define UNFINISHED_FILE "unfinished"

const char *data_directory_of(const struct invocation *invocation)
{
    const char *directory =
        option_value(invocation, "data", environment_or("ROWLOCK_DATA", DEFAULT_DATA_DIRECTORY));
    if (!directory[0])
        quit(EXIT_USAGE, "--data is empty");
    return directory;
}

bool data_directory_exists(const char *directory)
{
    return file_exists(PATH(directory, IDENTITY_FILE));
}

static void become_owner(const char *directory)
{
    struct stat about;
    if (geteuid() || stat(directory, &about) || !about.st_uid)
        return;
    const struct passwd *owner = getpwuid(about.st_uid);
    if ((owner ? initgroups(owner->pw_name, about.st_gid) : setgroups(0, NULL)) ||
        setgid(about.st_gid) || setuid(about.st_uid))
        quit(EXIT_REFUSED, "cannot become the owner of %s: %s", directory, strerror(errno));
}

/* Opening a store or a log would make an empty one, and hide what happened. */
static void require(const char *directory, const char *name)
{
    if (!file_exists(PATH(directory, name)))
        quit(EXIT_REFUSED, "%s/%s is missing", directory, name);
}

static bool holds_data(const char *directory)
{
    return data_directory_exists(directory) || (!file_exists(PATH(directory, UNFINISHED_FILE)) &&
                                                (file_exists(PATH(directory, STORE_FILE)) ||
                                                 file_exists(PATH(directory, LOG_DIRECTORY))));
}

void data_directory_enter(const char *directory)
{
    become_owner(directory);
    if (!data_directory_exists(directory) && errno != ENOENT)
        quit(EXIT_REFUSED, "cannot use %s: %s", directory, strerror(errno));
    if (!holds_data(directory))
        quit(EXIT_REFUSED, "%s is not the data directory of a node; 'rowlock init' makes one",
             directory);
    require(directory, IDENTITY_FILE);
    require(directory, STORE_FILE);
    require(directory, LOG_DIRECTORY);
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
    /* Written over the old one, which takes no room. Power may have failed before that one had
     * any, and a full disk must not keep a node from starting. */
    int size = dprintf(descriptor, "%d\n", getpid());
    if (size < 0 ? errno != ENOSPC : ftruncate(descriptor, size))
        quit(EXIT_REFUSED, "cannot write %s/pid: %s", directory, strerror(errno));
    if (data_directory_exists(directory))
        unlink(PATH(directory, UNFINISHED_FILE));
}

void write_private_file(const char *directory, const char *name, struct bytes contents)
{
    int problem = file_replace(directory, name, contents);
    if (problem)
        quit(EXIT_REFUSED, "cannot write %s/%s: %s", directory, name, strerror(problem));
}

void data_directory_undo(const char *directory)
{
    unlink(PATH(directory, STORE_FILE));
    unlink(PATH(directory, STORE_FILE "-lock"));
}

static void refuse_if_used(const char *directory)
{
    if (holds_data(directory))
        quit(EXIT_REFUSED, "%s holds a node's data already; empty it, or choose another --data",
             directory);
}

void data_directory_create(const char *directory)
{
    int problem = directory_create(directory);
    if (problem)
        quit(EXIT_REFUSED, "cannot create %s: %s", directory, strerror(problem));
    refuse_if_used(directory);
}

void data_directory_begin(const char *directory)
{
    data_directory_create(directory);
    become_owner(directory);
    data_directory_lock(directory);
    refuse_if_used(directory);
    data_directory_undo(directory);
    write_private_file(directory, UNFINISHED_FILE, NO_BYTES);
}

void data_directory_complete(const char *directory, struct bytes identity)
{
    struct disk *disk = file_disk_open(PATH(directory, LOG_DIRECTORY));
    consensus_prepare_disk(disk);
    file_disk_close(disk);
    write_private_file(directory, IDENTITY_FILE, identity);
    unlink(PATH(directory, UNFINISHED_FILE));
}

SSL_CTX *data_directory_read_identity(const char *directory, struct error *error)
{
    struct buffer identity = {0};
    int problem = file_read(PATH(directory, IDENTITY_FILE), &identity);
    SSL_CTX *tls = identity_tls(buffer_bytes(&identity));
    buffer_free(&identity);
    if (!tls)
        error_set(error, ERR_INTERNAL, "cannot use " IDENTITY_FILE ": %s",
                  problem ? strerror(problem) : "it is damaged");
    return tls;
}

SSL_CTX *data_directory_load_identity(const char *directory, uint64_t *id)
{
    struct error error;
    SSL_CTX *tls = data_directory_read_identity(directory, &error);
    if (!tls)
        quit(EXIT_REFUSED, "%s: %s", directory, error.message);
    *id = certificate_node_id(SSL_CTX_get0_certificate(tls));
    return tls;
}

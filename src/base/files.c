#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static struct path path_format(const char *directory, const char *name, const char *suffix)
{
    struct path path;
    if (snprintf(path.text, PATH_MAX, "%s/%s%s", directory, name, suffix) >= PATH_MAX)
        fatal("the path %s is too long", directory);
    return path;
}

struct path path_join(const char *directory, const char *name)
{
    return path_format(directory, name, "");
}

static int close_with(int descriptor, int problem)
{
    close(descriptor);
    return problem;
}

int file_read(const char *path, struct buffer *out)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return errno;
    ssize_t size;
    while ((size = read(descriptor, buffer_reserve(out, 16 * KIB), 16 * KIB)) > 0)
        out->size += (size_t)size;
    return close_with(descriptor, size < 0 ? errno : 0);
}

int file_write_at(int descriptor, struct bytes data, uint64_t offset)
{
    while (data.size) {
        ssize_t written = pwrite(descriptor, data.data, data.size, (off_t)offset);
        if (written < 0)
            return errno;
        data = bytes_from(data, (size_t)written);
        offset += (uint64_t)written;
    }
    return 0;
}

int file_replace(const char *directory, const char *name, struct bytes contents)
{
    struct path draft = path_format(directory, name, ".new");
    int descriptor = open(draft.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return errno;
    int problem = file_write_at(descriptor, contents, 0);
    if (!problem && (fsync(descriptor) || rename(draft.text, PATH(directory, name))))
        problem = errno;
    close(descriptor);
    return problem ? problem : directory_sync(directory);
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

int directory_sync(const char *directory)
{
    int descriptor = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return errno;
    return close_with(descriptor, fsync(descriptor) ? errno : 0);
}

int directory_create(const char *directory)
{
    if (file_exists(directory))
        return 0;
    struct path copy = path_join(directory, "");
    const char *parent = dirname(copy.text);
    int problem = strcmp(parent, directory) ? directory_create(parent) : 0;
    if (!problem && mkdir(directory, 0700))
        problem = errno;
    return problem ? problem : directory_sync(parent);
}

#include "consensus/disk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "base/planted.h"

struct file_disk {
    struct disk disk;
    struct bytes directory;
    char open_name[NAME_MAX + 1]; /* the file last written stays open */
    int descriptor;
};

static struct file_disk *self_of(struct disk *disk)
{
    return CONTAINER_OF(disk, struct file_disk, disk);
}

static void check(struct disk *disk, int problem, const char *doing, const char *name)
{
    if (problem)
        fatal("cannot %s %s/%s: %s", doing, self_of(disk)->directory.data, name, strerror(problem));
}

static int open_file(struct disk *disk, const char *name, int flags)
{
    int descriptor;
    do
        descriptor = open(PATH(self_of(disk)->directory.data, name), flags | O_CLOEXEC, 0600);
    while (descriptor < 0 && reserve_make_room(errno));
    if (descriptor < 0 && (flags != O_RDONLY || errno != ENOENT))
        check(disk, errno, "open", name);
    return descriptor;
}

static void sync_names(struct disk *disk, const char *name)
{
    check(disk, directory_sync(self_of(disk)->directory.data), "sync the directory of", name);
}

static void list_files(struct disk *disk, void (*visit)(void *, const char *), void *context)
{
    DIR *listing = opendir(self_of(disk)->directory.data);
    if (!listing)
        fatal("cannot list %s: %s", self_of(disk)->directory.data, strerror(errno));
    for (struct dirent *item; (item = readdir(listing));)
        visit(context, item->d_name);
    closedir(listing);
}

static bool read_file(struct disk *disk, const char *name, uint64_t offset, size_t size,
                      struct buffer *out)
{
    int descriptor = open_file(disk, name, O_RDONLY);
    if (descriptor < 0)
        return false;
    for (ssize_t got = 1; size && got; size -= (size_t)got, offset += (uint64_t)got) {
        size_t step = MIN(size, MIB);
        got = pread(descriptor, buffer_reserve(out, step), step, (off_t)offset);
        check(disk, got < 0 ? errno : 0, "read", name);
        out->size += (size_t)got;
    }
    close(descriptor);
    return true;
}

static void write_and_sync(struct disk *disk, int descriptor, const char *name, uint64_t offset,
                           struct bytes data)
{
    int problem;
    do
        problem = file_write_at(descriptor, data, offset);
    while (reserve_make_room(problem));
    check(disk, problem, "write", name);
    /* Only appends: without its vote, a node would just refuse to start. */
    bool skips_sync = PLANTED(SKIP_SYNC) && offset;
    problem = !skips_sync && fdatasync(descriptor) ? errno : 0;
    /* Linux keeps the pages that it failed to write, as if clean. A restart would trust them. */
    if (problem)
        posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
    check(disk, problem, "sync", name);
}

static void write_file(struct disk *disk, const char *name, uint64_t offset, struct bytes data)
{
    struct file_disk *self = self_of(disk);
    /* A write at the start may be to a new file under an old name. */
    if (!offset || strcmp(self->open_name, name) != 0) {
        if (self->descriptor >= 0)
            close(self->descriptor);
        self->descriptor = open_file(disk, name, O_WRONLY | O_CREAT);
        snprintf(self->open_name, sizeof self->open_name, "%s", name);
        sync_names(disk, name);
    }
    write_and_sync(disk, self->descriptor, name, offset, data);
}

static void truncate_file(struct disk *disk, const char *name, uint64_t size)
{
    int descriptor = open_file(disk, name, O_WRONLY | O_CREAT);
    check(disk, ftruncate(descriptor, (off_t)size) ? errno : 0, "truncate", name);
    check(disk, fsync(descriptor) ? errno : 0, "sync", name);
    close(descriptor);
    sync_names(disk, name);
}

/* In place: a sector is written whole or not at all, and this needs no room on a full disk. */
static void replace_file(struct disk *disk, const char *name, struct bytes contents)
{
    int descriptor = open_file(disk, name, O_WRONLY | O_CREAT);
    write_and_sync(disk, descriptor, name, 0, contents);
    close(descriptor);
}

static struct disk_space measure_space(struct disk *disk)
{
    (void)disk;
    return reserve_check();
}

static void remove_file(struct disk *disk, const char *name)
{
    check(disk, unlink(PATH(self_of(disk)->directory.data, name)) ? errno : 0, "remove", name);
    sync_names(disk, name);
}

struct disk *file_disk_open(const char *directory)
{
    struct file_disk *self = NEW(struct file_disk);
    self->disk = (struct disk){list_files,   read_file,   write_file,   truncate_file,
                               replace_file, remove_file, measure_space};
    self->directory = bytes_clone(bytes_of(directory));
    self->descriptor = -1;
    check(&self->disk, directory_create(directory), "create", "");
    return &self->disk;
}

static void keep_size(struct disk *disk, const char *name, uint64_t size)
{
    (void)disk;
    (void)name;
    (void)size;
}

static void keep_contents(struct disk *disk, const char *name, struct bytes contents)
{
    (void)disk;
    (void)name;
    (void)contents;
}

static void keep_file(struct disk *disk, const char *name)
{
    (void)disk;
    (void)name;
}

struct disk *file_disk_open_to_read(const char *directory)
{
    struct disk *disk = file_disk_open(directory);
    *disk = (struct disk){.list = list_files,
                          .read = read_file,
                          .truncate = keep_size,
                          .replace = keep_contents,
                          .remove = keep_file};
    return disk;
}

void file_disk_close(struct disk *disk)
{
    struct file_disk *self = self_of(disk);
    if (self->descriptor >= 0)
        close(self->descriptor);
    bytes_free(self->directory);
    free(self);
}

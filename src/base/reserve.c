#include "base/reserve.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/files.h"
#include "base/logging.h"

#define RESERVE_FILE "reserve"
#define WAIT_MICROSECONDS 200000

static const char *reserve_directory;
static uint64_t reserve_bytes;
static atomic_bool held;
static atomic_int stopping_status = -1;

static void set_aside(void)
{
    struct path path = path_join(reserve_directory, RESERVE_FILE);
    int descriptor = open(path.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return;
    bool succeeded = !ftruncate(descriptor, (off_t)reserve_bytes) &&
                     !posix_fallocate(descriptor, 0, (off_t)reserve_bytes);
    close(descriptor);
    if (!succeeded)
        unlink(path.text);
    held = succeeded;
}

void reserve_start(const char *directory, uint64_t size_bytes)
{
    reserve_directory = directory;
    reserve_bytes = size_bytes;
    if (file_exists(PATH(directory, RESERVE_FILE)))
        set_aside();
}

struct disk_space reserve_check(void)
{
    struct statvfs disk;
    if (!reserve_directory || statvfs(reserve_directory, &disk))
        return (struct disk_space){0};
    uint64_t free_bytes = (uint64_t)disk.f_bavail * disk.f_frsize;
    if (!held && free_bytes >= 2 * reserve_bytes) {
        set_aside();
        free_bytes -= reserve_bytes;
    }
    return (struct disk_space){free_bytes, !held || free_bytes < reserve_bytes, !held};
}

bool reserve_make_room(int problem)
{
    if (!reserve_directory || (problem != ENOSPC && problem != EDQUOT))
        return false;
    if (atomic_exchange(&held, false)) {
        unlink(PATH(reserve_directory, RESERVE_FILE));
    } else if (stopping_status < 0) {
        usleep(WAIT_MICROSECONDS);
    } else {
        log_line(LOG_WARNING, "stopping without the last write, for which the disk has no room");
        _exit(stopping_status);
    }
    return true;
}

void reserve_stop_waiting(int exit_status)
{
    stopping_status = exit_status;
}

/* Preloaded into a node, makes each of its syncs take 2 ms longer, as on a slower disk. */
#include <sys/syscall.h>
#include <unistd.h>

#define ADDED_MICROSECONDS 2000

static int sync_slowly(long call, int descriptor)
{
    usleep(ADDED_MICROSECONDS);
    return (int)syscall(call, descriptor);
}

int fdatasync(int fildes)
{
    return sync_slowly(SYS_fdatasync, fildes);
}

int fsync(int fd)
{
    return sync_slowly(SYS_fsync, fd);
}

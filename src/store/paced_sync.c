/* LMDB has no hook between writing a commit's pages and syncing them, so this defines the
 * fdatasync that it calls. That writes the file out slice by slice, and then calls the real one. */
#include "store/paced_sync.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/memory.h"

#define SLICE_BYTES ((off_t)MIB)
#define PACED_FROM_BYTES (2 * MIB)

/* Pages all over a large file would each cost a wait, and go faster together. */
#define PATIENCE_MS 1000

static _Thread_local size_t expected_bytes;
static int (*system_fdatasync)(int);

/* Before any thread starts. */
__attribute__((constructor)) static void find_system_fdatasync(void)
{
    system_fdatasync = (int (*)(int))must_have(dlsym(RTLD_NEXT, "fdatasync"));
}

void paced_sync_expect(size_t bytes)
{
    expected_bytes = bytes;
}

static int64_t monotonic_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* From the end, where large new records mostly lie. */
static bool write_out_in_slices(int descriptor)
{
    struct stat file;
    if (fstat(descriptor, &file))
        return false;
    int64_t until_ms = monotonic_ms() + PATIENCE_MS;
    for (off_t slice = file.st_size / SLICE_BYTES; slice >= 0 && monotonic_ms() < until_ms; slice--)
        if (sync_file_range(descriptor, slice * SLICE_BYTES, SLICE_BYTES,
                            SYNC_FILE_RANGE_WRITE_AND_WAIT))
            return errno == ENOSYS; /* a failed write is reported only once, so this is it */
    return true;
}

__attribute__((used, visibility("default"))) int fdatasync(int fildes)
{
    if (expected_bytes >= PACED_FROM_BYTES && !write_out_in_slices(fildes))
        return -1;
    return system_fdatasync(fildes);
}

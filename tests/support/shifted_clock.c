/* Preloaded into a node, shifts its wall clock by the seconds in the file $TEST_CLOCK_SHIFT.
 * libfaketime cannot do this: it and jemalloc each call the other while they start. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static time_t shift_seconds(void)
{
    char text[32] = "";
    const char *path = getenv("TEST_CLOCK_SHIFT");
    int file = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0 || read(file, text, sizeof text - 1) <= 0)
        abort();
    close(file);
    return strtol(text, NULL, 10);
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    int status = (int)syscall(SYS_clock_gettime, clock_id, tp);
    if (!status && clock_id == CLOCK_REALTIME)
        tp->tv_sec += shift_seconds();
    return status;
}

time_t time(time_t *timer)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    if (timer)
        *timer = now.tv_sec;
    return now.tv_sec;
}

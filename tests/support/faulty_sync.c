/* Preloaded into a node, makes its syncs fail or drag on. While the file that $TEST_SYNC_RULE names
 * exists, it holds "fail NAME", "fail-slice NAME" or "slow NAME", for each file with NAME in its
 * path. */
#define _GNU_SOURCE 1
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SLOW_MICROSECONDS 200000

static bool rule_applies(const char *action, int descriptor)
{
    char rule[PATH_MAX] = "", link[64], path[PATH_MAX] = "";
    const char *rule_path = getenv("TEST_SYNC_RULE");
    int rule_file = rule_path ? open(rule_path, O_RDONLY | O_CLOEXEC) : -1;
    if (rule_file < 0)
        return false;
    bool has_rule = read(rule_file, rule, sizeof rule - 1) > 0;
    close(rule_file);
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return has_rule && strncmp(rule, action, strlen(action)) == 0 &&
           readlink(link, path, sizeof path - 1) > 0 && strstr(path, rule + strlen(action));
}

int fdatasync(int fildes)
{
    if (rule_applies("fail ", fildes)) {
        errno = EIO;
        return -1;
    }
    if (rule_applies("slow ", fildes))
        usleep(SLOW_MICROSECONDS);
    return (int)syscall(SYS_fdatasync, fildes);
}

int sync_file_range(int fd, off64_t offset, off64_t count, unsigned flags)
{
    if (rule_applies("fail-slice ", fd)) {
        errno = EIO;
        return -1;
    }
    return (int)syscall(SYS_sync_file_range, fd, offset, count, flags);
}

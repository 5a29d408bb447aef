#include "cli/holding/descendants.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/memory.h"

struct process {
    pid_t id, parent;
};

typedef VECTOR(struct process) process_list;

bool descendants_can_be_found(void)
{
    char link[24];
    uint64_t id;
    ssize_t size = readlink("/proc/self", link, sizeof link);
    return size > 0 && bytes_to_number((struct bytes){link, (size_t)size}, &id) &&
           id == (uint64_t)getpid();
}

/* 0 if it has gone. */
static pid_t parent_of(pid_t id)
{
    char path[32], line[256];
    snprintf(path, sizeof path, "/proc/%d/stat", id);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    ssize_t size = read(file, line, sizeof line);
    close(file);
    /* "ID (NAME) STATE PARENT", and the name may hold anything. */
    const char *name_end = size > 0 ? memrchr(line, ')', (size_t)size) : NULL;
    if (!name_end)
        return 0;
    struct bytes rest = {name_end, (size_t)(line + size - name_end)};
    uint64_t parent;
    bytes_split(&rest, ' ');
    bytes_split(&rest, ' ');
    return bytes_to_number(bytes_split(&rest, ' '), &parent) ? (pid_t)parent : 0;
}

static process_list list_processes(void)
{
    process_list all = {0};
    DIR *folder = descendants_can_be_found() ? opendir("/proc") : NULL;
    if (!folder)
        return all;
    uint64_t id;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (bytes_to_number(bytes_of(entry->d_name), &id))
            VECTOR_PUSH(all, (struct process){(pid_t)id, parent_of((pid_t)id)});
    closedir(folder);
    return all;
}

bool descendants_signal(int number)
{
    process_list all = list_processes();
    bool reached_all = true;
    /* Those found move to the front, parents first, so that none starts its next child because the
     * last one has died. */
    for (size_t found = 0, searched = 0; searched <= found; searched++) {
        pid_t parent = searched ? all.items[searched - 1].id : getpid();
        for (size_t i = found; i < all.count; i++) {
            struct process process = all.items[i];
            if (process.parent != parent)
                continue;
            all.items[i] = all.items[found];
            all.items[found++] = process;
            reached_all &= !kill(process.id, number) || errno != EPERM;
        }
    }
    VECTOR_FREE(all);
    return reached_all;
}

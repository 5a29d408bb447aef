#include "cli/backup_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/progress.h"

int backup_file_open(const char *path)
{
    int descriptor = strcmp(path, "-") == 0 ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        quit(EXIT_REFUSED, "cannot read %s: %s", path, strerror(errno));
    return descriptor;
}

const char *backup_file_read(int descriptor, struct store *store, const char *label)
{
    struct stat file;
    uint64_t done_bytes = 0, total_bytes = fstat(descriptor, &file) ? 0 : (uint64_t)file.st_size;
    static struct backup_parser parser; /* which may hold what we return */
    parser = (struct backup_parser){.store = store};
    char *piece = allocate(MIB);
    const char *problem = NULL;
    for (ssize_t size; !problem && (size = read(descriptor, piece, MIB));) {
        problem = size < 0 ? "cannot be read"
                           : backup_parse(&parser, (struct bytes){piece, (size_t)size});
        progress_show(label, done_bytes += (uint64_t)MAX(size, 0), total_bytes);
    }
    progress_end();
    free(piece);
    close(descriptor);
    const char *at_end = backup_finish(&parser);
    return problem ? problem : at_end;
}

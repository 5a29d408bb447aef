#include "sim/child.h"

#include <sys/wait.h>
#include <unistd.h>

#include "sim/sim.h"

bool child_run(void (*task)(void *context), void *context, struct buffer *said)
{
    int ends[2], status;
    EXPECT(pipe(ends) == 0);
    pid_t child = fork();
    EXPECT(child >= 0);
    if (!child) {
        dup2(ends[1], STDERR_FILENO);
        task(context);
        _exit(0);
    }
    close(ends[1]);
    for (ssize_t got; (got = read(ends[0], buffer_reserve(said, KIB), KIB)) > 0;)
        said->size += (size_t)got;
    close(ends[0]);
    EXPECT(waitpid(child, &status, 0) == child);
    return status == 0;
}

void child_expect_failure(void (*doomed)(void *context), void *context, const char *message)
{
    struct buffer said = {0};
    EXPECT_OR(!child_run(doomed, context, &said),
              "expected a failure with \"%s\", but there was none", message);
    EXPECT_OR(strstr(buffer_string(&said), message), "expected a failure with \"%s\", but got: %s",
              message, buffer_string(&said));
    buffer_free(&said);
}

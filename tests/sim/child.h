/* child: runs what is meant to stop its process. */
#pragma once

/* Runs `doomed` in a forked child, which must fail with `message` in what it logs. */
void child_expect_failure(void (*doomed)(void *context), void *context, const char *message);

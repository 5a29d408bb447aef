/* child: runs what is meant to stop its process. */
#pragma once

#include "base/buffer.h"

/* Runs `task` in a forked child, and appends what that logs. False if it fails. */
bool child_run(void (*task)(void *context), void *context, struct buffer *said);

/* Runs `doomed` in a forked child, which must fail with `message` in what it logs. */
void child_expect_failure(void (*doomed)(void *context), void *context, const char *message);

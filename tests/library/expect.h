/* What the programs that drive librowlock share. */
#pragma once

#include <rowlock.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define MUST(call) EXPECT((call) == ROWLOCK_OK)
#define REFUSED(call, expected) \
    EXPECT((call) == ROWLOCK_REFUSED && strcmp(rowlock_last_error()->code, expected) == 0)
#define MALFORMED(call) REFUSED(call, "ERR_MESSAGE_BADLY_FORMED")

static inline void expect(bool holds, const char *condition, int line)
{
    if (holds)
        return;
    fprintf(stderr, "line %d: expected %s; the last error is %s: %s\n", line, condition,
            rowlock_last_error()->code, rowlock_last_error()->message);
    _Exit(1);
}

static inline bool is(const char *text, const char *expected)
{
    return text && strcmp(text, expected) == 0;
}

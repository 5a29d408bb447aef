#include "cli/progress.h"

#include <stdio.h>
#include <unistd.h>
#include <uv.h>

#include "cli/units.h"

#define WIDTH 24
#define REDRAW_NANOSECONDS 100000000
#define WIPE_LINE "\r\033[K"

static uint64_t drawn_ns; /* 0 while there is no bar */

void progress_show(const char *label, uint64_t done_bytes, uint64_t total_bytes)
{
    if ((drawn_ns && uv_hrtime() - drawn_ns < REDRAW_NANOSECONDS) || !isatty(STDERR_FILENO))
        return;
    drawn_ns = uv_hrtime();
    char bar[WIDTH + 16] = "";
    if (total_bytes) {
        double share = MIN((double)done_bytes / (double)total_bytes, 1);
        snprintf(bar, sizeof bar, " [%-*.*s] %3.0f%%", WIDTH, (int)(share * WIDTH),
                 "########################", share * 100);
    }
    fprintf(stderr, WIPE_LINE "%s%s %s", label, bar,
            done_bytes ? size_format(done_bytes).text : "");
}

void progress_end(void)
{
    if (drawn_ns)
        fputs(WIPE_LINE, stderr);
    drawn_ns = 0;
}

/* progress: one bar on standard error, drawn only if that is a terminal. */
#pragma once

#include <stdint.h>

/* `total_bytes` may be an estimate, or 0 if it is unknown. */
void progress_show(const char *label, uint64_t done_bytes, uint64_t total_bytes);

/* Wipes the bar, if there is one. */
void progress_end(void);

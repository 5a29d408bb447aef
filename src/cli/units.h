/* units: sizes and durations, as people write and read them. */
#pragma once

#include "base/bytes.h"

/* A number with B, KiB, MiB or GiB, or with kB, MB or GB for powers of 1000. Bare, it is bytes. */
bool size_parse(struct bytes text, uint64_t *size_bytes);

/* A number with ms, s, m, h or d. A bare one would be ambiguous. */
bool duration_parse(struct bytes text, uint64_t *duration_ms);

/* RFC 3339 to the second, or as time_format writes it. Without a zone it would be ambiguous. */
bool time_parse(const char *text, uint64_t *wall_clock_ms);

struct size_text {
    char text[16];
};

/* To three figures or so. */
struct size_text size_format(uint64_t size_bytes);

struct time_text {
    char text[32];
};

struct time_text time_format(uint64_t wall_clock_ms);

#include "cli/units.h"

#include <stdio.h>
#include <strings.h>
#include <time.h>

struct unit {
    const char *name;
    uint64_t factor;
};

static bool parse(struct bytes text, const struct unit *units, size_t unit_count, uint64_t *out)
{
    struct bytes digits = {text.data, 0};
    while (digits.size < text.size && isdigit((uint8_t)text.data[digits.size]))
        digits.size++;
    struct bytes name = bytes_trim(bytes_from(text, digits.size));
    uint64_t number;
    for (const struct unit *unit = units; unit < units + unit_count; unit++)
        if (name.size == strlen(unit->name) && strncasecmp(name.data, unit->name, name.size) == 0)
            return bytes_to_number(digits, &number) &&
                   !__builtin_mul_overflow(number, unit->factor, out);
    return false;
}

bool size_parse(struct bytes text, uint64_t *size_bytes)
{
    static const struct unit units[] = {{"", 1},         {"B", 1},           {"KiB", KIB},
                                        {"MiB", MIB},    {"GiB", KIB * MIB}, {"kB", 1000},
                                        {"MB", 1000000}, {"GB", 1000000000}};
    return parse(text, units, COUNT_OF(units), size_bytes);
}

bool duration_parse(struct bytes text, uint64_t *duration_ms)
{
    static const struct unit units[] = {
        {"ms", 1}, {"s", 1000}, {"m", 60000}, {"h", 3600000}, {"d", 86400000}};
    return parse(text, units, COUNT_OF(units), duration_ms);
}

bool time_parse(const char *text, uint64_t *wall_clock_ms)
{
    static const char *const forms[] = {"%Y-%m-%dT%H:%M:%S%z", "%Y-%m-%d %H:%M:%S%z",
                                        "%Y-%m-%d %H:%M:%S UTC"};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct tm parts = {0};
        const char *end = strptime(text, forms[i], &parts);
        if (!end || *end)
            continue;
        int day = parts.tm_mday;
        time_t seconds = -parts.tm_gmtoff;
        seconds += timegm(&parts);
        *wall_clock_ms = (uint64_t)seconds * 1000;
        return seconds >= 0 && parts.tm_mday == day; /* timegm takes 30 February for March */
    }
    return false;
}

struct size_text size_format(uint64_t size_bytes)
{
    static const char *const names[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double amount = (double)size_bytes;
    size_t unit = 0;
    for (; amount >= 1000; unit++)
        amount /= KIB;
    struct size_text out;
    snprintf(out.text, sizeof out.text, "%.*f %s", unit && amount < 100, amount, names[unit]);
    return out;
}

struct time_text time_format(uint64_t wall_clock_ms)
{
    struct time_text out;
    struct tm parts;
    time_t seconds = (time_t)(wall_clock_ms / 1000);
    bool is_valid = gmtime_r(&seconds, &parts) &&
                    strftime(out.text, sizeof out.text, "%Y-%m-%d %H:%M:%S UTC", &parts);
    return is_valid ? out : (struct time_text){"the far future"};
}

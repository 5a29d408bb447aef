/* The settings file: it is refused with its name, or every value is in range. Setting one value
 * changes no other, and that value is read back as it was given. */
#include <stdio.h>

#include "base/files.h"
#include "cli/settings.h"
#include "cli/units.h"
#include "fuzz/fuzz.h"
#include "fuzz/stop.h"
#include "net/address.h"

#define DIRECTORY "/data"

/* Stands in for the file, as a sync for each input would be slow. */
static char file[64 * KIB];
static size_t file_size;

int read_from_memory(const char *path, struct buffer *out) IN_PLACE_OF(file_read);
int replace_in_memory(const char *directory, const char *name, struct bytes contents)
    IN_PLACE_OF(file_replace);

int read_from_memory(const char *path, struct buffer *out)
{
    ASSERT(!strcmp(path, DIRECTORY "/" SETTINGS_FILE));
    buffer_add(out, (struct bytes){file, file_size});
    return 0;
}

int replace_in_memory(const char *directory, const char *name, struct bytes contents)
{
    (void)directory, (void)name;
    file_size = bytes_place(&(char *){file}, take_bytes(&contents, sizeof file)).size;
    return 0;
}

static void load(void *settings)
{
    settings_load(settings, DIRECTORY, NULL);
}

static void set_key_file(void *path)
{
    settings_file_set(DIRECTORY, "tls-key", path);
}

static uint64_t amount_of(const char *text)
{
    uint64_t amount;
    ASSERT(size_parse(bytes_of(text), &amount) || duration_parse(bytes_of(text), &amount));
    return amount;
}

static void check_value(const struct setting *setting, const void *field)
{
    const uint64_t *number = field;
    const char *text = field;
    bool may_be_for_ever = strcmp(setting->default_text, "forever") == 0;
    if (setting->lowest)
        ASSERT((may_be_for_ever && !*number) ||
               (*number >= amount_of(setting->lowest) && *number <= amount_of(setting->highest)));
    else if (setting->kind == SETTING_SWITCH)
        ASSERT(*number <= 1);
    else if (setting->kind == SETTING_ADDRESS && (text[0] || setting->default_text[0]))
        ASSERT(address_split(text, &(struct address){0}));
    else if (setting->kind == SETTING_PATH)
        ASSERT(!text[0] || text[0] == '/');
}

static bool values_equal(const struct setting *setting, const char *a, const char *b)
{
    bool is_text = setting->kind == SETTING_ADDRESS || setting->kind == SETTING_PATH;
    return !(is_text ? strcmp(a, b) : memcmp(a, b, sizeof(uint64_t)));
}

/* The input is the file, and after a form feed the path to set. */
void fuzz_one(struct arena *arena, struct bytes input)
{
    struct settings expected, found;
    (void)arena;
    replace_in_memory(DIRECTORY, SETTINGS_FILE, bytes_split(&input, '\f'));
    const char *refusal = stop_catch(load, &expected);
    if (refusal) {
        ASSERT(bytes_start_with(bytes_of(refusal), BYTES(DIRECTORY "/" SETTINGS_FILE)));
        return;
    }
    for (const struct setting *setting = setting_table; setting->option.name; setting++)
        check_value(setting, (char *)&expected + setting->offset);

    snprintf(expected.tls_key, sizeof expected.tls_key, "/%.*s",
             BYTES_ARGS(input.size ? input : BYTES("key")));
    if (stop_catch(set_key_file, expected.tls_key)) {
        ASSERT(strpbrk(expected.tls_key, "\r\n") ||
               (strchr(expected.tls_key, '"') && strchr(expected.tls_key, '\'')));
        return;
    }
    load(&found);
    for (const struct setting *setting = setting_table; setting->option.name; setting++)
        ASSERT(values_equal(setting, (char *)&expected + setting->offset,
                            (char *)&found + setting->offset));
}

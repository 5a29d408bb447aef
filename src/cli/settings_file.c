/* The file has a `name = value` on each line. A value may be in quotes, and # starts a comment. */
#include "cli/settings.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"

struct line {
    struct bytes whole, name, text;
    bool has_value;
};

static struct bytes read_contents(const char *directory, struct buffer *storage)
{
    struct path path = path_join(directory, SETTINGS_FILE);
    int problem = file_read(path.text, storage);
    if (problem && problem != ENOENT)
        quit(EXIT_REFUSED, "cannot read %s: %s", path.text, strerror(problem));
    struct bytes contents = bytes_of(buffer_string(storage));
    if (contents.size != storage->size)
        quit(EXIT_USAGE, "%s holds zero bytes, as UTF-16 does; save it as UTF-8", path.text);
    return bytes_from(contents, bytes_start_with(contents, BYTES(BYTE_ORDER_MARK)) ? 3 : 0);
}

/* Text that was copied from a web page has no-break spaces. */
static struct bytes trim(struct bytes text)
{
    struct bytes space = BYTES("\xc2\xa0");
    for (;;) {
        text = bytes_trim(text);
        if (bytes_start_with(text, space))
            text = bytes_from(text, space.size);
        else if (text.size >= space.size &&
                 bytes_equal(bytes_from(text, text.size - space.size), space))
            text.size -= space.size;
        else
            return text;
    }
}

static struct bytes without_comment(struct bytes text)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] == '#' && (i == 0 || isspace((uint8_t)text.data[i - 1])))
            text.size = i;
    return trim(text);
}

static struct bytes read_value(struct bytes text)
{
    if (!text.size || (text.data[0] != '"' && text.data[0] != '\''))
        return without_comment(text);
    struct bytes rest = bytes_from(text, 1), quoted = bytes_split(&rest, text.data[0]);
    return rest.data && !without_comment(rest).size ? quoted : text;
}

static struct line take_line(struct bytes *contents)
{
    struct line line = {.whole = {contents->data, strcspn(contents->data, "\r\n")}};
    *contents = bytes_from(*contents, line.whole.size);
    *contents =
        bytes_from(*contents, bytes_start_with(*contents, BYTES("\r\n")) ? 2 : contents->size > 0);

    struct bytes rest = line.whole, name = trim(bytes_split(&rest, '='));
    line.name = without_comment(name);
    line.has_value = rest.data && line.name.size == name.size;
    line.text = read_value(trim(rest));
    return line;
}

void settings_file_read(const char *directory, setting_visitor *visit, void *context)
{
    struct buffer storage = {0}, place = {0};
    VECTOR(struct line) earlier = {0};
    int number = 0;
    for (struct bytes contents = read_contents(directory, &storage); contents.size;) {
        struct line line = take_line(&contents);
        place.size = 0;
        buffer_printf(&place, "%s/" SETTINGS_FILE ", line %d", directory, ++number);
        const char *where = buffer_string(&place);
        if (!line.name.size && !line.has_value)
            continue;
        if (!line.has_value)
            quit(EXIT_USAGE, "%s: expected name = value, not '%.*s'", where, BYTES_ARGS(line.name));
        const struct setting *setting = setting_find(line.name);
        if (!setting)
            quit(EXIT_USAGE, "%s: there is no setting '%.*s'", where, BYTES_ARGS(line.name));
        VECTOR_EACH (other, earlier)
            if (setting_find(other->name) == setting && !bytes_equal(other->text, line.text))
                quit(EXIT_USAGE, "%s: %s was already set to '%.*s'", where, setting->option.name,
                     BYTES_ARGS(other->text));
        VECTOR_PUSH(earlier, line);
        struct buffer text = {0};
        if (setting->kind == SETTING_PATH && line.text.size && line.text.data[0] != '/')
            buffer_printf(&text, "%s/", directory);
        buffer_add(&text, line.text);
        visit(context, setting, bytes_of(buffer_string(&text)), where);
        buffer_free(&text);
    }
    VECTOR_FREE(earlier);
    buffer_free(&storage);
    buffer_free(&place);
}

/* The file has no escapes, so this takes the first quotes in which the text reads back the same. */
static void add_line(struct buffer *out, const char *name, const char *text)
{
    static const char *const quotes[] = {"", "\"", "'"};
    size_t start = out->size;
    for (size_t i = 0; i < COUNT_OF(quotes); i++) {
        out->size = start;
        buffer_printf(out, "%s = %s%s%s\n", name, quotes[i], text, quotes[i]);
        struct bytes line = bytes_of(buffer_string(out) + start);
        if (bytes_equal(take_line(&line).text, bytes_of(text)))
            return;
    }
    quit(EXIT_USAGE,
         "%s cannot be kept in " SETTINGS_FILE ": it holds a line break, or both kinds of quote",
         name);
}

void settings_file_set(const char *directory, const char *name, const char *text)
{
    struct buffer storage = {0}, changed = {0};
    for (struct bytes contents = read_contents(directory, &storage); contents.size;) {
        struct line line = take_line(&contents);
        if (setting_find(line.name) != setting_find(bytes_of(name)))
            buffer_printf(&changed, "%.*s\n", BYTES_ARGS(line.whole));
    }
    add_line(&changed, name, text);
    int problem = file_replace(directory, SETTINGS_FILE, buffer_bytes(&changed));
    if (problem)
        quit(EXIT_REFUSED, "cannot write %s/" SETTINGS_FILE ": %s", directory, strerror(problem));
    buffer_free(&storage);
    buffer_free(&changed);
}

void settings_file_keep_options(const char *directory, const struct invocation *invocation)
{
    VECTOR_EACH (given, invocation->options) {
        const struct setting *setting = setting_find(bytes_of(given->name));
        char here[PATH_MAX];
        /* Links are not resolved: tools that renew certificates point them elsewhere. */
        if (setting && setting->kind == SETTING_PATH && given->value[0] && given->value[0] != '/' &&
            getcwd(here, sizeof here))
            settings_file_set(directory, given->name, PATH(here, given->value));
        else if (setting)
            settings_file_set(directory, given->name, given->value);
    }
}

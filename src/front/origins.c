#include "front/origins.h"

#include <inttypes.h>

#include "base/files.h"

/* Each line has a member's id and its origin. The reports make up for any that is lost. */
static void load(struct origins *origins)
{
    struct buffer file = {0};
    file_read(PATH(origins->directory, ORIGINS_FILE), &file);
    for (struct bytes rest = buffer_bytes(&file); rest.size;) {
        struct bytes line = bytes_split(&rest, '\n');
        struct member_origin member;
        if (bytes_to_number(bytes_split(&line, ' '), &member.id) &&
            !origin_parse(line, &member.origin))
            VECTOR_PUSH(origins->members, member);
    }
    buffer_free(&file);
}

static void save(const struct origins *origins)
{
    struct buffer file = {0};
    VECTOR_EACH (member, origins->members)
        buffer_printf(&file, "%" PRIu64 " %s\n", member->id, member->origin.text);
    int problem = file_replace(origins->directory, ORIGINS_FILE, buffer_bytes(&file));
    if (problem)
        log_line(LOG_WARNING, "cannot store the members' origins: %s", strerror(problem));
    buffer_free(&file);
}

void origins_open(struct origins *origins, const char *list, const char *directory)
{
    *origins = (struct origins){.directory = directory};
    struct web_origin origin;
    for (struct bytes rest = bytes_of(list ? list : ""), word; origin_list_next(&rest, &word);) {
        origins->allows_any |= bytes_equal(word, BYTES("*"));
        if (!origin_parse(word, &origin))
            VECTOR_PUSH(origins->listed, origin);
    }
    if (directory)
        load(origins);
}

void origins_close(struct origins *origins)
{
    VECTOR_FREE(origins->listed);
    VECTOR_FREE(origins->members);
}

/* Returns true if that is news. */
static bool note(struct origins *origins, const struct report *report)
{
    struct member_origin heard = {.id = report->id};
    bool has_one = origin_of_url(bytes_of(report->client_url), &heard.origin);
    size_t i = 0;
    while (i < origins->members.count && origins->members.items[i].id != heard.id)
        i++;
    bool had_one = i < origins->members.count;
    if (had_one && has_one && strcmp(origins->members.items[i].origin.text, heard.origin.text) == 0)
        return false;
    VECTOR_REMOVE(origins->members, i, had_one);
    if (has_one)
        VECTOR_PUSH(origins->members, heard);
    return had_one || has_one;
}

void origins_update(struct origins *origins, struct node *node)
{
    bool has_changed = false;
    for (size_t i = origins->members.count; i-- > 0;) {
        if (node_knows_as_removed(node, origins->members.items[i].id)) {
            VECTOR_REMOVE(origins->members, i, 1);
            has_changed = true;
        }
    }
    const struct members *members = node_status(node).members;
    VECTOR_EACH (member, *members) {
        const struct report *report = node_report(node, member->id);
        if (report && !node_knows_as_removed(node, member->id))
            has_changed |= note(origins, report);
    }
    if (has_changed && origins->directory)
        save(origins);
}

bool origins_allow(const struct origins *origins, struct bytes origin)
{
    VECTOR_EACH (listed, origins->listed)
        if (bytes_equal(origin, bytes_of(listed->text)))
            return true;
    VECTOR_EACH (member, origins->members)
        if (origins_are_alike(origin, bytes_of(member->origin.text)))
            return true;
    return origins->allows_any;
}

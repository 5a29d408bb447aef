/* A string, and rich text, is replaced whole: an edit inside it would not be transformed against
 * those of an application that uses a subtype there. */
#include "ot/json0/diff.h"

#include "ot/json0/edit.h"

/* A container that needs more edits than this, or whose edits are this much larger than both its
 * versions, is replaced whole, so that the op stays within what `check` allows. */
#define MAX_EDITS 4096
#define EXTRA_BYTES (256 * KIB)

/* Each level reads its values again. This bounds how often, in all. */
#define MAX_READINGS 8

struct diffing {
    struct buffer path;
    struct buffer edits; /* packed */
    size_t edit_count;
    size_t reading_left_bytes;
};

struct item {
    struct bytes key, tokens;
    bool kept;
};

typedef VECTOR(struct item) item_list;

/* What was there when the diff of a container began. */
struct mark {
    size_t edits_size, edit_count;
    size_t allowed_bytes;
};

static void diff_value(struct diffing *diffing, enum json0_action action, struct step step,
                       struct bytes old, struct bytes new);

static bool is_affordable(const struct diffing *diffing, struct mark mark)
{
    return diffing->edit_count - mark.edit_count <= MAX_EDITS &&
           diffing->edits.size - mark.edits_size <= mark.allowed_bytes;
}

static item_list items_of(struct bytes container)
{
    item_list items = {0};
    bool has_keys = tokens_first(container) == OPEN_OBJECT;
    for (struct bytes rest = bytes_from(container, 1); tokens_first(rest) == MARK_ITEM;) {
        rest = bytes_from(rest, 1);
        struct item item = {.key = tokens_take_text(&rest)};
        rest = bytes_from(rest, has_keys && rest.size);
        item.tokens = tokens_take_value(&rest);
        VECTOR_PUSH(items, item);
    }
    return items;
}

static void diff_lists(struct diffing *diffing, item_list old, item_list new, struct mark mark)
{
    size_t start = 0;
    while (start < MIN(old.count, new.count) &&
           bytes_equal(old.items[start].tokens, new.items[start].tokens))
        start++;
    while (start < MIN(old.count, new.count) &&
           bytes_equal(VECTOR_LAST(old).tokens, VECTOR_LAST(new).tokens)) {
        old.count--;
        new.count--;
    }
    for (size_t i = start; i < MAX(old.count, new.count) && is_affordable(diffing, mark); i++)
        diff_value(diffing, LIST_EDIT, step_of_number((double)MIN(i, new.count)),
                   i < old.count ? old.items[i].tokens : NO_BYTES,
                   i < new.count ? new.items[i].tokens : NO_BYTES);
}

static int by_key(const void *a, const void *b)
{
    return bytes_compare(((const struct item *)a)->key, ((const struct item *)b)->key);
}

/* False if clients would refuse an edit of this member, or because of it. */
static bool diff_member(struct diffing *diffing, struct bytes key, struct bytes old,
                        struct bytes new)
{
    if (name_is_reserved(key))
        return bytes_equal(old, new) && !bytes_equal(key, BYTES("constructor"));
    diff_value(diffing, OBJECT_EDIT, step_of_key(key), old, new);
    return true;
}

static bool diff_objects(struct diffing *diffing, item_list old, item_list new, struct mark mark)
{
    if (old.count)
        qsort(old.items, old.count, sizeof *old.items, by_key);
    VECTOR_EACH (member, new) {
        struct item *was =
            old.count ? bsearch(member, old.items, old.count, sizeof *old.items, by_key) : NULL;
        if (was)
            was->kept = true;
        if (!is_affordable(diffing, mark) ||
            !diff_member(diffing, member->key, was ? was->tokens : NO_BYTES, member->tokens))
            return false;
    }
    VECTOR_EACH (member, old)
        if (!member->kept && (!is_affordable(diffing, mark) ||
                              !diff_member(diffing, member->key, member->tokens, NO_BYTES)))
            return false;
    return true;
}

static bool is_rich_text(struct bytes tokens)
{
    static const char opening[] = {(char)OPEN_OBJECT,  (char)MARK_ITEM, 'o', 'p', 's',
                                   (char)MARK_KEY_END, (char)OPEN_ARRAY};
    return bytes_start_with(tokens, (struct bytes){opening, sizeof opening});
}

/* False, with nothing added, if the value has to be replaced instead. */
static bool diff_inside(struct diffing *diffing, struct step step, struct bytes old,
                        struct bytes new)
{
    size_t size = old.size + new.size, path_size = diffing->path.size;
    if (!old.size || !new.size || tokens_first(old) != tokens_first(new) ||
        tokens_are_scalar(old) || is_rich_text(old) || is_rich_text(new) ||
        size > diffing->reading_left_bytes)
        return false;
    diffing->reading_left_bytes -= size;
    struct mark mark = {diffing->edits.size, diffing->edit_count, size + EXTRA_BYTES};
    item_list old_items = items_of(old), new_items = items_of(new);
    if (step.kind)
        step_pack(&diffing->path, step);
    bool done = true;
    if (tokens_first(old) == OPEN_ARRAY)
        diff_lists(diffing, old_items, new_items, mark);
    else
        done = diff_objects(diffing, old_items, new_items, mark);
    diffing->path.size = path_size;
    VECTOR_FREE(old_items);
    VECTOR_FREE(new_items);
    if (done && is_affordable(diffing, mark))
        return true;
    diffing->edits.size = mark.edits_size;
    diffing->edit_count = mark.edit_count;
    return false;
}

/* Either value is empty if it is absent. */
static void diff_value(struct diffing *diffing, enum json0_action action, struct step step,
                       struct bytes old, struct bytes new)
{
    if (bytes_equal(old, new) || diff_inside(diffing, step, old, new))
        return;
    json0_edit_pack(&diffing->edits, &(struct json0_edit){.action = action,
                                                          .parent = buffer_bytes(&diffing->path),
                                                          .last = step,
                                                          .operand = new,
                                                          .removed = old});
    diffing->edit_count++;
}

struct delta json0_diff(struct arena *arena, const struct rope *rope, struct delta content)
{
    struct buffer new = {0};
    for (size_t i = 0; i < content.count; i++)
        buffer_add(&new, content.items[i].content);
    struct bytes old = scanner_read_value(arena, scanner_at(rope, 0, &(size_t){0}));
    struct diffing diffing = {.reading_left_bytes = MAX_READINGS * (old.size + new.size + MIB)};
    diff_value(&diffing, OBJECT_EDIT, (struct step){0}, old, buffer_bytes(&new));
    buffer_free(&new);
    buffer_free(&diffing.path);

    struct delta_builder op = {.arena = arena};
    struct bytes edits = buffer_move(&diffing.edits, arena);
    for (struct json0_edit edit; json0_edit_take(&edits, &edit);)
        delta_append(&op, json0_edit_to_component(arena, &edit));
    return delta_finish(&op);
}

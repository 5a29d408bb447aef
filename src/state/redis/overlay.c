#include "state/redis/overlay.h"

#include "base/pack.h"
#include "state/redis/bounds.h"

/* Pages grow, so that a short walk reads little more than it needs. */
#define FIRST_PAGE_RECORDS 2
#define PAGE_MAX_RECORDS 64

struct cell cell_read(struct fields fields)
{
    struct cell cell = {.exists = true, .text = fields_bytes(&fields)};
    for (size_t i = 0; i < CELL_NUMBERS && fields.left; i++)
        cell.numbers[i] = fields_uint(&fields);
    return cell;
}

void cell_pack(struct buffer *out, const struct cell *cell)
{
    size_t count = CELL_NUMBERS;
    while (count && !cell->numbers[count - 1])
        count--;
    pack_array(out, 1 + count);
    pack_binary(out, cell->text);
    for (size_t i = 0; i < count; i++)
        pack_uint(out, cell->numbers[i]);
}

static int compare(const struct overlay_entry *a, const struct overlay_entry *b)
{
    return bytes_compare(a->key, b->key);
}

RB_GENERATE_INTERNAL(overlay_entries, overlay_entry, links, compare, __attribute__((unused)) static)

void overlay_give_up(struct overlay *overlay, const char *excess)
{
    if (!overlay->excess)
        overlay->excess = excess;
}

bool overlay_spend(struct overlay *overlay, size_t written_bytes)
{
    overlay->written_bytes += written_bytes;
    if (++overlay->steps > overlay->max_steps || overlay->read_bytes > REDIS_READ_MAX_BYTES ||
        overlay->written_bytes > REDIS_WRITTEN_MAX_BYTES)
        overlay_give_up(overlay, "that is too much work for one request");
    return !overlay->excess;
}

static struct overlay_entry *entry_of(struct overlay *overlay, struct bytes key)
{
    struct overlay_entry *entry =
        RB_FIND(overlay_entries, &overlay->entries, &(struct overlay_entry){.key = key});
    if (entry)
        return entry;
    struct fields fields;
    entry = arena_allocate(overlay->arena, sizeof *entry);
    *entry = (struct overlay_entry){.key = arena_clone(overlay->arena, key)};
    if (ledger_get(overlay->ledger, key, &fields)) {
        entry->stored = cell_read(fields);
        entry->stored.text = arena_clone(overlay->arena, entry->stored.text);
        entry->current = entry->stored;
        overlay->read_bytes += entry->stored.text.size;
    }
    RB_INSERT(overlay_entries, &overlay->entries, entry);
    return entry;
}

struct cell overlay_get(struct overlay *overlay, struct bytes key)
{
    return overlay_spend(overlay, 0) ? entry_of(overlay, key)->current : (struct cell){0};
}

struct cell overlay_put(struct overlay *overlay, struct bytes key, struct cell cell)
{
    if (!overlay_spend(overlay, key.size + cell.text.size))
        return (struct cell){0};
    struct overlay_entry *entry = entry_of(overlay, key);
    struct cell old = entry->current;
    entry->current = cell;
    entry->current.text = arena_clone(overlay->arena, cell.text);
    return old;
}

static bool cells_equal(const struct cell *a, const struct cell *b)
{
    return a->exists == b->exists && bytes_equal(a->text, b->text) &&
           !memcmp(a->numbers, b->numbers, sizeof a->numbers);
}

struct overlay_entry *overlay_next_change(struct overlay *overlay, struct overlay_entry *entry)
{
    entry =
        entry ? RB_NEXT(overlay_entries, NULL, entry) : RB_MIN(overlay_entries, &overlay->entries);
    while (entry && cells_equal(&entry->stored, &entry->current))
        entry = RB_NEXT(overlay_entries, NULL, entry);
    return entry;
}

static void move_to(struct walk *walk, struct bytes key)
{
    walk->from.size = 0;
    record_key_add(&walk->from, key);
}

void walk_begin(struct walk *walk, struct overlay *overlay, struct bytes from, size_t prefix_size)
{
    struct bytes prefix = arena_clone(overlay->arena, (struct bytes){from.data, prefix_size});
    *walk = (struct walk){.overlay = overlay, .prefix = prefix, .page_limit = FIRST_PAGE_RECORDS};
    move_to(walk, from);
}

static void read_page(struct walk *walk, struct bytes from)
{
    struct overlay *overlay = walk->overlay;
    walk->page = ledger_list(overlay->ledger, overlay->arena, walk->prefix, from, walk->page_limit);
    walk->is_last_page = walk->page.count < walk->page_limit;
    walk->page_limit = MIN(2 * walk->page_limit, PAGE_MAX_RECORDS);
    for (size_t i = 0; i < walk->page.count; i++)
        overlay->read_bytes += cell_read(walk->page.items[i].fields).text.size;
}

/* Moves to the next key of the ledger or the overlay, where it may have been deleted. */
static bool advance(struct walk *walk)
{
    struct bytes from = {walk->from.data, walk->from.size};
    if (!walk->page.count && !walk->is_last_page)
        read_page(walk, from);
    const struct overlay_entry *own =
        RB_NFIND(overlay_entries, &walk->overlay->entries, &(struct overlay_entry){.key = from});
    bool has_own = own && bytes_start_with(own->key, walk->prefix);
    if (!has_own && !walk->page.count)
        return false;
    int order = !has_own            ? 1
                : !walk->page.count ? -1
                                    : bytes_compare(own->key, walk->page.items->key);
    walk->key = order > 0 ? walk->page.items->key : own->key;
    walk->cell = order > 0 ? cell_read(walk->page.items->fields) : own->current;
    if (order >= 0) {
        walk->page.items++;
        walk->page.count--;
    }
    move_to(walk, walk->key);
    record_key_add(&walk->from, BYTES("\0"));
    return true;
}

bool walk_next(struct walk *walk)
{
    while (overlay_spend(walk->overlay, 0) && advance(walk))
        if (walk->cell.exists)
            return true;
    return false;
}

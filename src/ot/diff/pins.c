#include "ot/diff/pins.h"

#include "base/text.h"

/* All searches together may read both texts this often, and a little more. */
#define MAX_PASSES 2
#define SPARE_BYTES (16 * MIB)
#define SEARCH_BYTES 64 /* what starting one counts as */

struct search {
    struct bytes old, new;
    area_list gaps;
    size_t lowest_start; /* in the new text, after the pins that have their places */
    size_t bytes_left;
};

static struct bytes part_of(struct bytes text, struct range range)
{
    return (struct bytes){text.data + range.start, range_size(range)};
}

static void spend(struct search *search, size_t size_bytes)
{
    search->bytes_left -= MIN(search->bytes_left, SEARCH_BYTES + size_bytes);
}

/* Finds the pin's rows in the new side of `gap`, or up to `reach` bytes outside it. */
static bool find_near(struct search *search, struct range pin, const struct area *gap, size_t reach,
                      size_t *start)
{
    struct range room = {MAX(search->lowest_start, gap->new.start - MIN(gap->new.start, reach)),
                         MIN(search->new.size, gap->new.end + reach)};
    struct bytes rows = part_of(search->old, pin);
    spend(search, 0);
    for (; room.start < room.end && search->bytes_left; room.start = *start + 1) {
        const char *found =
            memmem(search->new.data + room.start, range_size(room), rows.data, rows.size);
        *start = found ? (size_t)(found - search->new.data) : room.end;
        spend(search, *start - room.start + rows.size);
        if (found && (!*start || found[-1] == '\n'))
            return true;
    }
    return false;
}

static bool loses_rows(struct search *search, const struct area *gap)
{
    spend(search, range_size(gap->old) + range_size(gap->new));
    return text_count(part_of(search->old, gap->old)).newlines >
           text_count(part_of(search->new, gap->new)).newlines;
}

/* Looks in the gap that took the pin, and then in the others, nearest first. If that gap deletes
 * rows, an equal one next to it may be the one that was meant to go. */
static bool find(struct search *search, struct range pin, size_t own_gap, size_t *start)
{
    const struct area *gaps = search->gaps.items;
    size_t overlapping = range_size(pin) - 1;
    if (!search->bytes_left)
        return false;
    if (find_near(search, pin, &gaps[own_gap], overlapping, start))
        return true;
    for (size_t distance = 1; distance < search->gaps.count && search->bytes_left; distance++)
        if ((distance <= own_gap &&
             find_near(search, pin, &gaps[own_gap - distance], overlapping, start)) ||
            (own_gap + distance < search->gaps.count &&
             find_near(search, pin, &gaps[own_gap + distance], overlapping, start)))
            return true;
    return loses_rows(search, &gaps[own_gap]) &&
           find_near(search, pin, &gaps[own_gap], range_size(pin), start);
}

area_list pins_place(struct bytes old, struct bytes new, area_list gaps, struct pins pins)
{
    struct search search = {old, new, gaps,
                            .bytes_left = MAX_PASSES *(old.size + new.size) + SPARE_BYTES};
    area_list places = {0};
    struct area passed = {{0, 0}, {0, 0}};
    bool has_rescued = false;
    for (size_t i = 0, gap = 0; i < pins.count; i++) {
        struct range pin = pins.items[i];
        while (gap < gaps.count && gaps.items[gap].old.end <= pin.start)
            passed = gaps.items[gap++];
        size_t start = passed.new.end + pin.start - passed.old.end;
        bool is_taken = gap < gaps.count && gaps.items[gap].old.start < pin.end;
        if (is_taken ? !find(&search, pin, gap, &start) : start < search.lowest_start)
            continue;
        has_rescued |= is_taken;
        search.lowest_start = start + range_size(pin);
        VECTOR_PUSH(places, (struct area){pin, {start, search.lowest_start}});
    }
    if (!has_rescued)
        VECTOR_FREE(places);
    return places;
}

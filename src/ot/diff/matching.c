#include "ot/diff/matching.h"

#define WORK_PER_TOKEN 4

/* A token that repeats may be the only one of its kind between two anchors, and so on. */
#define MAX_ANCHOR_DEPTH 3

#define NONE UINT32_MAX
#define MANY (UINT32_MAX - 1)

struct anchor {
    uint32_t old, new;
};

typedef VECTOR(struct anchor) anchor_list;

void matcher_add(struct matcher *matcher, size_t old_start, size_t new_start, size_t count)
{
    if (!count)
        return;
    if (matcher->matches.count) {
        struct area *last = &VECTOR_LAST(matcher->matches);
        if (last->old.end == old_start && last->new.end == new_start) {
            last->old.end += count;
            last->new.end += count;
            return;
        }
    }
    VECTOR_PUSH(matcher->matches,
                (struct area){{old_start, old_start + count}, {new_start, new_start + count}});
}

/* An open table of the old tokens, with where the new side has each. */
struct census {
    struct anchor *slots;
    size_t mask;
    const uint64_t *old_hashes;
};

static struct anchor *census_find(const struct census *census, uint64_t hash)
{
    size_t slot = hash & census->mask;
    while (census->slots[slot].old != NONE && census->old_hashes[census->slots[slot].old] != hash)
        slot = (slot + 1) & census->mask;
    return &census->slots[slot];
}

static struct census census_of_old(const struct matcher *matcher, struct range old)
{
    size_t count = 4;
    while (count < 2 * range_size(old))
        count *= 2;
    size_t size = count * sizeof(struct anchor);
    struct census census = {memset(allocate(size), 0xff, size), count - 1,
                            matcher->old.hashes.items};
    for (size_t i = old.start; i < old.end; i++) {
        struct anchor *slot = census_find(&census, census.old_hashes[i]);
        *slot = (struct anchor){(uint32_t)i, slot->old == NONE ? NONE : MANY};
    }
    return census;
}

/* Finds the tokens that each side has once, in their new order. False if the sides share none at
 * all, not even repeated ones. */
static bool find_unique(const struct matcher *matcher, struct area area, anchor_list *unique)
{
    struct census census = census_of_old(matcher, area.old);
    VECTOR(struct anchor *) met = {0};
    bool shares = false;
    for (size_t i = area.new.start; i < area.new.end; i++) {
        struct anchor *slot = census_find(&census, matcher->new.hashes.items[i]);
        if (slot->old == NONE)
            continue;
        shares = true;
        if (slot->new == NONE)
            VECTOR_PUSH(met, slot);
        slot->new = slot->new == NONE ? (uint32_t)i : MANY;
    }
    VECTOR_EACH (slot, met)
        if ((*slot)->new != MANY)
            VECTOR_PUSH(*unique, **slot);
    VECTOR_FREE(met);
    free(census.slots);
    return shares;
}

/* Keeps as many anchors as are in order on the old side too. */
static void keep_longest_chain(anchor_list *anchors)
{
    if (!anchors->count)
        return;
    struct anchor *items = anchors->items;
    uint32_t *previous = allocate(anchors->count * sizeof *previous);
    uint32_t *ends = allocate(anchors->count * sizeof *ends); /* of the best chain of each length */
    size_t length = 0;
    for (uint32_t i = 0; i < anchors->count; i++) {
        size_t low = length && items[ends[length - 1]].old < items[i].old ? length : 0;
        for (size_t high = length; low < high;) {
            size_t middle = low + (high - low) / 2;
            if (items[ends[middle]].old < items[i].old)
                low = middle + 1;
            else
                high = middle;
        }
        previous[i] = low ? ends[low - 1] : NONE;
        ends[low] = i;
        length = MAX(length, low + 1);
    }
    for (size_t i = length - 1; i > 0; i--)
        ends[i - 1] = previous[ends[i]];
    for (size_t i = 0; i < length; i++)
        items[i] = items[ends[i]];
    anchors->count = length;
    free(previous);
    free(ends);
}

static void match_area(struct matcher *matcher, struct area area, int depth);

static void match_middle(struct matcher *matcher, struct area area, int depth)
{
    anchor_list anchors = {0};
    if (depth < MAX_ANCHOR_DEPTH && !find_unique(matcher, area, &anchors))
        return;
    keep_longest_chain(&anchors);
    VECTOR_EACH (anchor, anchors) {
        struct area match = {{anchor->old, anchor->old + 1}, {anchor->new, anchor->new + 1}};
        match_area(matcher, area_before(area, match), depth + 1);
        matcher_add(matcher, anchor->old, anchor->new, 1);
        area = area_after(area, match);
    }
    if (anchors.count) {
        match_area(matcher, area, depth + 1);
    } else {
        matcher->work_left += WORK_PER_TOKEN * (range_size(area.old) + range_size(area.new));
        while (area_has_both_sides(area) && matcher->work_left)
            area = matcher_follow_cheapest(matcher, area);
    }
    VECTOR_FREE(anchors);
}

static void match_area(struct matcher *matcher, struct area area, int depth)
{
    const uint64_t *old = matcher->old.hashes.items, *new = matcher->new.hashes.items;
    size_t shorter = MIN(range_size(area.old), range_size(area.new)), prefix = 0, suffix = 0;
    while (prefix < shorter && old[area.old.start + prefix] == new[area.new.start + prefix])
        prefix++;
    while (prefix + suffix < shorter &&
           old[area.old.end - 1 - suffix] == new[area.new.end - 1 - suffix])
        suffix++;
    struct area middle = {{area.old.start + prefix, area.old.end - suffix},
                          {area.new.start + prefix, area.new.end - suffix}};
    matcher_add(matcher, area.old.start, area.new.start, prefix);
    if (area_has_both_sides(middle))
        match_middle(matcher, middle, depth);
    matcher_add(matcher, middle.old.end, middle.new.end, suffix);
}

static size_t matched_bytes(const struct matcher *matcher)
{
    size_t size = 0;
    VECTOR_EACH (match, matcher->matches)
        size += range_size(tokens_span(&matcher->old, match->old));
    return size;
}

/* One line that has moved past many equal ones makes a bad anchor. */
static void try_without_anchors(struct matcher *matcher, struct area all)
{
    size_t anchored_bytes = matched_bytes(matcher);
    if (!anchored_bytes || anchored_bytes == range_size(tokens_span(&matcher->old, all.old)) ||
        anchored_bytes == range_size(tokens_span(&matcher->new, all.new)))
        return;
    area_list anchored = matcher->matches;
    matcher->matches = (area_list){0};
    matcher->work_left += WORK_PER_TOKEN * (all.old.end + all.new.end);
    matcher_follow_cheapest(matcher, all);
    if (matched_bytes(matcher) > anchored_bytes) {
        VECTOR_FREE(anchored);
    } else {
        VECTOR_FREE(matcher->matches);
        matcher->matches = anchored;
    }
}

void matcher_run(struct matcher *matcher)
{
    struct area all = {{0, matcher->old.hashes.count}, {0, matcher->new.hashes.count}};
    matcher->matches.count = 0;
    match_area(matcher, all, 0);
    try_without_anchors(matcher, all);
}

void matcher_free(struct matcher *matcher)
{
    VECTOR_FREE(matcher->old.hashes);
    VECTOR_FREE(matcher->old.starts);
    VECTOR_FREE(matcher->new.hashes);
    VECTOR_FREE(matcher->new.starts);
    VECTOR_FREE(matcher->matches);
    VECTOR_FREE(matcher->waves);
}

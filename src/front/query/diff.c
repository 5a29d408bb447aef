/* The longest run of items that are in order already stays. The others are put in from left to
 * right, each just after the one before it. */
#include "front/query/diff.h"

struct old_item {
    bool survives, stays;
    size_t predecessor;   /* in the longest run that ends with it */
    size_t placed_before; /* once an item after it has stayed */
    size_t waiting;       /* a Fenwick tree of the survivors that are not placed yet */
};

struct old_list {
    struct old_item *items;
    size_t count;
};

static void add_waiting(struct old_list list, size_t index, size_t amount)
{
    for (; index < list.count; index |= index + 1)
        list.items[index].waiting += amount;
}

static size_t waiting_before(struct old_list list, size_t index)
{
    size_t sum = 0;
    for (; index; index &= index - 1)
        sum += list.items[index - 1].waiting;
    return sum;
}

static void choose_who_stays(struct old_list list, const size_t *origins, size_t new_count)
{
    size_t *ends = allocate(list.count * sizeof *ends); /* the lowest, for each length of run */
    size_t longest = 0;
    for (size_t i = 0; i < new_count; i++) {
        if (origins[i] == NOT_LISTED)
            continue;
        size_t low = 0;
        for (size_t high = longest; low < high;) {
            size_t middle = (low + high) / 2;
            if (ends[middle] < origins[i])
                low = middle + 1;
            else
                high = middle;
        }
        list.items[origins[i]].survives = true;
        list.items[origins[i]].predecessor = low ? ends[low - 1] : NOT_LISTED;
        ends[low] = origins[i];
        longest = MAX(longest, low + 1);
    }
    for (size_t i = longest ? ends[longest - 1] : NOT_LISTED; i != NOT_LISTED;
         i = list.items[i].predecessor)
        list.items[i].stays = true;
    free(ends);
}

static bool extends(const struct diff_step *step, enum diff_action action, size_t from, size_t to)
{
    return step->action == action && action != DIFF_MOVE &&
           (action == DIFF_REMOVE ? step->from == from : step->to + step->count == to);
}

static void add_step(diff_steps *out, enum diff_action action, size_t from, size_t to)
{
    if (out->count && extends(&VECTOR_LAST(*out), action, from, to))
        VECTOR_LAST(*out).count++;
    else
        VECTOR_PUSH(*out, (struct diff_step){action, from, to, 1});
}

static void remove_the_lost(struct old_list list, diff_steps *out)
{
    for (size_t i = 0, survivors = 0; i < list.count; i++) {
        if (list.items[i].survives)
            add_waiting(list, i, 1);
        else
            add_step(out, DIFF_REMOVE, survivors, 0);
        survivors += list.items[i].survives;
    }
}

void diff_make(size_t old_count, const size_t *origins, size_t new_count, diff_steps *out)
{
    struct old_list list = {must_have(calloc(old_count + 1, sizeof *list.items)), old_count};
    choose_who_stays(list, origins, new_count);
    remove_the_lost(list, out);

    size_t passed = 0; /* old items up to the last that stayed */
    for (size_t placed = 0; placed < new_count; placed++) {
        size_t origin = origins[placed];
        if (origin == NOT_LISTED) {
            add_step(out, DIFF_INSERT, 0, placed + waiting_before(list, passed));
            continue;
        }
        const struct old_item *item = &list.items[origin];
        add_waiting(list, origin, (size_t)-1);
        while (item->stays && passed <= origin)
            list.items[passed++].placed_before = placed;
        if (!item->stays)
            add_step(out, DIFF_MOVE,
                     (origin < passed ? item->placed_before : placed) +
                         waiting_before(list, origin),
                     placed + waiting_before(list, passed));
    }
    free(list.items);
}

/* The cheapest edit, by waves of rising cost. A wave says how many old tokens that cost can get
 * past on each diagonal, which is the number of tokens inserted less those deleted. */
#include "ot/diff/matching.h"

#define INSERT_COST 2 /* a delete's too */
#define CHANGE_COST 3

/* A round takes the square of this in time and memory. */
#define MAX_COST 768

/* Passing equal tokens is this much quicker than a step of the search. */
#define TOKENS_PER_STEP 8

#define UNREACHED (-1)

struct search {
    struct matcher *matcher;
    const uint64_t *old, *new;
    int32_t old_count, new_count;
};

struct point {
    int32_t cost, diagonal, old;
};

/* Wave c has the diagonals from -c/2 to c/2. */
static size_t place_of(int32_t cost, int32_t diagonal)
{
    int32_t half = cost / INSERT_COST;
    int32_t place = 2 * half * half + cost % INSERT_COST * (2 * half + 1) + half + diagonal;
    return (size_t)place;
}

static struct point reached(const struct search *search, int32_t cost, int32_t diagonal)
{
    bool exists = cost >= 0 && abs(diagonal) <= cost / INSERT_COST;
    return (struct point){cost, diagonal,
                          exists ? search->matcher->waves.items[place_of(cost, diagonal)]
                                 : UNREACHED};
}

/* Where the best single edit leads on that diagonal, and from which point. */
static int32_t best_edit(const struct search *search, int32_t cost, int32_t diagonal,
                         struct point *from)
{
    static const struct point edits[] = {
        {1, 0, 0}, {CHANGE_COST, 0, 1}, {INSERT_COST, -1, 1}, {INSERT_COST, 1, 0}};
    int32_t best = cost ? UNREACHED : 0;
    int32_t limit = MIN(search->old_count, search->new_count - diagonal);
    for (const struct point *edit = edits; edit < edits + COUNT_OF(edits); edit++) {
        struct point source = reached(search, cost - edit->cost, diagonal - edit->diagonal);
        int32_t old = source.old + edit->old;
        if (source.old != UNREACHED && old > best && old <= limit) {
            best = old;
            *from = source;
        }
    }
    return best;
}

static int32_t pass_equal_tokens(const struct search *search, int32_t diagonal, int32_t start)
{
    int32_t old = start, limit = MIN(search->old_count, search->new_count - diagonal);
    while (old != UNREACHED && old < limit && search->old[old] == search->new[old + diagonal])
        old++;
    size_t *work_left = &search->matcher->work_left;
    *work_left -= MIN(*work_left, 1 + (size_t)(old - start) / TOKENS_PER_STEP);
    return old;
}

static int64_t tokens_passed(struct point point)
{
    return 2 * (int64_t)point.old + point.diagonal;
}

static void note_further(struct point *furthest, struct point point)
{
    if (point.old != UNREACHED && tokens_passed(point) > tokens_passed(*furthest))
        *furthest = point;
}

/* Returns the end, or a point to go on from when cost or work runs out. Among equal tokens, inserts
 * get further than changes, but only by leaving deletes for later. So a point that has strayed from
 * the way to the end must be much further. */
static struct point spread(const struct search *search)
{
    struct matcher *matcher = search->matcher;
    struct point furthest = {0}, on_course = {0}, from;
    int32_t goal = search->new_count - search->old_count;
    matcher->waves.count = 0;
    for (int32_t cost = 0; cost <= MAX_COST && matcher->work_left; cost++) {
        for (int32_t diagonal = -cost / INSERT_COST; diagonal <= cost / INSERT_COST; diagonal++) {
            int32_t start = best_edit(search, cost, diagonal, &from);
            struct point point = {cost, diagonal, pass_equal_tokens(search, diagonal, start)};
            VECTOR_PUSH(matcher->waves, point.old);
            note_further(&furthest, point);
            if (diagonal >= MIN(0, goal) && diagonal <= MAX(0, goal))
                note_further(&on_course, point);
        }
        if (tokens_passed(furthest) == (int64_t)search->old_count + search->new_count)
            break;
    }
    return tokens_passed(furthest) > 2 * tokens_passed(on_course) ? furthest : on_course;
}

/* Adds the matches on the way to `point`. */
static void retrace(const struct search *search, struct area area, struct point point)
{
    struct point from = {0};
    int32_t start = best_edit(search, point.cost, point.diagonal, &from);
    int32_t new_start = start + point.diagonal;
    if (point.cost)
        retrace(search, area, from);
    matcher_add(search->matcher, area.old.start + (size_t)start, area.new.start + (size_t)new_start,
                (size_t)(point.old - start));
}

struct area matcher_follow_cheapest(struct matcher *matcher, struct area area)
{
    struct search search = {matcher, matcher->old.hashes.items + area.old.start,
                            matcher->new.hashes.items + area.new.start,
                            (int32_t)range_size(area.old), (int32_t)range_size(area.new)};
    struct point end = spread(&search);
    int32_t new_end = end.old + end.diagonal;
    retrace(&search, area, end);
    area.old.start += (size_t)end.old;
    area.new.start += (size_t)new_end;
    return area;
}

#include "ot/diff/text_diff.h"

#include "ot/diff/grain.h"
#include "ot/diff/row_pairs.h"

/* Rows or words of each side that are matched at once. This bounds the memory. */
#define WINDOW_TOKENS ((size_t)1 << 20)

/* Of both sides together, for rows and again for words. */
#define MAX_TOKENS (8 * WINDOW_TOKENS)

/* What any diff may spend on its searches, however small the texts. */
#define MATCHING_WORK 1000000
#define PAIRING_WORK 1500000

/* Every node and client applies each change. Past the first number, all that differs between two
 * rows that stay is one change. Past the second, all the rest is. */
#define FINE_CHANGES 50000
#define MAX_CHANGES 200000

/* Less than this, between two changes of a row, is shared by chance. An embed is no less. */
#define LEAST_KEPT_BYTES 3

struct differ {
    struct bytes old, new;
    struct matcher matcher;
    size_t tokens_left, pairing_work_left;
    area_list word_gaps, changes;
    size_t changes_before_gap; /* of rows, which is under way */
};

static struct area trim(const struct differ *differ, enum grain grain, struct area area)
{
    area = grain_trim_start(grain, differ->old, differ->new, area);
    return grain_trim_end(grain, differ->old, differ->new, area);
}

static bool is_empty(struct area area)
{
    return !range_size(area.old) && !range_size(area.new);
}

/* Fills the matcher with the start of each side. True if that is all of both. */
static bool split(struct differ *differ, enum grain grain, struct area area, size_t limit)
{
    struct matcher *matcher = &differ->matcher;
    bool is_all = grain_split(grain, differ->old, area.old, limit, &matcher->old);
    is_all &= grain_split(grain, differ->new, area.new, limit, &matcher->new);
    differ->tokens_left -=
        MIN(differ->tokens_left, matcher->old.hashes.count + matcher->new.hashes.count);
    return is_all;
}

static bool sides_equal(const struct differ *differ, struct area area)
{
    return bytes_equal((struct bytes){differ->old.data + area.old.start, range_size(area.old)},
                       (struct bytes){differ->new.data + area.new.start, range_size(area.new)});
}

/* Adds the parts of `area` that lie between the rows, or the words, that stay. */
static void find_gaps(struct differ *differ, enum grain grain, struct area area, area_list *gaps)
{
    struct matcher *matcher = &differ->matcher;
    for (bool goes_on = true; goes_on;) {
        area = trim(differ, grain, area);
        if (!area_has_both_sides(area) || !differ->tokens_left || gaps->count >= MAX_CHANGES)
            break;
        goes_on = !split(differ, grain, area, WINDOW_TOKENS);
        matcher_run(matcher);
        goes_on &= matcher->matches.count > 0;
        VECTOR_EACH (tokens, matcher->matches) {
            struct area match = {tokens_span(&matcher->old, tokens->old),
                                 tokens_span(&matcher->new, tokens->new)};
            if (!sides_equal(differ, match))
                continue;
            if (!is_empty(area_before(area, match)))
                VECTOR_PUSH(*gaps, area_before(area, match));
            area = area_after(area, match);
        }
    }
    if (!is_empty(area))
        VECTOR_PUSH(*gaps, area);
}

static bool is_fine(const struct differ *differ)
{
    return differ->changes.count < FINE_CHANGES;
}

static void add_change(struct differ *differ, struct area change, bool joins_last)
{
    size_t count = differ->changes.count;
    if (is_empty(change))
        return;
    if (joins_last || count >= MAX_CHANGES ||
        (count > differ->changes_before_gap && !is_fine(differ))) {
        VECTOR_LAST(differ->changes).old.end = change.old.end;
        VECTOR_LAST(differ->changes).new.end = change.new.end;
    } else {
        VECTOR_PUSH(differ->changes, change);
    }
}

static bool is_shared_by_chance(const struct differ *differ, struct range kept)
{
    return range_size(kept) < LEAST_KEPT_BYTES &&
           !memchr(differ->old.data + kept.start, '\n', range_size(kept));
}

/* Both sides end in a newline, which stays. */
static void diff_words(struct differ *differ, struct area rows)
{
    rows.old.end--;
    rows.new.end--;
    differ->word_gaps.count = 0;
    if (is_fine(differ))
        find_gaps(differ, BY_WORD, rows, &differ->word_gaps);
    else
        VECTOR_PUSH(differ->word_gaps, rows);
    size_t changes_before = differ->changes.count;
    VECTOR_EACH (gap, differ->word_gaps) {
        struct area change = trim(differ, BY_CHARACTER, *gap);
        add_change(
            differ, change,
            differ->changes.count > changes_before &&
                is_shared_by_chance(differ, (struct range){VECTOR_LAST(differ->changes).old.end,
                                                           change.old.start}));
    }
}

static area_list pair_by_likeness(struct differ *differ, struct area gap)
{
    bool is_one_row_each = grain_first_row(differ->old, gap.old).end == gap.old.end &&
                           grain_first_row(differ->new, gap.new).end == gap.new.end;
    if (is_one_row_each || !differ->tokens_left || !split(differ, BY_ROW, gap, FINE_CHANGES))
        return (area_list){0};
    return row_pairs_find(differ->old, &differ->matcher.old, differ->new, &differ->matcher.new,
                          &differ->pairing_work_left);
}

static void diff_rows_in_order(struct differ *differ, struct area gap)
{
    while (area_has_both_sides(gap) && is_fine(differ)) {
        struct area pair = {grain_first_row(differ->old, gap.old),
                            grain_first_row(differ->new, gap.new)};
        diff_words(differ, pair);
        gap = grain_trim_start(BY_ROW, differ->old, differ->new, area_after(gap, pair));
    }
    if (area_has_both_sides(gap))
        diff_words(differ, gap);
    else
        add_change(differ, gap, false);
}

static void diff_changed_rows(struct differ *differ, struct area gap)
{
    differ->changes_before_gap = differ->changes.count;
    area_list pairs = {0};
    if (area_has_both_sides(gap) && is_fine(differ))
        pairs = pair_by_likeness(differ, gap);
    VECTOR_EACH (pair, pairs) {
        add_change(differ, area_before(gap, *pair), false);
        diff_words(differ, *pair);
        gap = area_after(gap, *pair);
    }
    diff_rows_in_order(differ, gap);
    VECTOR_FREE(pairs);
}

/* Rows that come or go at the very end take the newline before them, as they have none after. */
static void keep_final_newlines(struct differ *differ)
{
    struct area *last = differ->changes.count ? &VECTOR_LAST(differ->changes) : NULL;
    if (!last || last->old.end < differ->old.size)
        return;
    last->old.end--;
    last->new.end--;
    if (last->old.start > last->old.end || last->new.start > last->new.end) {
        last->old.start--;
        last->new.start--;
    }
}

static void renew_allowance(struct differ *differ)
{
    differ->tokens_left = MAX_TOKENS;
    differ->matcher.work_left = MATCHING_WORK;
}

/* The gaps between the rows that stay, of which `places` are some. */
static area_list find_row_gaps(struct differ *differ, area_list places)
{
    struct area rest = {{0, differ->old.size}, {0, differ->new.size}};
    area_list gaps = {0};
    renew_allowance(differ);
    VECTOR_EACH (place, places) {
        find_gaps(differ, BY_ROW, area_before(rest, *place), &gaps);
        rest = area_after(rest, *place);
    }
    find_gaps(differ, BY_ROW, rest, &gaps);
    return gaps;
}

area_list text_diff(struct bytes old, struct bytes new, struct pins pins)
{
    struct differ differ = {.old = old, .new = new, .pairing_work_left = PAIRING_WORK};
    area_list gaps = find_row_gaps(&differ, (area_list){0});
    area_list places = pins_place(old, new, gaps, pins);
    if (places.count) {
        VECTOR_FREE(gaps);
        gaps = find_row_gaps(&differ, places);
    }
    VECTOR_FREE(places);
    renew_allowance(&differ);
    VECTOR_EACH (gap, gaps)
        diff_changed_rows(&differ, *gap);
    keep_final_newlines(&differ);
    VECTOR_FREE(gaps);
    VECTOR_FREE(differ.word_gaps);
    matcher_free(&differ.matcher);
    return differ.changes;
}

#include "ot/diff/row_pairs.h"

#define SKETCH_BINS 64
#define EMPTY_BIN INT16_MAX
#define BYTES_PER_STEP 16

/* How much further than the two sides' sizes explain a row may be from its pair. */
#define SLACK_ROWS 16

/* Likeness runs from 0 to this. */
#define IDENTICAL 100

/* Rows with nothing in common still pair up, so that a rewritten one keeps its id. */
#define PAIR_SCORE (IDENTICAL * IDENTICAL / 16)

/* A neighbour is part of a split or a join only if it adds this much likeness, and gives that. */
#define JOIN_GAIN 12
#define JOIN_LIKENESS 60

/* A MinHash of the row's groups of three bytes. */
struct sketch {
    int16_t bins[SKETCH_BINS];
};

enum move {
    SKIP_OLD,
    SKIP_NEW,
    PAIR
};

/* The best last move for each count of old rows, and each count of new rows near it. */
struct table {
    const struct sketch *old, *new;
    size_t old_count, new_count;
    size_t behind, width;
    uint8_t *moves;
};

static void sketch_row(struct sketch *sketch, struct bytes text, struct range row)
{
    for (size_t bin = 0; bin < SKETCH_BINS; bin++)
        sketch->bins[bin] = EMPTY_BIN;
    uint32_t window = '\n';
    for (size_t at = row.start; at < row.end; at++) {
        window = (window << 8 | (uint8_t)text.data[at]) & 0xffffff;
        uint64_t hash = window * 0x9e3779b97f4a7c15;
        hash = (hash ^ hash >> 32) * 0xbf58476d1ce4e5b9;
        int16_t *bin = &sketch->bins[(hash >> 56) % SKETCH_BINS];
        *bin = (int16_t)MIN(*bin, (int16_t)(hash >> 40 & EMPTY_BIN));
    }
}

static struct sketch *sketch_rows(struct bytes text, const struct tokens *rows)
{
    struct sketch *sketches = allocate(rows->hashes.count * sizeof *sketches);
    for (size_t i = 0; i < rows->hashes.count; i++)
        sketch_row(&sketches[i], text, tokens_span(rows, (struct range){i, i + 1}));
    return sketches;
}

static void sketch_add(struct sketch *sum, const struct sketch *more)
{
    for (size_t bin = 0; bin < SKETCH_BINS; bin++)
        sum->bins[bin] = (int16_t)MIN(sum->bins[bin], more->bins[bin]);
}

static uint32_t likeness(const struct sketch *a, const struct sketch *b)
{
    uint16_t equal = 0, unused = 0;
    for (size_t bin = 0; bin < SKETCH_BINS; bin++) {
        equal += a->bins[bin] == b->bins[bin];
        unused += (a->bins[bin] & b->bins[bin]) == EMPTY_BIN;
    }
    return IDENTICAL * (uint32_t)(equal - unused) / MAX(1, SKETCH_BINS - (uint32_t)unused);
}

/* The counts of new rows that the table has beside that count of old ones. */
static struct range band_at(const struct table *table, size_t old)
{
    size_t start = MIN(old - MIN(old, table->behind), table->new_count + 1 - table->width);
    return (struct range){start, start + table->width};
}

static uint8_t *move_at(const struct table *table, size_t old, size_t new)
{
    return &table->moves[old * table->width + new - band_at(table, old).start];
}

/* At a tie, earlier rows pair up. */
static void fill(const struct table *table)
{
    uint64_t *scores = must_have(calloc(table->new_count + 1, sizeof *scores));
    for (size_t old = 1; old <= table->old_count; old++) {
        struct range band = band_at(table, old), above = band_at(table, old - 1);
        uint64_t diagonal = band.start ? scores[band.start - 1] : 0;
        for (size_t new = MAX(1, band.start); new < band.end; new ++) {
            uint64_t alike = likeness(&table->old[old - 1], &table->new[new - 1]);
            uint64_t score = new > above.start ? diagonal + PAIR_SCORE + alike *alike : 0;
            enum move move = PAIR;
            if (new > band.start && scores[new - 1] >= score) {
                score = scores[new - 1];
                move = SKIP_NEW;
            }
            if (new < above.end && scores[new] >= score) {
                score = scores[new];
                move = SKIP_OLD;
            }
            diagonal = scores[new];
            scores[new] = score;
            *move_at(table, old, new) = (uint8_t)move;
        }
    }
    free(scores);
}

static area_list read_pairs(const struct table *table)
{
    area_list pairs = {0};
    for (size_t old = table->old_count, new = table->new_count; old &&new;) {
        enum move move = *move_at(table, old, new);
        if (move == PAIR)
            VECTOR_PUSH(pairs, (struct area){{old - 1, old}, {new - 1, new}});
        old -= move != SKIP_NEW;
        new -= move != SKIP_OLD;
    }
    for (size_t i = 0; i < pairs.count / 2; i++) {
        struct area early = pairs.items[pairs.count - 1 - i];
        pairs.items[pairs.count - 1 - i] = pairs.items[i];
        pairs.items[i] = early;
    }
    return pairs;
}

/* Widens `*rows`, one of `sketches`, within `room`, if it then is much more like `other`. */
static bool take_in_neighbours(struct range *rows, struct range room, const struct sketch *sketches,
                               const struct sketch *other)
{
    struct sketch best = sketches[rows->start];
    struct range found = *rows;
    for (int backwards = 0; backwards <= 1; backwards++) {
        struct sketch sum = best;
        for (struct range wider = found;
             backwards ? wider.start > room.start : wider.end < room.end;) {
            sketch_add(&sum, &sketches[backwards ? --wider.start : wider.end++]);
            if (likeness(&sum, other) >= likeness(&best, other) + JOIN_GAIN) {
                best = sum;
                found = wider;
            }
        }
    }
    if (range_size(found) == 1 || likeness(&best, other) < JOIN_LIKENESS)
        return false;
    *rows = found;
    return true;
}

static void find_splits_and_joins(const struct table *table, area_list pairs)
{
    struct area rest = {{0, table->old_count}, {0, table->new_count}};
    VECTOR_EACH (pair, pairs) {
        struct area room = pair < &VECTOR_LAST(pairs) ? area_before(rest, pair[1]) : rest;
        if (!take_in_neighbours(&pair->new, room.new, table->new, &table->old[pair->old.start]))
            take_in_neighbours(&pair->old, room.old, table->old, &table->new[pair->new.start]);
        rest = area_after(rest, *pair);
    }
}

area_list row_pairs_find(struct bytes old_text, const struct tokens *old, struct bytes new_text,
                         const struct tokens *new, size_t *work_left)
{
    struct table table = {.old_count = old->hashes.count, .new_count = new->hashes.count};
    size_t shorter = MIN(table.old_count, table.new_count);
    table.behind = table.old_count - shorter + SLACK_ROWS;
    table.width = MIN(table.new_count, table.behind + table.new_count - shorter + SLACK_ROWS) + 1;
    size_t cells = (table.old_count + 1) * table.width;
    size_t size_bytes = range_size(tokens_span(old, (struct range){0, table.old_count})) +
                        range_size(tokens_span(new, (struct range){0, table.new_count}));
    size_t work =
        cells +
        (size_bytes + (table.old_count + table.new_count) * sizeof(struct sketch)) / BYTES_PER_STEP;
    if (work > *work_left)
        return (area_list){0};
    *work_left -= work;

    table.old = sketch_rows(old_text, old);
    table.new = sketch_rows(new_text, new);
    table.moves = must_have(calloc(cells, 1));
    fill(&table);
    area_list pairs = read_pairs(&table);
    find_splits_and_joins(&table, pairs);
    VECTOR_EACH (pair, pairs)
        *pair = (struct area){tokens_span(old, pair->old), tokens_span(new, pair->new)};
    free((void *)table.old);
    free((void *)table.new);
    free(table.moves);
    return pairs;
}

#include "front/query/ranking.h"

/* With the allocator's and the table's share. */
#define ROW_BYTES (sizeof(struct row) + 64)

static struct row *find_or_add(struct ranking *ranking, struct bytes key)
{
    struct row *row;
    TABLE_FIND(ranking->rows, key, row);
    if (row)
        return row;
    row = allocate(sizeof *row + key.size);
    char *place = (char *)(row + 1);
    *row = (struct row){.key = bytes_place(&place, key), .listed_at = NOT_LISTED};
    TABLE_ADD(ranking->rows, row);
    *ranking->held_bytes += ROW_BYTES + key.size;
    return row;
}

static void drop_if_unused(struct ranking *ranking, struct row *row)
{
    if (row->is_ranked || row->listed_at != NOT_LISTED)
        return;
    *ranking->held_bytes -= ROW_BYTES + row->key.size;
    TABLE_DELETE(hh, ranking->rows, row);
    free(row);
}

static void set_order(struct ranking *ranking, struct row *row, const struct bytes *order)
{
    *ranking->held_bytes -= row->order.size;
    bytes_free(row->order);
    row->order = order && !ranking->query->counts ? bytes_clone(*order) : NO_BYTES;
    row->is_ranked = order;
    *ranking->held_bytes += row->order.size;
}

static size_t window_end(const struct ranking *ranking)
{
    return ranking->query->skip + MIN(ranking->query->limit, QUERY_MAX_RESULTS + 1);
}

static size_t count_before(const struct ranking *ranking, struct bytes order)
{
    size_t low = 0;
    for (size_t high = ranking->ranked.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (bytes_compare(ranking->ranked.items[middle]->order, order) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A row that is not ranked counts as the one past the end. */
static void reposition(struct ranking *ranking, struct row *row, const struct bytes *order)
{
    bool was_ranked = row->is_ranked;
    size_t from = was_ranked ? count_before(ranking, row->order) : ranking->ranked.count;
    size_t to = order ? count_before(ranking, *order) : ranking->ranked.count;
    to -= to > from;
    if (!was_ranked)
        VECTOR_PUSH(ranking->ranked, row);
    struct row **items = ranking->ranked.items;
    if (to > from)
        memmove(items + from, items + from + 1, (to - from) * sizeof(struct row *));
    else
        memmove(items + to + 1, items + to, (from - to) * sizeof(struct row *));
    items[to] = row;
    ranking->ranked.count -= !order;
    ranking->has_changed |=
        (from != to || !was_ranked || !order) && MIN(from, to) < window_end(ranking);
}

static void cut_off_last(struct ranking *ranking)
{
    struct row *last = ranking->ranked.items[--ranking->ranked.count];
    bytes_free(ranking->cut);
    ranking->cut = bytes_clone(last->order);
    set_order(ranking, last, NULL);
    drop_if_unused(ranking, last);
}

void ranking_set(struct ranking *ranking, struct bytes key, const struct bytes *order)
{
    struct row *row;
    if (order && ranking_is_past(ranking, *order))
        order = NULL;
    if (order)
        row = find_or_add(ranking, key);
    else
        TABLE_FIND(ranking->rows, key, row);
    if (!row || (order ? bytes_equal(*order, row->order) : !row->is_ranked))
        return;

    if (ranking->query->counts) {
        ranking->has_changed |= !order || !row->is_ranked;
        ranking->count = ranking->count - row->is_ranked + (order != NULL);
    } else {
        reposition(ranking, row, order);
    }
    set_order(ranking, row, order);
    drop_if_unused(ranking, row);
    if (ranking->ranked.count > window_end(ranking) + ranking->spare)
        cut_off_last(ranking);
}

bool ranking_is_past(const struct ranking *ranking, struct bytes order)
{
    return ranking->cut.size && bytes_compare(order, ranking->cut) >= 0;
}

bool ranking_falls_short(const struct ranking *ranking)
{
    return ranking->cut.size && ranking->ranked.count < window_end(ranking);
}

struct row_span ranking_window(const struct ranking *ranking)
{
    size_t start = ranking->query->skip, end = MIN(ranking->ranked.count, window_end(ranking));
    return start < end ? (struct row_span){ranking->ranked.items + start, end - start}
                       : (struct row_span){0};
}

struct row *ranking_list(struct ranking *ranking, struct bytes key)
{
    struct row *row = find_or_add(ranking, key);
    if (row->listed_at != NOT_LISTED)
        return NULL;
    row->listed_at = ranking->listed.count;
    VECTOR_PUSH(ranking->listed, row);
    return row;
}

static void unlist_all(struct ranking *ranking)
{
    VECTOR_EACH (row, ranking->listed) {
        (*row)->listed_at = NOT_LISTED;
        (*row)->is_resumed = false;
        drop_if_unused(ranking, *row);
    }
    ranking->listed.count = 0;
}

void ranking_list_window(struct ranking *ranking)
{
    unlist_all(ranking);
    struct row_span window = ranking_window(ranking);
    for (size_t i = 0; i < window.count; i++) {
        window.items[i]->listed_at = i;
        VECTOR_PUSH(ranking->listed, window.items[i]);
    }
    ranking->has_changed = false;
}

void ranking_reset(struct ranking *ranking)
{
    for (struct row *row = ranking->rows, *next; row; row = next) {
        next = row->hh.next;
        set_order(ranking, row, NULL);
        drop_if_unused(ranking, row);
    }
    bytes_free(ranking->cut);
    ranking->cut = NO_BYTES;
    ranking->ranked.count = ranking->count = 0;
    ranking->has_changed = true;
}

void ranking_free(struct ranking *ranking)
{
    unlist_all(ranking);
    ranking_reset(ranking);
    VECTOR_FREE(ranking->ranked);
    VECTOR_FREE(ranking->listed);
}

/* Queries: a line with a query, and then lines with documents, which each type takes if it can. A
 * match that pauses at every chance ends as one that never does. A ranking of the matches has its
 * window in order, and each diff leads from the list before to the list after. */
#include "front/query/match.h"
#include "front/query/ranking.h"
#include "fuzz/fuzz.h"

#define MAX_DOCUMENTS 64
#define IDS 12

typedef VECTOR(const struct row *) row_list;

/* Leaves `order` empty if there is no match. */
static void match(const struct query *query, struct subject subject, size_t budget_ns,
                  struct buffer *order)
{
    struct match match = {query, .subject = subject};
    enum outcome outcome;
    while ((outcome = match_run(&match, budget_ns)) == OUTCOME_PAUSED) {
    }
    ASSERT(!match.paused.count);
    if (outcome == OUTCOME_YES)
        match_add_order(&match, order);
    match_free(&match);
}

static void insert(row_list *list, size_t index, const struct row *row)
{
    ASSERT(index <= list->count);
    VECTOR_PUSH(*list, row);
    for (size_t i = list->count - 1; i > index; i--)
        list->items[i] = list->items[i - 1];
    list->items[index] = row;
}

static void follow_steps(row_list *list, diff_steps steps, struct row_span window)
{
    size_t next_new = 0;
    VECTOR_EACH (step, steps) {
        for (size_t i = 0; i < step->count; i++) {
            if (step->action == DIFF_INSERT) {
                while (window.items[next_new]->listed_at != NOT_LISTED)
                    next_new++;
                insert(list, step->to + i, window.items[next_new++]);
                continue;
            }
            ASSERT(step->from < list->count);
            const struct row *row = list->items[step->from];
            VECTOR_REMOVE(*list, step->from, 1);
            if (step->action == DIFF_MOVE)
                insert(list, step->to, row);
        }
    }
}

static void check_update(struct arena *arena, struct ranking *ranking)
{
    struct row_span window = ranking_window(ranking);
    size_t *origins = arena_allocate(arena, window.count * sizeof *origins);
    for (size_t i = 0; i < window.count; i++) {
        ASSERT(!i || bytes_compare(window.items[i - 1]->order, window.items[i]->order) < 0);
        origins[i] = window.items[i]->listed_at;
    }
    diff_steps steps = {0};
    row_list list = {0};
    VECTOR_EACH (row, ranking->listed)
        VECTOR_PUSH(list, *row);
    diff_make(list.count, origins, window.count, &steps);
    ASSERT(ranking->has_changed || !steps.count);
    follow_steps(&list, steps, window);
    ASSERT(list.count == window.count);
    for (size_t i = 0; i < window.count; i++)
        ASSERT(list.items[i] == window.items[i]);
    VECTOR_FREE(list);
    VECTOR_FREE(steps);
    ranking_list_window(ranking);
}

static void rank(struct arena *arena, struct ranking *ranking, struct bytes id,
                 enum document_type type, const value *data)
{
    struct delta content;
    struct error error;
    struct rope rope = {0};
    if (!type_of(type)->parse_content(arena, data, &content, &error))
        return;
    rope_apply(&rope, content, &(uint64_t){1}, arena);
    struct subject subject = {.id = id, .type = type, .version = 1, .rope = &rope};
    struct buffer whole = {0}, paused = {0};
    match(ranking->query, subject, SIZE_MAX / 2, &whole);
    subject.rope = ranking->query->types_read & 1U << type ? &rope : NULL;
    match(ranking->query, subject, 0, &paused);
    struct bytes order = buffer_bytes(&whole);
    ASSERT(bytes_equal(order, buffer_bytes(&paused)));
    ranking_set(ranking, id, order.size ? &order : NULL);
    buffer_free(&whole);
    buffer_free(&paused);
    chunk_tree_free(&rope.tree);
}

void fuzz_one(struct arena *arena, struct bytes input)
{
    value parsed;
    struct error error;
    if (!json_parse(arena, bytes_split(&input, '\n'), VALUE_MAX_DEPTH, &parsed, &error))
        return;
    struct query *query = query_parse(&parsed, &error);
    if (!query) {
        ASSERT(error.code == ERR_QUERY_BADLY_FORMED || error.code == ERR_NOT_SUPPORTED ||
               error.code == ERR_LIMIT_EXCEEDED);
        return;
    }
    size_t held_bytes = 0;
    struct ranking ranking = {query, &held_bytes, .spare = 1};
    for (size_t i = 0; input.size && i < MAX_DOCUMENTS; i++) {
        struct bytes id = {&(char){(char)('a' + i % IDS)}, 1};
        if (!json_parse(arena, bytes_split(&input, '\n'), 64, &parsed, &error)) {
            check_update(arena, &ranking);
            continue;
        }
        for (enum document_type type = TYPE_RICH_TEXT; type <= TYPE_LAST; type++)
            rank(arena, &ranking, id, type, &parsed);
    }
    check_update(arena, &ranking);
    ranking_free(&ranking);
    ASSERT(held_bytes == 0);
    query_free(query);
}

/* Listings against the documents themselves, whatever has been merged, frozen or lost. */
#include "state/past.h"
#include "unit/machine.h"
#include "unit/random_op.h"

#define DOCUMENTS 12
#define DAY_MS (24ULL * 3600 * 1000)

struct shelf {
    struct test_case *test;
    struct bytes collection, keys[DOCUMENTS];
    struct batch frozen;
};

static const char *const folders[] = {"", "a", "a/b", "a b", "ab"};

/* Long ones agree beyond what an index holds. */
static struct bytes random_title(struct test_case *test)
{
    struct buffer title = {0};
    buffer_add(&title, repeated(&test->arena, 'a', chance(test, 20) ? 170 : 0));
    buffer_add(&title, random_text(test, u"aAbB", below(test, 4)));
    return buffer_move(&title, &test->arena);
}

static void change(struct shelf *shelf)
{
    static const enum request_kind kinds[] = {REQUEST_PUT_TEXT, REQUEST_PUT_TEXT, REQUEST_PUT_TEXT,
                                              REQUEST_DESCRIBE, REQUEST_DELETE,   REQUEST_PURGE};
    struct test_case *test = shelf->test;
    struct request request = request_from("ada", PICK(test, kinds), PICK(test, shelf->keys));
    request.text = random_text(test, u"x\n", below(test, 5));
    request.described = chance(test, 50) ? 0 : below(test, 4);
    request.description =
        (struct description){.title = random_title(test), .folder = bytes_of(PICK(test, folders))};
    machine.time_ms += below(test, 4) - 1;
    machine_submit(&test->arena, request);
}

/* Changes go on between the two halves of a merge. */
static void advance_merge(struct shelf *shelf)
{
    if (!shelf->frozen.steps.size) {
        state_freeze(machine.state, &shelf->frozen);
        return;
    }
    write_batch(machine.disk.store, &shelf->frozen);
    state_note_merged(machine.state);
    documents_evict(machine.state, 0);
    if (chance(shelf->test, 20))
        machine_reopen();
}

static bool belongs(const struct document *document, const struct catalog_query *query)
{
    struct bytes title = document_title(document), prefix = query->title_prefix;
    return (query->order == IN_TRASH ? document_is_in_trash(document) : document->type != 0) &&
           (!query->has_folder || bytes_equal(document->folder, query->folder)) &&
           title.size >= prefix.size &&
           (!prefix.size || !strncasecmp(title.data, prefix.data, prefix.size));
}

static bool is_in_order(const struct document *a, const struct document *b,
                        enum catalog_order order)
{
    if (order != BY_TITLE)
        return a->changed_ms >= b->changed_ms;
    struct bytes first = document_title(a), second = document_title(b);
    int comparison = strncasecmp(first.data, second.data, MIN(MIN(first.size, second.size), 160));
    return comparison ? comparison < 0 : MIN(first.size, 160) <= second.size;
}

static void check_listing(struct shelf *shelf)
{
    struct test_case *test = shelf->test;
    struct catalog_query query = {shelf->collection,
                                  bytes_of(PICK(test, folders)),
                                  chance(test, 50) ? random_title(test) : NO_BYTES,
                                  chance(test, 40),
                                  (enum catalog_order)below(test, IN_TRASH + 1),
                                  NO_BYTES,
                                  1 + below(test, 5)};
    const struct document *listed[DOCUMENTS];
    size_t count = 0;
    do {
        struct catalog_page page = catalog_list(machine.state, &test->arena, &query);
        VECTOR_EACH (key, page) {
            CHECK(count < DOCUMENTS);
            listed[count] = document_find(machine.state, *key);
            CHECK(!count || is_in_order(listed[count - 1], listed[count], query.order));
            count++;
        }
        query.after = page.next;
    } while (query.after.size);

    for (size_t i = 0; i < DOCUMENTS; i++) {
        struct document *document = document_find(machine.state, shelf->keys[i]);
        size_t times = 0;
        for (size_t j = 0; j < count; j++)
            times += listed[j] == document;
        CHECK(times == belongs(document, &query));
        struct measure text = rope_measure(document_text(machine.state, document));
        CHECK(!document->type || (document->size_bytes == text.size_bytes &&
                                  document->row_count == text.newlines + 1));
    }
}

static void check_folders(struct shelf *shelf)
{
    static const char *const sorted[] = {"a", "a b", "a/b", "ab"};
    struct catalog_query query = {.collection = shelf->collection, .limit = 1};
    bool has_more = true;
    for (size_t i = 0; i < COUNT_OF(sorted); i++) {
        bool is_used = false;
        for (size_t j = 0; j < DOCUMENTS; j++) {
            const struct document *document = document_find(machine.state, shelf->keys[j]);
            is_used |= document->type && bytes_equal(document->folder, bytes_of(sorted[i]));
        }
        if (!is_used)
            continue;
        struct catalog_page page = catalog_list_names(machine.state, &shelf->test->arena, &query);
        CHECK(has_more && page.count == 1 && bytes_equal(page.items[0], bytes_of(sorted[i])));
        query.after = page.next;
        has_more = page.next.size;
    }
    CHECK(!query.after.size);
}

PROPERTY(listings_show_exactly_the_documents_in_order, 60)
{
    static unsigned number;
    struct shelf shelf = {.test = test};
    for (size_t i = 0; i < DOCUMENTS; i++) {
        struct buffer key = {0};
        buffer_printf(&key, "shelf%u%cb%zu", number, '\0', i);
        shelf.keys[i] = buffer_move(&key, &test->arena);
    }
    number++;
    shelf.collection = document_key_collection(shelf.keys[0]);
    machine.time_ms = DAY_MS;
    for (int step = 0; step < 150 || shelf.frozen.steps.size; step++) {
        (chance(test, 6) ? advance_merge : change)(&shelf);
        if (chance(test, 30)) {
            check_listing(&shelf);
            check_folders(&shelf);
        }
    }
}

static size_t count_listed(struct arena *arena, struct catalog_query query)
{
    query.limit = 10;
    return catalog_list(machine.state, arena, &query).count;
}

EXAMPLE(a_prefix_ignores_case_beyond_ascii)
{
    struct request request = request_from("ada", REQUEST_PUT_TEXT, BYTES("cases\0a"));
    request.described = DESCRIBES_TITLE;
    request.description.title = BYTES("ÉŁΆΣЁЖ计划");
    machine_submit(&test->arena, request);
    struct catalog_query query = {.collection = BYTES("cases"), .title_prefix = BYTES("éłάςёж计")};
    CHECK(count_listed(&test->arena, query) == 1);
    query.title_prefix = BYTES("e");
    CHECK(count_listed(&test->arena, query) == 0);
}

EXAMPLE(a_document_leaves_the_trash_with_its_history)
{
    struct bytes key = BYTES("bin\0a");
    struct catalog_query trash = {.collection = BYTES("bin"), .order = IN_TRASH};
    machine_submit(&test->arena, request_from("ada", REQUEST_PUT_TEXT, key));
    machine_submit(&test->arena, request_from("ada", REQUEST_DELETE, key));
    CHECK(count_listed(&test->arena, trash) == 1);
    struct effects effects = {0};
    effect_checkpoint(&effects, key);
    effect_cut_history(&effects, key, 2, machine.time_ms);
    state_apply(machine.state, 1, entry_of(&test->arena, NO_BYTES, &effects));
    CHECK(count_listed(&test->arena, trash) == 0);
}

static uint64_t append_once(struct arena *arena, struct bytes receipt)
{
    struct request request = request_from("ada", REQUEST_INSERT_AFTER, BYTES("receipts\0a"));
    request.receipt = receipt;
    return machine_submit(arena, request).version;
}

EXAMPLE(a_receipt_lasts_a_day_whatever_the_wall_clock_does)
{
    struct arena *arena = &test->arena;
    machine_submit(arena, request_from("ada", REQUEST_PUT_TEXT, BYTES("receipts\0a")));
    CHECK(append_once(arena, BYTES("first")) == 2);
    machine.time_ms += 100 * DAY_MS;
    machine.state->meta.clock_ms += DAY_MS - 1;
    CHECK(append_once(arena, BYTES("second")) == 3);
    machine_restart();
    CHECK(append_once(arena, BYTES("first")) == 2);
    machine.state->meta.clock_ms++;
    CHECK(append_once(arena, BYTES("third")) == 4);
    CHECK(append_once(arena, BYTES("second")) == 3);
    CHECK(append_once(arena, BYTES("first")) == 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(listings_show_exactly_the_documents_in_order),
        cmocka_unit_test(a_prefix_ignores_case_beyond_ascii),
        cmocka_unit_test(a_document_leaves_the_trash_with_its_history),
        cmocka_unit_test(a_receipt_lasts_a_day_whatever_the_wall_clock_does),
    };
    return cmocka_run_group_tests(tests, machine_set_up, machine_tear_down);
}

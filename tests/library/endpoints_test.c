/* Which addresses a client takes from the cluster, and in what order it tries them. */
#include <setjmp.h>
#include <stdarg.h>

#include "base/json.h"
#include "client/endpoints.h"

#include <cmocka.h>

#define START_MS 1000000
#define HOUR_MS 3600000
#define THREE "[\"http://a:1\",\"http://b:1\",\"http://c:1\"]"

static struct endpoints endpoints;

static int forget(void **state)
{
    (void)state;
    VECTOR_FREE(endpoints.known);
    endpoints = (struct endpoints){0};
    return 0;
}

static void learn(const char *asked, const char *reached, const char *list, uint64_t now_ms)
{
    struct arena arena;
    value urls;
    arena_init(&arena);
    assert_true(json_parse(&arena, bytes_of(list), 2, &urls, &(struct error){0}));
    endpoints_learn(&endpoints, asked, reached, &urls, now_ms);
    arena_free(&arena);
}

static void start(const char *given, const char *reached, const char *list)
{
    endpoints_give(&endpoints, given);
    endpoints_pick(&endpoints, START_MS);
    learn(given, reached, list, START_MS);
}

/* Each letter is the first of a host. */
static void assert_turns(const char *expected, uint64_t now_ms)
{
    char hosts[16] = "";
    for (size_t i = 0; expected[i]; i++) {
        struct endpoint picked = endpoints_pick(&endpoints, now_ms);
        hosts[i] = picked.url[strcspn(picked.url, "/") + 2];
    }
    assert_string_equal(hosts, expected);
}

static void members_take_turns_and_one_that_fails_rests(void **state)
{
    (void)state;
    start("http://a:1", "", THREE);
    assert_turns("bcabca", START_MS);
    endpoints_note_failure(&endpoints, "http://b:1", 2000, 0, START_MS);
    assert_turns("caca", START_MS + 19000);
    assert_turns("bca", START_MS + 20000);
}

static void a_member_is_known_by_its_address_too(void **state)
{
    (void)state;
    start("http://localhost:1", "http://a:1", THREE);
    assert_turns("abcl", START_MS);
}

static void behind_a_proxy_only_https_is_learnt_and_only_as_a_last_resort(void **state)
{
    (void)state;
    start("http://proxy", "http://10.0.0.9:80", "[\"http://a:1\",\"https://b:1\"]");
    assert_int_equal(endpoints.known.count, 2);
    assert_turns("ppp", START_MS);
    endpoints_note_failure(&endpoints, "http://proxy", 0, 0, START_MS);
    assert_turns("b", START_MS);
    endpoints_note_failure(&endpoints, "https://b:1", 2000, 0, START_MS);
    assert_turns("ppp", START_MS);
}

static void https_never_leads_to_http_or_to_what_is_no_address(void **state)
{
    (void)state;
    start(
        "HTTPS://a:1", "https://a:1",
        "[\"https://a:1\",\"http://b:1\",\"c:1\",\"file:///d\",\"https://u@e\",\"https://f?\",7,"
        "\"https://g:0\",\"https://\",\"https://[::1\",\"https://h\\r\\n\",\"https://[::1]:2/x\"]");
    assert_turns("[a[a", START_MS);
}

static void members_that_a_lonely_node_leaves_out_are_kept_for_a_while(void **state)
{
    (void)state;
    start("http://a:1", "", THREE);
    learn("http://a:1", "", "[\"http://a:1\"]", START_MS + 1);
    assert_turns("aa", START_MS + 1);
    endpoints_note_failure(&endpoints, "http://a:1", 4000, 0, START_MS + 1);
    assert_turns("bcb", START_MS + 1);
    learn("http://a:1", "", "[\"http://a:1\"]", START_MS + HOUR_MS);
    assert_int_equal(endpoints.known.count, 1);
}

static void retry_after_bars_a_node_even_if_the_others_fail(void **state)
{
    (void)state;
    start("http://a:1", "", "[\"http://a:1\",\"http://b:1\"]");
    endpoints_note_failure(&endpoints, "http://a:1", 0, 5000, START_MS);
    endpoints_note_failure(&endpoints, "http://b:1", 2000, 0, START_MS);
    assert_turns("bbb", START_MS + 4999);
    assert_turns("aaa", START_MS + 5000);
}

#define TEST(name) cmocka_unit_test_teardown(name, forget)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(members_take_turns_and_one_that_fails_rests),
        TEST(a_member_is_known_by_its_address_too),
        TEST(behind_a_proxy_only_https_is_learnt_and_only_as_a_last_resort),
        TEST(https_never_leads_to_http_or_to_what_is_no_address),
        TEST(members_that_a_lonely_node_leaves_out_are_kept_for_a_while),
        TEST(retry_after_bars_a_node_even_if_the_others_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

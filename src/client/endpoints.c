#include "client/endpoints.h"

#include <stdio.h>
#include <strings.h>

#define FIRST_REST_MS 250
#define REST_DOUBLINGS 5
#define LONGEST_REST_MS 60000
/* So that an address that swallows requests costs at most a tenth of the time. */
#define REST_PER_WASTED_MS 10
/* A node that is cut off lists only itself, so those that it leaves out are kept for a while. */
#define UNLISTED_KEPT_MS (10 * 60000ULL)

static struct endpoint *find(struct endpoints *endpoints, const char *url)
{
    VECTOR_EACH (endpoint, endpoints->known)
        if (strcasecmp(endpoint->url, url) == 0)
            return endpoint;
    return NULL;
}

static struct endpoint *add(struct endpoints *endpoints, const char *url)
{
    VECTOR_PUSH(endpoints->known, (struct endpoint){0});
    struct endpoint *endpoint = &VECTOR_LAST(endpoints->known);
    snprintf(endpoint->url, sizeof endpoint->url, "%s", url);
    return endpoint;
}

void endpoints_give(struct endpoints *endpoints, const char *url)
{
    endpoints->needs_https |= url_is_https(url);
    if (!find(endpoints, url))
        add(endpoints, url)->is_given = true;
}

static bool lists(const value *urls, const char *url)
{
    for (struct fields rest = fields_of(urls); rest.left;)
        if (bytes_equal(fields_bytes(&rest), bytes_of(url)))
            return true;
    return false;
}

static void learn_one(struct endpoints *endpoints, struct bytes text, uint64_t now_ms)
{
    char url[URL_MAX_BYTES];
    if (!url_is_valid(text))
        return;
    snprintf(url, sizeof url, "%.*s", BYTES_ARGS(text));
    if (!url_is_https(url) && (endpoints->needs_https || !endpoints->is_direct))
        return;
    struct endpoint *endpoint = find(endpoints, url);
    if (!endpoint && endpoints->known.count >= ENDPOINTS_MAX)
        return;
    endpoint = endpoint ? endpoint : add(endpoints, url);
    endpoint->is_listed = true;
    endpoint->listed_ms = now_ms;
}

void endpoints_learn(struct endpoints *endpoints, const char *asked, const char *reached,
                     const value *urls, uint64_t now_ms)
{
    const struct endpoint *source = find(endpoints, asked);
    if (source && source->is_given)
        endpoints->is_direct |= lists(urls, asked) || lists(urls, reached);
    VECTOR_EACH (endpoint, endpoints->known)
        endpoint->is_listed = false;
    for (struct fields rest = fields_of(urls); rest.left;)
        learn_one(endpoints, fields_bytes(&rest), now_ms);
    for (size_t i = endpoints->known.count; i-- > 0;) {
        const struct endpoint *endpoint = &endpoints->known.items[i];
        if (!endpoint->is_given && endpoint->listed_ms + UNLISTED_KEPT_MS < now_ms)
            VECTOR_REMOVE(endpoints->known, i, 1);
    }
}

/* From the best down. */
enum standing {
    IN_USE,
    IN_RESERVE,
    RESTING,
    RESTING_AND_DOUBTFUL,
    BARRED
};

static enum standing standing_of(const struct endpoints *endpoints, const struct endpoint *endpoint,
                                 uint64_t now_ms)
{
    bool is_in_use = endpoint->is_given || (endpoints->is_direct && endpoint->is_listed);
    if (now_ms < endpoint->barred_until_ms)
        return BARRED;
    if (now_ms >= endpoint->rests_until_ms)
        return is_in_use ? IN_USE : IN_RESERVE;
    return is_in_use || endpoint->has_served ? RESTING : RESTING_AND_DOUBTFUL;
}

struct endpoint endpoints_pick(struct endpoints *endpoints, uint64_t now_ms)
{
    struct endpoint *best = endpoints->known.items;
    VECTOR_EACH (other, endpoints->known) {
        enum standing standing = standing_of(endpoints, other, now_ms),
                      best_standing = standing_of(endpoints, best, now_ms);
        bool is_due_sooner = standing == BARRED ? other->barred_until_ms < best->barred_until_ms
                                                : other->tried_turn < best->tried_turn;
        if (standing < best_standing || (standing == best_standing && is_due_sooner))
            best = other;
    }
    best->tried_turn = ++endpoints->turn;
    return *best;
}

void endpoints_skip(struct endpoints *endpoints, unsigned count, uint64_t now_ms)
{
    for (count %= endpoints->known.count; count; count--)
        endpoints_pick(endpoints, now_ms);
}

void endpoints_note_success(struct endpoints *endpoints, const char *url)
{
    struct endpoint *endpoint = find(endpoints, url);
    endpoints->has_answered = true;
    if (endpoint) {
        endpoint->has_served = true;
        endpoint->failures = 0;
        endpoint->rests_until_ms = 0;
    }
}

void endpoints_note_failure(struct endpoints *endpoints, const char *url, uint64_t wasted_ms,
                            uint64_t retry_after_ms, uint64_t now_ms)
{
    struct endpoint *endpoint = find(endpoints, url);
    if (!endpoint)
        return;
    uint64_t rest_ms =
        MAX((uint64_t)FIRST_REST_MS << endpoint->failures, wasted_ms * REST_PER_WASTED_MS);
    endpoint->failures += endpoint->failures < REST_DOUBLINGS;
    endpoint->rests_until_ms = now_ms + MIN(rest_ms, LONGEST_REST_MS);
    endpoint->barred_until_ms = now_ms + MIN(retry_after_ms, LONGEST_REST_MS);
}

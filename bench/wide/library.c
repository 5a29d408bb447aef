/* One call of librowlock, for the benchmark `wide`:
 *   library VERB COLLECTION ID ARGUMENT
 * The body comes from standard input. A listing is printed as one line of JSON for each item. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "rowlock.h"

static bool print_bytes(void *output, const char *data, size_t size)
{
    return fwrite(data, 1, size, output) == size;
}

static bool print_value(void *output, const rowlock_value *value)
{
    char *json = rowlock_json(value);
    bool printed = fprintf(output, "%s\n", json) > 0;
    free(json);
    return printed;
}

static rowlock_status print_ids(rowlock *client, size_t count)
{
    int64_t *ids = calloc(count, sizeof *ids);
    rowlock_status status = rowlock_draw_snowflakes(client, ids, count);
    for (size_t i = 0; !status && i < count; i++)
        printf("%" PRId64 "\n", ids[i]);
    free(ids);
    return status;
}

static rowlock_status print_feed(rowlock *client, const char *collection, const char *after,
                                 uint64_t count)
{
    rowlock_feed *feed = NULL;
    rowlock_selection selection = {(const char *[]){collection, NULL}, after};
    rowlock_status status = rowlock_feed_open(client, &selection, NULL, &feed);
    for (const rowlock_value *event; !status && count; count--) {
        status = rowlock_feed_next(feed, 30000, &event);
        if (status || !event)
            break;
        print_value(stdout, event);
    }
    rowlock_feed_close(feed);
    return status;
}

static rowlock_status call(rowlock *client, char **words, const char *body, rowlock_value **answer)
{
    const char *verb = words[0], *c = words[1], *d = words[2], *argument = words[3];
    uint64_t number = strtoull(argument, NULL, 10);
    rowlock_moment moment = {.version = number};
    if (!strcmp(verb, "create"))
        return rowlock_put(client, c, d, body, &(rowlock_attributes){.type = argument}, NULL, NULL);
    if (!strcmp(verb, "fetch"))
        return rowlock_get(client, c, d, &moment, answer);
    if (!strcmp(verb, "edit"))
        return rowlock_submit(client, c, d, body, number, NULL, NULL);
    if (!strcmp(verb, "put"))
        return rowlock_put_text(client, c, d, body, strlen(body), NULL, NULL, NULL);
    if (!strcmp(verb, "rows"))
        return rowlock_get_rows(client, c, d, NULL, print_value, stdout, NULL);
    if (!strcmp(verb, "append"))
        return rowlock_insert_rows(client, c, d, NULL, NULL, body, NULL, NULL);
    if (!strcmp(verb, "export"))
        return rowlock_export(client, c, d, argument, print_bytes, stdout);
    if (!strcmp(verb, "history"))
        return rowlock_get_history(client, c, d, ROWLOCK_OLDEST, print_value, stdout);
    if (!strcmp(verb, "restore"))
        return rowlock_restore(client, c, d, &moment, NULL, NULL);
    if (!strcmp(verb, "delete"))
        return rowlock_delete(client, c, d, NULL, NULL);
    if (!strcmp(verb, "list"))
        return rowlock_list(client, c, NULL, print_value, stdout);
    if (!strcmp(verb, "locks"))
        return rowlock_get_locks(client, c, d, answer);
    if (!strcmp(verb, "names"))
        return rowlock_list_named_locks(client, argument, print_value, stdout);
    if (!strcmp(verb, "ids"))
        return print_ids(client, number);
    if (!strcmp(verb, "transact"))
        return rowlock_transact(client, NULL, body, NULL, answer);
    if (!strcmp(verb, "feed"))
        return print_feed(client, c, d, number);
    fprintf(stderr, "unknown verb %s\n", verb);
    exit(2);
}

int main(int count, char **words)
{
    if (count != 5) {
        fputs("usage: library VERB COLLECTION ID ARGUMENT\n", stderr);
        return 2;
    }
    char *body = NULL;
    size_t capacity = 0;
    bool has_body = getdelim(&body, &capacity, '\0', stdin) > 0;

    rowlock *client = NULL;
    rowlock_value *answer = NULL;
    rowlock_options options = {.urls = getenv("ROWLOCK_URL"),
                               .token = getenv("ROWLOCK_TOKEN"),
                               .authority_file = getenv("ROWLOCK_CACERT")};
    bool failed =
        rowlock_open(&options, &client) || call(client, words + 1, has_body ? body : "", &answer);
    if (failed)
        fprintf(stderr, "%s\n", rowlock_last_error()->message);
    else if (answer)
        print_value(stdout, answer);
    rowlock_free(answer);
    rowlock_close(client);
    free(body);
    return failed;
}

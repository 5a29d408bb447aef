/* Locks a row by its number and rewrites it. The write commits once, and only while the lock is
 * held, whoever types around the row and whichever node dies.
 *
 *   cc rewrite-row.c $(pkg-config --cflags --libs rowlock) -o rewrite-row
 *   ./rewrite-row notes todo 0 'buy oat milk' */
#include <rowlock.h>
#include <stdio.h>
#include <stdlib.h>

static void check(rowlock_status status)
{
    if (status != ROWLOCK_OK) {
        fprintf(stderr, "%s: %s\n", rowlock_last_error()->code, rowlock_last_error()->message);
        exit(1);
    }
}

static bool keep_id(void *row_id, const rowlock_value *row)
{
    snprintf(row_id, 32, "%s", rowlock_string(row, "id"));
    return true;
}

int main(int count, char **words)
{
    if (count != 5) {
        fputs("usage: rewrite-row COLLECTION ID ROW_NUMBER TEXT\n", stderr);
        return 2;
    }
    const char *collection = words[1], *id = words[2];
    rowlock_options options = {.urls = getenv("ROWLOCK_URL"), .token = getenv("ROWLOCK_TOKEN")};
    rowlock *client;
    check(rowlock_open(&options, &client));

    char row[32] = "";
    rowlock_range range = {.start = strtoull(words[3], NULL, 10), .limit = 1};
    check(rowlock_get_rows(client, collection, id, &range, keep_id, row, NULL));

    rowlock_session *session;
    check(rowlock_session_open(client, 0, NULL, NULL, &session));
    rowlock_conditions held = {.session = rowlock_session_secret(session)};
    check(rowlock_lock(session, collection, id, &(rowlock_target){.row = row}, 5000, &held.fence));

    rowlock_value *answer;
    check(rowlock_replace_row(client, collection, id, row, words[4], &held, &answer));
    printf("Version %llu.\n", (unsigned long long)rowlock_number(answer, "v"));
    rowlock_free(answer);

    check(rowlock_session_close(session));
    rowlock_close(client);
    return 0;
}

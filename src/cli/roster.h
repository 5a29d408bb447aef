/* roster: the members as one node sees them, which is the answer of GET /v1/members. */
#pragma once

#include "cli/remote.h"

#define ROSTER_WAIT_OPTION                                                     \
    {                                                                          \
        "timeout", "TIME", "how long to wait for it (" ROSTER_DEFAULT_WAIT ")" \
    }
#define ROSTER_DEFAULT_WAIT "10m"

#define ROSTER_EACH(member, roster)                                                               \
    for (const value *(member) = roster_first(roster); (member) && (member) < roster_end(roster); \
         (member)++)

const value *roster_first(const value *roster);
const value *roster_end(const value *roster);

/* NULL if there is none. */
const value *roster_find(const value *roster, uint64_t id);

static inline bool flag_in(const value *object, const char *name)
{
    return value_is_true(value_get(object, name));
}

static inline bool word_in(const value *object, const char *name, const char *word)
{
    return bytes_equal(value_bytes(value_get(object, name)), bytes_of(word));
}

/* Asks the nodes in turn, and prefers one with a quorum. Frees the remote's earlier answers. */
bool roster_fetch(struct remote *remote, value *roster, struct error *error);

/* What keeps a member from being as it should be, in a few words, or NULL. */
const char *member_trouble(const value *member, const value *roster);

typedef bool roster_test(const value *roster, uint64_t subject);

/* Fetches until a node with a quorum passes the test, with a bar for any member that is catching
 * up. False after `seconds`; the roster is then the last one, or null. */
bool roster_await(struct remote *remote, uint64_t seconds, roster_test *test, uint64_t subject,
                  value *roster);

/* Reads --timeout. */
uint64_t roster_wait_seconds(const struct invocation *invocation);

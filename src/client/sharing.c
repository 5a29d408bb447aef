#include "client/ask.h"

#define MEMBER_PATH DOCUMENT_PATH "/members/*"

rowlock_status rowlock_whoami(rowlock *client, rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "GET", "/v1/me");
    return ask_send(&ask, NULL, answer);
}

rowlock_status rowlock_get_access(rowlock *client, const char *collection, const char *id,
                                  rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "GET", DOCUMENT_PATH "/access", collection, id);
    return ask_send(&ask, NULL, answer);
}

rowlock_status rowlock_set_member(rowlock *client, const char *collection, const char *id,
                                  const char *user, const char *role,
                                  const rowlock_conditions *conditions, rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "PUT", MEMBER_PATH, collection, id, user);
    ask_string(&ask, "role", role);
    return ask_send(&ask, conditions, answer);
}

rowlock_status rowlock_delete_member(rowlock *client, const char *collection, const char *id,
                                     const char *user, const rowlock_conditions *conditions,
                                     rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "DELETE", MEMBER_PATH, collection, id, user);
    return ask_send(&ask, conditions, answer);
}

rowlock_status rowlock_create_link(rowlock *client, const char *collection, const char *id,
                                   const char *role, uint64_t lifetime_ms,
                                   const rowlock_conditions *conditions, rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "POST", DOCUMENT_PATH "/links", collection, id);
    ask_string(&ask, "role", role);
    ask_number(&ask, "expires_in", lifetime_ms / 1000 + (lifetime_ms % 1000 > 0));
    return ask_send(&ask, conditions, answer);
}

rowlock_status rowlock_revoke_link(rowlock *client, const char *collection, const char *id,
                                   const char *link, const rowlock_conditions *conditions,
                                   rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "DELETE", DOCUMENT_PATH "/links/*", collection, id, link);
    return ask_send(&ask, conditions, answer);
}

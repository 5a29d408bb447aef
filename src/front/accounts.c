#include "front/accounts.h"

#include <inttypes.h>

#include "front/crowding.h"
#include "state/document.h"
#include "state/holders.h"

/* A few times what it takes to compare a wait with a lock. */
#define COMPARISON_COST_NS 20

static void check_clients(const struct account *account)
{
    for (struct client *client = account->clients; client; client = client->account_next)
        if (!client_is_ending(client) && client->protocol->check_rights)
            client->protocol->check_rights(client->protocol);
}

static void hear(struct subscriber *subscriber, struct news *news)
{
    struct front *front = CONTAINER_OF(subscriber, struct front, rights_subscriber);
    struct account *account = NULL;
    if (news->text.size)
        TABLE_FIND(front->accounts, news->text, account);
    if (account)
        check_clients(account);
    for (account = front->accounts; account && !news->text.size; account = account->hh.next)
        check_clients(account);
}

void accounts_open(struct front *front)
{
    front->rights_topic = topic_hold(node_topics(front->options.node), RIGHTS_TOPIC);
    front->rights_subscriber.hear = hear;
    topic_join(front->rights_topic, &front->rights_subscriber);
    topic_release(front->rights_topic);
}

static void discard(struct front *front, struct account *account)
{
    TABLE_DELETE(hh, front->accounts, account);
    bytes_free(account->key);
    free(account);
}

void accounts_close(struct front *front)
{
    topic_leave(front->rights_topic, &front->rights_subscriber);
    while (front->accounts)
        discard(front, front->accounts);
}

void accounts_tick(struct front *front)
{
    uint64_t now_ns = front_now_ns(front);
    struct account *account, *next;
    HASH_ITER (hh, front->accounts, account, next) {
        account->stalled_bytes = 0;
        if (!account->clients && allowance_is_full(account->requests, now_ns) &&
            allowance_is_full(account->messages, now_ns))
            discard(front, account);
    }
}

static uint64_t limit_of(const struct front *front, const struct account *account, uint64_t limit)
{
    return account->is_link ? link_share(limit, front->options.limits.link_percent) : limit;
}

uint64_t account_limit(const struct client *client, uint64_t user_limit)
{
    return limit_of(client->front, client->account, user_limit);
}

static struct account *find_or_add(struct front *front, const struct identity *identity)
{
    struct bytes name = identity_account(identity);
    struct account *account;
    TABLE_FIND(front->accounts, name, account);
    if (account)
        return account;
    account = NEW(struct account);
    account->key = bytes_clone(name);
    account->is_link = identity->credential.kind == CREDENTIAL_LINK;
    account->message_cost_ns =
        NS_PER_SECOND / limit_of(front, account, front->options.limits.user_messages);
    TABLE_ADD(front->accounts, account);
    return account;
}

static bool refuse(struct front *front, const struct account *account, enum limit_hit hit,
                   uint64_t limit, struct error *error)
{
    static const char *const texts[] = {
        [HIT_USER_CONNECTIONS] = "sockets and running requests (max-user-connections)",
        [HIT_USER_SUBSCRIPTIONS] = "subscriptions (max-user-subscriptions)",
        [HIT_USER_REQUESTS] = "requests a second (max-user-requests)"};
    front->hits[hit]++;
    return FAIL(error, ERR_QUOTA_EXCEEDED, "on one node, a %s can have %" PRIu64 " %s",
                account->is_link ? "link" : "user", limit, texts[hit]);
}

bool account_join(struct client *client, const struct identity *identity, bool is_vital,
                  struct error *error)
{
    struct front *front = client->front;
    const struct client_limits *limits = &front->options.limits;
    struct account *account = find_or_add(front, identity);
    uint64_t now_ns = front_now_ns(front), rate = limit_of(front, account, limits->user_requests);
    uint64_t most = limit_of(front, account, limits->user_connections);
    if (account->client_count >= most)
        return refuse(front, account, HIT_USER_CONNECTIONS, most, error);
    if (!allowance_is_left(account->requests, now_ns))
        return refuse(front, account, HIT_USER_REQUESTS, rate, error);
    if (!is_vital && !crowding_check_room(front, error))
        return false;
    allowance_spend(&account->requests, now_ns, NS_PER_SECOND / rate);
    client_set_idle(client, false);
    client->account = account;
    client->share = allowance_empty(now_ns);
    account->client_count++;
    front->busy_count++;
    DL_APPEND2(account->clients, client, account_prev, account_next);
    return true;
}

void account_leave(struct client *client)
{
    struct account *account = client->account;
    if (!account)
        return;
    client_release_input(client);
    DL_DELETE2(account->clients, client, account_prev, account_next);
    account->client_count--;
    client->front->busy_count--;
    client->account = NULL;
    client_set_idle(client, true);
}

bool account_check_subscriptions(struct client *client, size_t more, struct error *error)
{
    uint64_t most = account_limit(client, client->front->options.limits.user_subscriptions);
    return !more || client->account->subscription_count + more <= most ||
           refuse(client->front, client->account, HIT_USER_SUBSCRIPTIONS, most, error);
}

uint64_t account_locking_cost_ns(const struct front *front, struct bytes document_key)
{
    struct document *document; /* one with locks is always in memory */
    TABLE_FIND(node_state(front->options.node)->documents, document_key, document);
    return document ? COMPARISON_COST_NS * document->waiters.count * document->locks.count : 0;
}

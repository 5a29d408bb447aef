/* accounts: this node's clients by user or link, for their limits, and so that the end of a right
 * finds them.
 *
 * A WebSocket is in an account for life, and an HTTP connection for one exchange, since a proxy
 * sends many users' requests down one. Every other client is idle, and may be evicted. An account
 * outlasts its clients until its allowances are full, so reconnecting gains nothing. */
#pragma once

#include "front/client.h"
#include "front/identity.h"

struct account {
    UT_hash_handle hh;
    struct bytes key;
    bool is_link;
    struct client *clients;
    size_t client_count;
    size_t subscription_count; /* with those that have been asked for, and not yet made */
    size_t input_bytes, stalled_bytes;
    uint64_t message_cost_ns;
    struct allowance requests, messages;
};

void accounts_open(struct front *front);
void accounts_close(struct front *front);
void accounts_tick(struct front *front);

/* Takes an HTTP request into its account, if the limits allow. From then on, the client's protocol
 * is asked to check its rights whenever they may have ended. A `vital` one gets into a full node.
 */
bool account_join(struct client *client, const struct identity *identity, bool is_vital,
                  struct error *error);
void account_leave(struct client *client);

/* One of the limits per user, as it applies to this account. */
uint64_t account_limit(const struct client *client, uint64_t user_limit);

bool account_check_subscriptions(struct client *client, size_t more, struct error *error);

/* Each change to a document's locks makes every node go through its queue. This is the extra cost
 * of asking for one there. */
uint64_t account_locking_cost_ns(const struct front *front, struct bytes document_key);

/* A socket within its equal share of the rate always may, so that one guest who floods a link does
 * not hold up the others. */
static inline bool account_may_send(const struct client *client)
{
    uint64_t now_ns = front_now_ns(client->front);
    return allowance_is_left(client->account->messages, now_ns) ||
           allowance_is_left(client->share, now_ns);
}

static inline void account_note_message(struct client *client, uint64_t extra_cost_ns)
{
    struct account *account = client->account;
    uint64_t now_ns = front_now_ns(client->front), cost_ns = account->message_cost_ns;
    allowance_spend(&account->messages, now_ns, cost_ns + extra_cost_ns);
    allowance_spend(&client->share, now_ns, (cost_ns + extra_cost_ns) * account->client_count);
}

#include "front/accounts.h"

static void check_clients(const struct account *account)
{
    for (struct client *client = account->clients; client; client = client->account_next)
        if (!client_is_ending(client))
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

void accounts_close(struct front *front)
{
    topic_leave(front->rights_topic, &front->rights_subscriber);
}

void account_join(struct client *client, struct bytes name)
{
    struct account *account;
    TABLE_FIND(client->front->accounts, name, account);
    if (!account) {
        account = NEW(struct account);
        account->key = bytes_clone(name);
        TABLE_ADD(client->front->accounts, account);
    }
    client->account = account;
    DL_APPEND2(account->clients, client, account_prev, account_next);
}

void account_leave(struct client *client)
{
    struct account *account = client->account;
    if (!account)
        return;
    client->account = NULL;
    DL_DELETE2(account->clients, client, account_prev, account_next);
    if (account->clients)
        return;
    TABLE_DELETE(hh, client->front->accounts, account);
    bytes_free(account->key);
    free(account);
}

#include "node/topics.h"

struct bytes topic_key_of_session(uint64_t id, char storage[SESSION_TOPIC_BYTES])
{
    storage[0] = '\0'; /* no document's key starts so */
    bytes_put_number(storage + 1, SESSION_TOPIC_BYTES - 1, id);
    return (struct bytes){storage, SESSION_TOPIC_BYTES};
}

struct topic *topic_hold_if_wanted(struct topics *topics, struct bytes key)
{
    struct topic *topic;
    TABLE_FIND(topics->table, key, topic);
    if (topic)
        topic->references++;
    return topic;
}

struct topic *topic_hold(struct topics *topics, struct bytes key)
{
    struct topic *topic = topic_hold_if_wanted(topics, key);
    if (!topic) {
        topic = NEW(struct topic);
        *topic = (struct topic){.key = bytes_clone(key), .owner = topics, .references = 1};
        TABLE_ADD(topics->table, topic);
    }
    return topic;
}

void topic_release(struct topic *topic)
{
    if (--topic->references)
        return;
    HASH_DEL(topic->owner->table, topic);
    bytes_free(topic->key);
    free(topic);
}

void topic_join(struct topic *topic, struct subscriber *subscriber)
{
    topic->references++;
    DL_APPEND(topic->subscribers, subscriber);
}

void topic_leave(struct topic *topic, struct subscriber *subscriber)
{
    DL_DELETE(topic->subscribers, subscriber);
    topic_release(topic);
}

void topic_publish(struct topic *topic, struct news *news)
{
    struct subscriber *each, *next;
    DL_FOREACH_SAFE (topic->subscribers, each, next)
        each->hear(each, news);
}

void news_free(struct news *news)
{
    if (news->edit)
        edit_release(news->edit);
    for (size_t i = 0; i < COUNT_OF(news->encoded); i++)
        if (news->encoded[i])
            shared_release(news->encoded[i]);
    bytes_free(news->document_key);
    bytes_free(news->text);
    if (news->rows)
        row_changes_free(news->rows);
    free(news->rows);
    lock_view_free(&news->lock);
}

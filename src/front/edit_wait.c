#include "front/edit_wait.h"

#include "base/chore.h"

/* Each takes one of the store's few views, and several times the edit's size in memory. */
#define MAX_RUNNING 2

struct pack_reading {
    struct chore chore;
    struct front *front;
    struct store *store;
    struct store_view *view;
    uint64_t document_number, pack_version, version;
    struct edit_run edits;
    size_t waiter_count;
    struct pack_reading *prev, *next;
};

static void read_pack(struct chore *chore)
{
    struct pack_reading *self = CONTAINER_OF(chore, struct pack_reading, chore);
    history_read_pack(self->store, self->view, self->document_number, self->pack_version,
                      self->version, &self->edits);
}

static void close_view(struct pack_reading *self)
{
    if (self->view)
        self->store->close_view(self->view);
    self->view = NULL;
}

static void free_reading(struct chore *chore)
{
    struct pack_reading *self = CONTAINER_OF(chore, struct pack_reading, chore);
    DL_DELETE(self->front->pack_readings, self);
    close_view(self);
    edit_run_clear(&self->edits);
    free(self);
}

/* NULL if too many others run. */
static struct pack_reading *join_reading(struct front *front, uint64_t document_number,
                                         uint64_t pack_version, uint64_t version)
{
    size_t running_count = 0;
    for (struct pack_reading *each = front->pack_readings; each; each = each->next) {
        if (!each->chore.is_running) {
            close_view(each); /* its waiters may be slow to come back */
            continue;
        }
        running_count++;
        if (each->waiter_count && each->document_number == document_number &&
            each->pack_version == pack_version) {
            each->waiter_count++;
            return each;
        }
    }
    if (running_count >= MAX_RUNNING)
        return NULL;
    struct store *store = node_state(front->options.node)->store;
    struct pack_reading *self = NEW(struct pack_reading);
    *self = (struct pack_reading){.chore.free = free_reading,
                                  .front = front,
                                  .store = store,
                                  .view = store->open_view(store),
                                  .document_number = document_number,
                                  .pack_version = pack_version,
                                  .version = version,
                                  .waiter_count = 1};
    DL_APPEND(front->pack_readings, self);
    chore_start(&self->chore, front->options.host, read_pack);
    return self;
}

void edit_wait_cancel(struct edit_wait *wait)
{
    if (wait->reading && --wait->reading->waiter_count == 0)
        chore_drop(&wait->reading->chore);
    wait->reading = NULL;
}

bool edit_wait_is_over(struct edit_wait *wait, struct front *front, struct document *document,
                       uint64_t version)
{
    if (wait->reading) {
        if (wait->reading->chore.is_running)
            return false;
        close_view(wait->reading);
        if (wait->reading->document_number == document->number)
            history_adopt_pack(&document->history, &wait->reading->edits);
        edit_wait_cancel(wait);
    }
    uint64_t pack_version;
    if (!history_is_far(&document->history, node_state(front->options.node)->store,
                        document->number, version, &pack_version))
        return true;
    wait->reading = join_reading(front, document->number, pack_version, version);
    return false;
}

bool edit_wait_get(struct edit_wait *wait, struct front *front, struct bytes document_key,
                   uint64_t version, struct edit **out)
{
    struct state *state = node_documents(front->options.node);
    struct document *document = document_find(state, document_key);
    if (version >= document->oldest_version && !edit_wait_is_over(wait, front, document, version))
        return false;
    *out = document_edit(state, document, version);
    return true;
}

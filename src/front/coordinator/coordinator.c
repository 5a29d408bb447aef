#include "front/coordinator/coordinator.h"

#include "front/coordinator/errand.h"

#define TAKEN_OVER_PER_TURN 200

/* An unfinished transaction that this node drives. */
struct run {
    UT_hash_handle hh;
    struct bytes key; /* its id */
    uint64_t nudges;
    size_t step_count;
    struct errand *errands[]; /* NULL where no call is due */
};

struct coordinator {
    struct front *front;
    struct topic *topic;
    struct subscriber subscriber;
    struct topics watched;
    struct arena scratch;

    uint64_t term; /* in which this node leads, or 0 */
    struct run *runs;

    /* A new leader goes through the unfinished ones, a page at a time. */
    struct node_read takeover;
    bool is_reading, has_more_pages;
    struct buffer after;
    struct coordination_page page;
    struct arena page_arena;
};

struct topics *coordinator_topics(struct front *front)
{
    return &((struct coordinator *)front->parts[PART_COORDINATOR])->watched;
}

static struct run *begin_run(struct coordinator *coordinator, const struct progress *progress)
{
    struct run *run = must_have(calloc(1, sizeof *run + progress->step_count * sizeof(void *)));
    run->key = bytes_clone(progress->id);
    run->step_count = progress->step_count;
    TABLE_ADD(coordinator->runs, run);
    return run;
}

static void end_run(struct coordinator *coordinator, struct run *run)
{
    for (size_t i = 0; i < run->step_count; i++)
        if (run->errands[i])
            errand_cancel(run->errands[i]);
    TABLE_DELETE(hh, coordinator->runs, run);
    bytes_free(run->key);
    free(run);
}

/* The progress has committed, and is the newest that has been announced. */
static void drive(struct coordinator *coordinator, const struct progress *progress)
{
    struct run *run;
    TABLE_FIND(coordinator->runs, progress->id, run);
    if (progress_has_ended(progress)) {
        if (run)
            end_run(coordinator, run);
        return;
    }
    if (!run)
        run = begin_run(coordinator, progress);
    for (size_t i = 0; i < run->step_count; i++) {
        struct errand **errand = &run->errands[i];
        if (*errand && !errand_is_due(*errand, progress)) {
            errand_cancel(*errand);
            *errand = NULL;
        }
        if (*errand && progress->nudges != run->nudges)
            errand_hurry(*errand);
        if (!*errand && stage_has_call(progress->steps[i].stage))
            *errand = errand_start(coordinator->front, progress, i);
    }
    run->nudges = progress->nudges;
}

static void look_at_page(struct node_read *read, struct state *state)
{
    struct coordinator *coordinator = CONTAINER_OF(read, struct coordinator, takeover);
    arena_clear(&coordinator->page_arena);
    coordinator->page =
        coordination_list(state, &coordinator->page_arena, buffer_bytes(&coordinator->after),
                          TAKEN_OVER_PER_TURN, false);
}

/* What the look saw has committed, and the announcements have come exactly that far. */
static void take_over_page(struct node_read *read, const struct error *error)
{
    struct coordinator *coordinator = CONTAINER_OF(read, struct coordinator, takeover);
    coordinator->is_reading = false;
    if (error)
        return;
    VECTOR_EACH (packed, coordinator->page) {
        struct progress progress;
        progress_unpack(&coordinator->page_arena, *packed, &progress);
        drive(coordinator, &progress);
    }
    coordinator->has_more_pages = coordinator->page.next.size;
    coordinator->after.size = 0;
    buffer_add(&coordinator->after, coordinator->page.next);
    arena_clear(&coordinator->page_arena);
}

static void set_term(struct coordinator *coordinator, uint64_t term)
{
    while (coordinator->runs)
        end_run(coordinator, coordinator->runs);
    if (coordinator->is_reading)
        node_read_cancel(coordinator->front->options.node, &coordinator->takeover);
    coordinator->is_reading = false;
    coordinator->term = term;
    coordinator->has_more_pages = term;
    coordinator->after.size = 0;
}

static bool turn(void *self)
{
    struct coordinator *coordinator = self;
    struct node *node = coordinator->front->options.node;
    struct node_status status = node_status(node);
    uint64_t term = status.role == ROLE_LEADER && status.ready ? status.term : 0;
    if (term != coordinator->term)
        set_term(coordinator, term);
    if (!coordinator->has_more_pages || coordinator->is_reading)
        return false;
    coordinator->takeover =
        (struct node_read){.look = look_at_page, .on_done = take_over_page, .is_stale = true};
    node_read_start(node, &coordinator->takeover);
    return coordinator->is_reading = true;
}

static void hear(struct subscriber *subscriber, struct news *news)
{
    struct coordinator *coordinator = CONTAINER_OF(subscriber, struct coordinator, subscriber);
    if (news->kind == NEWS_GAP) {
        set_term(coordinator, 0);
        for (struct topic *topic = coordinator->watched.table; topic; topic = topic->hh.next)
            topic_publish(topic, news);
        return;
    }
    if (!coordinator->term && !coordinator->watched.table)
        return;
    struct progress progress;
    arena_clear(&coordinator->scratch);
    progress_unpack(&coordinator->scratch, news->text, &progress);
    if (coordinator->term)
        drive(coordinator, &progress);
    struct topic *topic = topic_hold_if_wanted(&coordinator->watched, progress.id);
    if (topic) {
        topic_publish(topic, news);
        topic_release(topic);
    }
}

static void *open_coordinator(struct front *front)
{
    struct coordinator *coordinator = NEW(struct coordinator);
    coordinator->front = front;
    arena_init(&coordinator->scratch);
    arena_init(&coordinator->page_arena);
    coordinator->subscriber.hear = hear;
    coordinator->topic = topic_hold(node_topics(front->options.node), TOPIC_OF_COORDINATION);
    topic_join(coordinator->topic, &coordinator->subscriber);
    return coordinator;
}

static void stop(void *self)
{
    set_term(self, 0);
}

static void free_coordinator(void *self)
{
    struct coordinator *coordinator = self;
    topic_leave(coordinator->topic, &coordinator->subscriber);
    topic_release(coordinator->topic);
    arena_free(&coordinator->scratch);
    arena_free(&coordinator->page_arena);
    buffer_free(&coordinator->after);
    free(coordinator);
}

const struct part coordinator_part = {
    .open = open_coordinator, .turn = turn, .stop = stop, .free = free_coordinator};

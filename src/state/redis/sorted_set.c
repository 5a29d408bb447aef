#include "state/redis/sorted_set.h"

#include <math.h>

#define BY_MEMBER BYTES("m")
#define BY_SCORE 's'
#define SCORE_BYTES 8
#define SIGN_BIT (1ULL << 63)

/* BY_SCORE and a score, in a form whose bytes sort as the numbers do. */
struct score_label {
    char data[1 + SCORE_BYTES];
};

static struct bytes label_of(struct score_label *label, double score)
{
    uint64_t bits = 0; /* for -0 too */
    if (score != 0)
        memcpy(&bits, &score, sizeof bits);
    label->data[0] = BY_SCORE;
    bytes_put_number(label->data + 1, SCORE_BYTES, bits & SIGN_BIT ? ~bits : bits | SIGN_BIT);
    return (struct bytes){label->data, sizeof label->data};
}

static double score_at(const char *place)
{
    uint64_t bits = bytes_get_number(place, SCORE_BYTES);
    double score;
    bits = bits & SIGN_BIT ? bits & ~SIGN_BIT : ~bits;
    memcpy(&score, &bits, sizeof score);
    return score;
}

bool sorted_set_find(struct run *run, const struct key *key, struct bytes member, double *score)
{
    struct bytes text = element_get(run, key, (struct place){BY_MEMBER, member}).text;
    *score = text.size == SCORE_BYTES ? score_at(text.data) : 0;
    return text.size == SCORE_BYTES;
}

void sorted_set_add(struct run *run, struct key *key, struct scored scored)
{
    struct score_label storage;
    struct bytes label = label_of(&storage, scored.score);
    key_prepare(run, key, KEY_SORTED_SET);
    element_put(run, key, (struct place){BY_MEMBER, scored.member}, bytes_from(label, 1));
    element_put(run, key, (struct place){label, scored.member}, NO_BYTES);
}

void sorted_set_remove(struct run *run, struct key *key, struct scored scored)
{
    struct score_label storage;
    element_remove(run, key, (struct place){BY_MEMBER, scored.member});
    element_remove(run, key, (struct place){label_of(&storage, scored.score), scored.member});
}

struct selection selection_of_all(void)
{
    return (struct selection){
        .low.score = -INFINITY, .high.score = INFINITY, .span.count = REDIS_ELEMENTS_MAX};
}

static void gather(struct run *run, const struct key *key, struct selection *selection, size_t most)
{
    struct score_bound low = selection->low, high = selection->high;
    struct walk walk;
    elements_walk(&walk, run, key, label_of(&(struct score_label){0}, low.score), 1);
    while (selection->found.count < most && walk_next(&walk)) {
        struct bytes place = walk_place(&walk);
        struct scored scored = {bytes_from(place, 1 + SCORE_BYTES), score_at(place.data + 1)};
        if (scored.score > high.score || (high.is_excluded && scored.score == high.score))
            break;
        if (!low.is_excluded || scored.score != low.score)
            VECTOR_PUSH(selection->found, scored);
    }
}

void sorted_set_select(struct run *run, const struct key *key, struct selection *selection)
{
    struct span span = selection->span;
    if (!span.count || span.first >= key_length(key))
        return;
    /* The ledger is read only upwards. */
    gather(run, key, selection, selection->is_reversed ? SIZE_MAX : span.first + span.count);
    struct scored *items = selection->found.items;
    size_t count = selection->found.count;
    for (size_t i = 0; i < count / 2 && selection->is_reversed; i++) {
        struct scored other = items[count - 1 - i];
        items[count - 1 - i] = items[i];
        items[i] = other;
    }
    VECTOR_REMOVE(selection->found, 0, MIN(span.first, count));
    selection->found.count = MIN(selection->found.count, span.count);
}

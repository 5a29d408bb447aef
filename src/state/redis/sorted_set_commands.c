/* The commands for sorted sets. */
#include <math.h>

#include "state/redis/sorted_set.h"

enum add_option {
    ADD_NX = 1,
    ADD_XX = 2,
    ADD_GT = 4,
    ADD_LT = 8,
    ADD_CH = 16,
    ADD_INCR = 32
};

/* Leaves in `first` the index of the first score. */
static bool read_additions(const struct call *call, unsigned *options, size_t *first)
{
    static const char *const names[] = {"nx", "xx", "gt", "lt", "ch", "incr"};
    for (unsigned option; *first < call->count &&
                          (option = word_to_flag(call->words[*first], names, COUNT_OF(names)));
         ++*first)
        *options |= option;
    size_t left = call->count - *first;
    if (!left || left % 2)
        return REJECT(call->reply, SYNTAX_ERROR);
    if (*options & ADD_NX && *options & ADD_XX)
        return REJECT(call->reply, "ERR XX and NX options at the same time are not compatible");
    if (__builtin_popcount(*options & (ADD_NX | ADD_GT | ADD_LT)) > 1)
        return REJECT(call->reply,
                      "ERR GT, LT, and/or NX options at the same time are not compatible");
    if (*options & ADD_INCR && left > 2)
        return REJECT(call->reply, "ERR INCR option supports a single increment-element pair");
    double score;
    for (size_t i = *first; i < call->count; i += 2)
        if (!word_to_double(call->words[i], &score))
            return REJECT(call->reply, "ERR value is not a valid float");
    return true;
}

enum addition {
    PASSED_OVER,
    NOT_A_NUMBER,
    UNCHANGED,
    CHANGED,
    ADDED
};

/* Leaves the resulting score in `wanted`. */
static enum addition add_one(struct run *run, struct key *key, struct scored *wanted,
                             unsigned options)
{
    struct scored old = *wanted;
    bool exists = sorted_set_find(run, key, old.member, &old.score);
    if (options & (exists ? ADD_NX : ADD_XX))
        return PASSED_OVER;
    if (exists) {
        wanted->score += options & ADD_INCR ? old.score : 0;
        if (isnan(wanted->score))
            return NOT_A_NUMBER;
        if ((options & ADD_GT && wanted->score <= old.score) ||
            (options & ADD_LT && wanted->score >= old.score))
            return PASSED_OVER;
        if (wanted->score == old.score)
            return UNCHANGED;
        sorted_set_remove(run, key, old);
    }
    sorted_set_add(run, key, *wanted);
    return exists ? CHANGED : ADDED;
}

static void add(struct call *call)
{
    unsigned options = call->command->variant;
    size_t first = 2;
    struct key key;
    if (!read_additions(call, &options, &first) || !key_open(call, KEY_SORTED_SET, &key))
        return;
    struct scored scored = {0};
    enum addition last = PASSED_OVER;
    int64_t count = 0;
    for (size_t i = first; i < call->count; i += 2) {
        scored.member = call->words[i + 1];
        word_to_double(call->words[i], &scored.score);
        last = add_one(call->run, &key, &scored, options);
        count += last == ADDED || (last == CHANGED && options & ADD_CH);
    }
    key_save(call->run, &key);
    if (!(options & ADD_INCR))
        reply_integer(call->reply, count);
    else if (last == NOT_A_NUMBER)
        reply_error(call->reply, "ERR resulting score is not a number (NaN)");
    else if (last == PASSED_OVER)
        reply_null(call->reply);
    else
        reply_double(call->reply, scored.score);
}

static void remove_members(struct call *call)
{
    struct key key;
    int64_t removed = 0;
    if (!key_open(call, KEY_SORTED_SET, &key))
        return;
    for (size_t i = 2; i < call->count; i++) {
        struct scored scored = {.member = call->words[i]};
        if (sorted_set_find(call->run, &key, scored.member, &scored.score)) {
            sorted_set_remove(call->run, &key, scored);
            removed++;
        }
    }
    key_save(call->run, &key);
    reply_integer(call->reply, removed);
}

static void get_score(struct call *call)
{
    struct key key;
    double score;
    if (!key_open(call, KEY_SORTED_SET, &key))
        return;
    if (sorted_set_find(call->run, &key, call->words[2], &score))
        reply_double(call->reply, score);
    else
        reply_null(call->reply);
}

static void get_rank(struct call *call)
{
    struct key key;
    struct selection selection = selection_of_all();
    if (!key_open(call, KEY_SORTED_SET, &key))
        return;
    if (!sorted_set_find(call->run, &key, call->words[2], &selection.high.score)) {
        reply_null(call->reply);
        return;
    }
    sorted_set_select(call->run, &key, &selection);
    size_t rank = 0;
    while (rank < selection.found.count &&
           !bytes_equal(selection.found.items[rank].member, call->words[2]))
        rank++;
    reply_integer(call->reply, (int64_t)rank);
    VECTOR_FREE(selection.found);
}

enum range_option {
    WITH_SCORES = 1,
    LIMITED = 2,
    BY_SCORE = 4,
    REVERSED = 8,
    MAY_CHOOSE = 16 /* the last two, by words */
};

static bool read_limit(const struct call *call, size_t index, struct span *span)
{
    int64_t offset, count;
    if (!call_integer(call, index, &offset) || !call_integer(call, index + 1, &count))
        return false;
    *span = (struct span){(size_t)offset, count < 0 ? REDIS_ELEMENTS_MAX : (size_t)count};
    return true;
}

static bool read_range_options(const struct call *call, unsigned *options, struct span *span)
{
    static const char *const names[] = {"withscores", "limit", "byscore", "rev"};
    for (size_t i = 4; i < call->count; i++) {
        unsigned option = word_to_flag(call->words[i], names, *options & MAY_CHOOSE ? 4 : 2);
        if (!option || option & *options & (BY_SCORE | REVERSED) ||
            (option == LIMITED && i + 2 >= call->count))
            return REJECT(call->reply, SYNTAX_ERROR);
        if (option == LIMITED && !read_limit(call, i + 1, span))
            return false;
        i += option == LIMITED ? 2 : 0;
        *options |= option;
    }
    return !(*options & LIMITED) || *options & BY_SCORE ||
           REJECT(call->reply, SYNTAX_ERROR ", LIMIT is only supported in combination with either "
                                            "BYSCORE or BYLEX");
}

static bool read_bound(const struct call *call, size_t index, struct score_bound *bound)
{
    struct bytes word = call->words[index];
    bound->is_excluded = bytes_start_with(word, BYTES("("));
    return word_to_double(bound->is_excluded ? bytes_from(word, 1) : word, &bound->score) ||
           REJECT(call->reply, "ERR min or max is not a float");
}

/* Finds the members that the call's range names. */
static bool select_range(const struct call *call, unsigned *options, struct key *key,
                         struct selection *selection)
{
    int64_t start = 0, stop = 0;
    *options = call->command->variant;
    *selection = selection_of_all();
    if (!read_range_options(call, options, &selection->span))
        return false;
    selection->is_reversed = *options & REVERSED;
    bool is_valid = *options & BY_SCORE
                        ? read_bound(call, selection->is_reversed ? 3 : 2, &selection->low) &&
                              read_bound(call, selection->is_reversed ? 2 : 3, &selection->high)
                        : call_integer(call, 2, &start) && call_integer(call, 3, &stop);
    if (!is_valid || !key_open(call, KEY_SORTED_SET, key))
        return false;
    if (!(*options & BY_SCORE))
        selection->span = span_of(start, stop, key_length(key));
    sorted_set_select(call->run, key, selection);
    return true;
}

static void reply_members(struct reply reply, const struct selection *selection, bool with_scores,
                          bool in_pairs)
{
    reply_array(reply, selection->found.count * (with_scores && !in_pairs ? 2 : 1));
    VECTOR_EACH (each, selection->found) {
        if (with_scores && in_pairs)
            reply_array(reply, 2);
        reply_bulk(reply, each->member);
        if (with_scores)
            reply_double(reply, each->score);
    }
}

static void range(struct call *call)
{
    unsigned options;
    struct key key;
    struct selection selection;
    if (select_range(call, &options, &key, &selection))
        reply_members(call->reply, &selection, options & WITH_SCORES, call->reply.is_resp3);
    VECTOR_FREE(selection.found);
}

static void remove_selected(struct run *run, struct key *key, const struct selection *selection)
{
    VECTOR_EACH (each, selection->found)
        sorted_set_remove(run, key, *each);
    key_save(run, key);
}

/* ZCOUNT, and the commands that remove a range. */
static void count_range(struct call *call)
{
    unsigned options;
    struct key key;
    struct selection selection;
    if (!select_range(call, &options, &key, &selection))
        return;
    if (call->command->traits & COMMAND_WRITES)
        remove_selected(call->run, &key, &selection);
    reply_integer(call->reply, (int64_t)selection.found.count);
    VECTOR_FREE(selection.found);
}

static void pop(struct call *call)
{
    bool has_count = call->count == 3;
    int64_t wanted = 1;
    struct key key;
    if ((call->count > 3 && !REJECT(call->reply, SYNTAX_ERROR)) ||
        (has_count && !call_count(call, 2, &wanted)) || !key_open(call, KEY_SORTED_SET, &key))
        return;
    struct selection selection = selection_of_all();
    selection.span.count = (size_t)wanted;
    sorted_set_select(call->run, &key, &selection);
    remove_selected(call->run, &key, &selection);
    reply_members(call->reply, &selection, true, has_count && call->reply.is_resp3);
    VECTOR_FREE(selection.found);
}

static const struct redis_command commands[] = {
    {"zadd", -4, COMMAND_WRITES, add, 0,
     "key [NX|XX] [GT|LT] [CH] [INCR] score member [score member ...]"},
    {"zincrby", 4, COMMAND_WRITES, add, ADD_INCR, "key increment member"},
    {"zrem", -3, COMMAND_WRITES, remove_members, 0, "key member [member ...]"},
    {"zscore", 3, 0, get_score, 0, "key member"},
    {"zrank", 3, COMMAND_BULKY, get_rank, 0, "key member"},
    {"zcard", 2, 0, call_length, KEY_SORTED_SET, "key"},
    {"zcount", 4, COMMAND_BULKY, count_range, BY_SCORE, "key min max"},
    {"zrange", -4, COMMAND_BULKY, range, MAY_CHOOSE,
     "key start stop [BYSCORE] [REV] [LIMIT offset count] [WITHSCORES]"},
    {"zrevrange", -4, COMMAND_BULKY, range, REVERSED, "key start stop [WITHSCORES]"},
    {"zrangebyscore", -4, COMMAND_BULKY, range, BY_SCORE,
     "key min max [WITHSCORES] [LIMIT offset count]"},
    {"zrevrangebyscore", -4, COMMAND_BULKY, range, BY_SCORE | REVERSED,
     "key max min [WITHSCORES] [LIMIT offset count]"},
    {"zremrangebyrank", 4, COMMAND_WRITES, count_range, 0, "key start stop"},
    {"zremrangebyscore", 4, COMMAND_WRITES, count_range, BY_SCORE, "key min max"},
    {"zpopmin", -2, COMMAND_WRITES, pop, 0, "key [count]"},
};

const struct command_group sorted_set_commands = COMMAND_GROUP("sorted-set", commands);

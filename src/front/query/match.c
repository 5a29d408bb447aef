#include "front/query/match.h"

enum outcome match_run(struct match *match, size_t budget_ns)
{
    const struct subject *subject = &match->subject;
    if (!subject->type && !(subject->version && match->query->sees_deleted))
        return OUTCOME_NO;
    match->subject.text_units = match->query->longest_spelling + 1;
    match->pause_at_ns = subject->work_ns + budget_ns;
    if (!match->meets_filter) {
        enum outcome outcome = match_filter(match);
        if (outcome != OUTCOME_YES)
            return outcome;
        match->meets_filter = true;
    }
    return match_sort_keys(match);
}

void match_add_order(const struct match *match, struct buffer *out)
{
    for (size_t i = 0; i < match->query->sort_count; i++) {
        size_t start = out->size;
        buffer_add(out, buffer_bytes(&match->keys[i]));
        for (; match->query->sort[i].is_descending && start < out->size; start++)
            out->data[start] = (char)~out->data[start];
    }
    buffer_add(out, match->subject.id);
}

void match_free(struct match *match)
{
    VECTOR_EACH (frame, match->paused)
        sort_keys_free(frame->best_keys);
    VECTOR_FREE(match->paused);
    for (size_t i = 0; i < match->query->sort_count; i++)
        buffer_free(&match->keys[i]);
    buffer_free(&match->spelling);
    subject_free(&match->subject);
}

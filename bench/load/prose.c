#include "prose.h"

#include <ctype.h>

#define SHORTEST_LINE 60
#define MEAN_LINE 70

/* None is longer than 10 letters, which keeps lines within 80 characters. */
static const char *const WORDS[] = {
    "the",       "of",         "and",     "to",      "a",        "in",         "that",
    "is",        "was",        "for",     "with",    "as",       "on",         "by",
    "we",        "they",       "not",     "but",     "from",     "which",      "would",
    "there",     "about",      "after",   "before",  "river",    "harbour",    "morning",
    "letter",    "window",     "garden",  "village", "question", "answer",     "committee",
    "agreement", "experiment", "history", "walked",  "carried",  "remembered", "wrote",
    "opened",    "decided",    "quiet",   "narrow",  "careful",  "different",  "early",
    "already",   "perhaps",
};

static void add_word(struct buffer *out, struct dice *dice, bool *starts_sentence)
{
    size_t start = out->size;
    buffer_add(out, bytes_of(WORDS[dice_below(dice, COUNT_OF(WORDS))]));
    if (*starts_sentence)
        out->data[start] = (char)toupper(out->data[start]);

    uint32_t punctuation = dice_below(dice, 14);
    *starts_sentence = punctuation == 0;
    if (punctuation < 2)
        buffer_add_char(out, *starts_sentence ? '.' : ',');
}

void prose_add(struct buffer *out, size_t size, struct dice *dice)
{
    size_t end = out->size + size;
    bool starts_sentence = true;
    while (out->size < end) {
        size_t wrap_after = out->size + SHORTEST_LINE + dice_below(dice, 10);
        while (out->size <= wrap_after) {
            add_word(out, dice, &starts_sentence);
            buffer_add_char(out, ' ');
        }
        out->data[out->size - 1] = '\n';
    }
    out->size = end;
    out->data[end - 1] = '\n';
}

char prose_keystroke(struct dice *dice)
{
    if (dice_below(dice, MEAN_LINE) == 0)
        return '\n';
    if (dice_below(dice, 6) == 0)
        return ' ';
    return (char)('a' + dice_below(dice, 26));
}

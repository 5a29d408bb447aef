#include "verify.h"

#include <inttypes.h>

/* The unfilled places of a text, as a Fenwick tree of counts. `span` is a power of two. */
struct vacancies {
    uint32_t *counts;
    size_t span;
};

static struct vacancies vacancies_create(size_t at_least)
{
    size_t span = 1;
    while (span < at_least)
        span *= 2;
    uint32_t *counts = allocate(span * sizeof *counts);
    for (size_t i = 0; i < span; i++)
        counts[i] = (uint32_t)(i & -i);
    return (struct vacancies){counts, span};
}

/* Fills the vacancy that has `rank` others before it, and returns its place. */
static size_t vacancies_take(struct vacancies *vacancies, uint32_t rank)
{
    size_t place = 0;
    for (size_t step = vacancies->span / 2; step; step /= 2) {
        uint32_t *count = &vacancies->counts[place + step];
        if (rank < *count) {
            --*count;
        } else {
            rank -= *count;
            place += step;
        }
    }
    return place;
}

/* The last insert's position is its final place. Each earlier one counts only the places that
 * later ones left vacant, and the initial text fills what remains. */
static void rebuild_text(struct document *document, const uint32_t *positions)
{
    size_t size = document_size_at(document, document_version(document));
    char *text = memset(buffer_extend(&document->expected_text, size), 0, size);

    struct vacancies vacancies = vacancies_create(size);
    for (size_t i = document->edits.count; i-- > 0;)
        text[vacancies_take(&vacancies, positions[i])] = document->edits.items[i].acked.character;
    free(vacancies.counts);

    const char *initial = document->initial_text.data;
    for (size_t i = 0; i < size; i++)
        if (!text[i])
            text[i] = *initial++;
}

/* Returns where edit `index` belongs, given where the earlier ones do. */
static uint32_t verify_edit(const struct document *document, size_t index,
                            const uint32_t *positions)
{
    const struct edit *edit = &document->edits.items[index];
    size_t version = document->first_version + index;
    if (!edit->acked.author)
        fatal("%s: version %zu was broadcast but acknowledged to nobody", document->name, version);

    /* In rich-text, of two inserts at one place the one committed first stays first. */
    struct keystroke expected = edit->acked;
    for (size_t missed = edit->base_version - document->first_version; missed < index; missed++)
        expected.position += positions[missed] <= expected.position;

    /* A lone writer's ops are broadcast to nobody. */
    struct keystroke seen = edit->broadcast;
    if (seen.author && !keystroke_equal(seen, expected))
        fatal("%s: version %zu should insert byte %d at %u (seq %u), but was broadcast as byte %d "
              "at %u (seq %u%s)",
              document->name, version, expected.character, expected.position, expected.seq,
              seen.character, seen.position, seen.seq,
              seen.author == expected.author ? "" : " of another client");
    return expected.position;
}

void verify_history(struct document *document)
{
    uint32_t *positions = must_have(calloc(document->edits.count + 1, sizeof *positions));
    for (size_t i = 0; i < document->edits.count; i++)
        positions[i] = verify_edit(document, i, positions);
    rebuild_text(document, positions);
    free(positions);
}

void verify_snapshot(const struct document *document, uint64_t version, struct bytes text)
{
    if (version != document_version(document))
        fatal("%s: the snapshot has version %" PRIu64 ", not %" PRIu64, document->name, version,
              document_version(document));

    struct bytes expected =
        buffer_bytes(document->edits.count ? &document->expected_text : &document->initial_text);
    if (bytes_equal(text, expected))
        return;
    size_t same = 0;
    while (same < MIN(text.size, expected.size) && text.data[same] == expected.data[same])
        same++;
    fatal("%s: the snapshot of version %" PRIu64 " differs from what was typed at position %zu "
          "(it has %zu characters, and should have %zu)",
          document->name, version, same, text.size, expected.size);
}

#include "state/catalog.h"

#include "base/pack.h"
#include "base/text.h"

/* What is left of a key beside a collection and a folder. Longer titles tie. */
#define SORTED_TITLE_BYTES 160

/* Our own rules, since every replica must sort alike whatever its C library knows. */
static uint32_t fold_case(uint32_t unit)
{
    static const struct {
        uint16_t first, last, step, shift;
    } capitals[] = {{'A', 'Z', 1, 32},     {0xc0, 0xd6, 1, 32},   {0xd8, 0xde, 1, 32},
                    {0x100, 0x12e, 2, 1},  {0x132, 0x136, 2, 1},  {0x139, 0x147, 2, 1},
                    {0x14a, 0x176, 2, 1},  {0x179, 0x17d, 2, 1},  {0x386, 0x386, 1, 38},
                    {0x388, 0x38a, 1, 37}, {0x38c, 0x38c, 1, 64}, {0x38e, 0x38f, 1, 63},
                    {0x391, 0x3ab, 1, 32}, {0x3c2, 0x3c2, 1, 1},  {0x400, 0x40f, 1, 80},
                    {0x410, 0x42f, 1, 32}, {0x490, 0x4be, 2, 1},  {0x1ea0, 0x1efe, 2, 1}};
    for (size_t i = 0; i < COUNT_OF(capitals) && unit >= capitals[i].first; i++)
        if (unit <= capitals[i].last && (unit - capitals[i].first) % capitals[i].step == 0)
            return unit + capitals[i].shift;
    return unit;
}

static void add_folded(struct buffer *out, struct bytes text, size_t max_bytes)
{
    size_t start = out->size;
    uint32_t unit;
    for (size_t size; text.size && (size = text_decode(text, &unit)); text = bytes_from(text, size))
        text_add_point(out, fold_case(unit));
    out->size = MIN(out->size, start + max_bytes);
}

static void add_part(struct buffer *key, struct bytes part)
{
    buffer_add(key, part);
    buffer_add_char(key, '\0');
}

static void begin_key(struct buffer *key, enum record_kind kind, struct bytes collection)
{
    buffer_add_char(key, (char)kind);
    if (collection.size)
        add_part(key, collection);
}

static void add_number(struct buffer *key, uint64_t number)
{
    bytes_put_number(buffer_extend(key, 8), 8, number);
}

static void set_entry(struct state *state, const struct document *document, enum record_kind kind,
                      bool is_listed)
{
    struct buffer key = {0}, packed = {0};
    begin_key(&key, kind, document_key_collection(document->key));
    if (kind == RECORD_BY_FOLDER)
        add_part(&key, document->folder);
    if (kind == RECORD_BY_FOLDER || kind == RECORD_BY_TITLE) {
        add_folded(&key, document_title(document), SORTED_TITLE_BYTES);
        buffer_add_char(&key, '\0');
    } else {
        add_number(&key, ~document->listed_ms);
    }
    add_number(&key, ~document->number);
    if (is_listed) {
        pack_array(&packed, 1);
        pack_binary(&packed, document->key);
    }
    ledger_set(state->ledger, buffer_bytes(&key), buffer_bytes(&packed));
    buffer_free(&key);
    buffer_free(&packed);
}

static void set_entries(struct state *state, const struct document *document, bool is_listed)
{
    if (document->type) {
        set_entry(state, document, RECORD_BY_FOLDER, is_listed);
        set_entry(state, document, RECORD_BY_TITLE, is_listed);
        set_entry(state, document, RECORD_BY_CHANGE, is_listed);
    } else if (document_is_in_trash(document)) {
        set_entry(state, document, RECORD_TRASH, is_listed);
    }
}

void catalog_leave(struct state *state, struct document *document)
{
    set_entries(state, document, false);
}

void catalog_enter(struct state *state, struct document *document)
{
    document->listed_ms = document->changed_ms;
    set_entries(state, document, true);
}

void catalog_note_edited(struct state *state, struct document *document)
{
    if (!document->is_listed_late)
        VECTOR_PUSH(state->listed_late, document);
    document->is_listed_late = true;
}

void catalog_catch_up(struct state *state)
{
    VECTOR_EACH (each, state->listed_late) {
        struct document *document = *each;
        document->is_listed_late = false;
        if (document->listed_ms == document->changed_ms)
            continue;
        set_entry(state, document, RECORD_BY_CHANGE, false);
        document->listed_ms = document->changed_ms;
        set_entry(state, document, RECORD_BY_CHANGE, true);
    }
    state->listed_late.count = 0;
}

/* A cursor is the rest of the key that the next page starts with. */
static struct bytes resume_at(struct arena *arena, struct bytes prefix, struct bytes after)
{
    struct buffer from = {0};
    buffer_add(&from, prefix);
    buffer_add(&from, after);
    from.size = MIN(from.size, STORE_KEY_MAX_BYTES);
    return buffer_move(&from, arena);
}

struct catalog_page catalog_read_index(struct state *state, struct arena *arena,
                                       struct bytes prefix, struct bytes after, size_t limit)
{
    struct ledger_page found =
        ledger_list(state->ledger, arena, prefix, resume_at(arena, prefix, after), limit + 1);
    struct catalog_page page = {.items = arena_allocate(arena, limit * sizeof(struct bytes))};
    for (; page.count < MIN(found.count, limit); page.count++)
        page.items[page.count] = fields_bytes(&found.items[page.count].fields);
    if (found.count > limit)
        page.next = bytes_from(found.items[limit].key, prefix.size);
    return page;
}

static bool matches(const struct document *document, const struct catalog_query *query)
{
    struct buffer title = {0}, prefix = {0};
    add_folded(&title, document_title(document), query->title_prefix.size);
    add_folded(&prefix, query->title_prefix, query->title_prefix.size);
    bool is_match = bytes_equal(buffer_bytes(&title), buffer_bytes(&prefix)) &&
                    (!query->has_folder || bytes_equal(document->folder, query->folder));
    buffer_free(&title);
    buffer_free(&prefix);
    return is_match;
}

struct catalog_page catalog_list(struct state *state, struct arena *arena,
                                 const struct catalog_query *query)
{
    enum record_kind kind = query->order == IN_TRASH    ? RECORD_TRASH
                            : query->order == BY_CHANGE ? RECORD_BY_CHANGE
                            : query->has_folder         ? RECORD_BY_FOLDER
                                                        : RECORD_BY_TITLE;
    struct buffer prefix = {0};
    begin_key(&prefix, kind, query->collection);
    if (kind == RECORD_BY_FOLDER)
        add_part(&prefix, query->folder);
    if (query->order == BY_TITLE)
        add_folded(&prefix, query->title_prefix, SORTED_TITLE_BYTES);
    if (query->order == BY_CHANGE)
        catalog_catch_up(state);

    struct catalog_page page =
        catalog_read_index(state, arena, buffer_move(&prefix, arena), query->after, query->limit);
    size_t kept = 0;
    VECTOR_EACH (key, page)
        if (matches(document_visit(state, *key), query))
            page.items[kept++] = *key;
    page.count = kept;
    return page;
}

/* The first name in the index that is not before `from`. Its data is NULL if there is none. */
static struct bytes first_name(struct state *state, struct arena *arena, enum record_kind kind,
                               struct bytes collection, struct bytes from)
{
    struct buffer key = {0};
    begin_key(&key, kind, collection);
    struct bytes prefix = buffer_move(&key, arena);
    struct ledger_page found =
        ledger_list(state->ledger, arena, prefix, resume_at(arena, prefix, from), 1);
    struct bytes rest = found.count ? bytes_from(found.items[0].key, prefix.size) : NO_BYTES;
    return bytes_split(&rest, '\0');
}

/* Takes one entry of each name, and leaps over the others. */
struct catalog_page catalog_list_names(struct state *state, struct arena *arena,
                                       const struct catalog_query *query)
{
    struct catalog_page page = {.items =
                                    arena_allocate(arena, query->limit * sizeof(struct bytes))};
    for (struct bytes from = query->after; !page.next.size;) {
        struct bytes name = first_name(state, arena, RECORD_BY_FOLDER, query->collection, from);
        struct bytes trashed = query->collection.size
                                   ? NO_BYTES
                                   : first_name(state, arena, RECORD_TRASH, NO_BYTES, from);
        if (!name.data || (trashed.data && bytes_compare(trashed, name) < 0))
            name = trashed;
        if (!name.data)
            break;
        if (page.count == query->limit)
            page.next = name;
        else if (name.size)
            page.items[page.count++] = name;
        from = resume_at(arena, name, BYTES("\1"));
    }
    return page;
}

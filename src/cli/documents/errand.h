/* errand: what the commands that call the library share. Whatever fails here ends the program. */
#pragma once

#include "cli/remote.h"
#include "cli/table.h"

#define SESSION_VARIABLE "ROWLOCK_SESSION"
#define FENCE_VARIABLE "ROWLOCK_FENCE"

/* clang-format off */
#define READ_OPTIONS \
    {"stale", NULL, "take any node's answer, even without a quorum"}, PATIENCE_OPTION
#define WRITE_OPTIONS \
    {"idempotency-key", "KEY", "the same command with the same key takes effect once in 24 hours"}, \
    PATIENCE_OPTION
#define EDIT_OPTIONS \
    {"if-version", "N", "only if the document is at this version"}, WRITE_OPTIONS
#define MOMENT_OPTIONS \
    {"version", "N", "that version"}, \
    {"at", "TIME", "the version at a time such as 2027-01-31T09:00:00Z, or 2h for that long ago"}, \
    {"name", "NAME", "the version with that name"}
#define TYPE_OPTION \
    {"type", "rich-text|text|text-unicode|json0", "of a new document (rich-text)"}
#define PLACE_OPTIONS \
    {"title", "TITLE", "its title"}, {"folder", "PATH", "its folder, such as plans/2027"}
/* clang-format on */

struct document_name {
    const char *collection;
    const char *id; /* NULL if the text names only a collection */
};

/* COLLECTION/ID. Free `collection`; the id is borrowed. */
struct document_name document_name_parse(const char *text);

/* The reverse. */
void document_name_add(struct buffer *out, const rowlock_value *document);

struct errand {
    const struct invocation *invocation;
    rowlock *client;
    const char *collection, *id; /* from the first operand */
    rowlock_conditions conditions;
    rowlock_attributes attributes;
    rowlock_moment moment;
    rowlock_value *answer;

    /* For listing items, as a table or in JSON. */
    struct table table;
    void (*add_row)(struct table *table, const rowlock_value *item);
    uint64_t listed, limit;
};

/* The first operand must name a document. */
struct errand errand_begin(const struct invocation *invocation);

/* It names a collection, or was left out. */
struct errand errand_begin_in_collection(const struct invocation *invocation);

/* It is something else. */
struct errand errand_begin_plain(const struct invocation *invocation);

/* Both make an edit as the session, and under the fence, of a lock around this command. */
void errand_join_lock(struct errand *errand);
struct errand errand_begin_edit(const struct invocation *invocation);

/* Checks the status, and prints the answer if there is one: as JSON, or else with `print`. */
enum exit_status errand_end(struct errand *errand, rowlock_status status,
                            void (*print)(const rowlock_value *answer));

void print_version(const rowlock_value *answer);
void print_document_name(const rowlock_value *answer);
void print_value(const rowlock_value *item);
void print_line(const rowlock_value *object, const char *name); /* a member that is a string */

/* Pass the errand to errand_list_item, which is a rowlock_visitor, between these two. */
void errand_begin_list(struct errand *errand, const char *headings,
                       void (*add_row)(struct table *table, const rowlock_value *item));
bool errand_list_item(void *errand, const rowlock_value *item);
enum exit_status errand_end_list(struct errand *errand, rowlock_status status);

/* Empty if it is no string. */
struct bytes text_in(const rowlock_value *object, const char *name);

/* Each adds a cell for a member, and "-" if that is empty or absent. */
void add_text_cell(struct table *table, const rowlock_value *object, const char *name);
void add_time_cell(struct table *table, const rowlock_value *object, const char *name);

void add_number_cell(struct table *table, const rowlock_value *object, const char *name);
void add_name_cell(struct table *table, const rowlock_value *document);

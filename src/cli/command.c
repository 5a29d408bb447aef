#include "cli/command.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/printable.h"
#include "cli/progress.h"
#include "cli/remote.h"
#include "cli/settings.h"
#include "cli/units.h"
#include "front/join/messages.h"

/* How every JSON Web Token starts. */
#define ACCESS_TOKEN_PREFIX "eyJ"
#define SHORTEST_TOKEN_BYTES 32
#define ELLIPSIS_BYTES 3

const struct command *const commands[] = {&dev_command,
                                          &init_command,
                                          &serve_command,
                                          &doc_ls_command,
                                          &doc_cat_command,
                                          &doc_put_command,
                                          &doc_new_command,
                                          &doc_edit_command,
                                          &doc_export_command,
                                          &doc_info_command,
                                          &doc_rename_command,
                                          &doc_move_command,
                                          &doc_copy_command,
                                          &doc_rm_command,
                                          &doc_undelete_command,
                                          &doc_purge_command,
                                          &doc_rows_command,
                                          &doc_log_command,
                                          &doc_watch_command,
                                          &doc_restore_command,
                                          &doc_revert_command,
                                          &doc_name_command,
                                          &doc_names_command,
                                          &doc_lock_command,
                                          &doc_locks_command,
                                          &doc_unlock_command,
                                          &doc_mode_command,
                                          &row_get_command,
                                          &row_insert_command,
                                          &row_replace_command,
                                          &row_rm_command,
                                          &share_list_command,
                                          &share_add_command,
                                          &share_remove_command,
                                          &share_link_command,
                                          &share_revoke_command,
                                          &share_transfer_command,
                                          &lock_run_command,
                                          &lock_ls_command,
                                          &lock_break_command,
                                          &id_next_command,
                                          &id_segment_command,
                                          &id_snowflake_command,
                                          &id_uuid4_command,
                                          &id_uuid7_command,
                                          &id_ls_command,
                                          &id_get_command,
                                          &id_set_command,
                                          &id_rm_command,
                                          &txn_run_command,
                                          &txn_read_command,
                                          &txn_prepare_command,
                                          &txn_commit_command,
                                          &txn_revert_command,
                                          &txn_start_command,
                                          &txn_ls_command,
                                          &txn_show_command,
                                          &txn_retry_command,
                                          &txn_abort_command,
                                          &txn_resolve_command,
                                          &changes_command,
                                          &consumer_ls_command,
                                          &consumer_set_command,
                                          &consumer_rm_command,
                                          &webhook_ls_command,
                                          &webhook_set_command,
                                          &webhook_rm_command,
                                          &destination_ls_command,
                                          &destination_set_command,
                                          &destination_rm_command,
                                          &status_command,
                                          &member_list_command,
                                          &member_invite_command,
                                          &member_remove_command,
                                          &member_promote_command,
                                          &member_demote_command,
                                          &leader_transfer_command,
                                          &token_create_command,
                                          &token_revoke_command,
                                          &token_rotate_command,
                                          &token_whoami_command,
                                          &key_ls_command,
                                          &key_add_command,
                                          &key_rm_command,
                                          &backup_command,
                                          &restore_command,
                                          &recover_command,
                                          &check_command,
                                          &compact_command,
                                          &import_sharedb_command,
                                          &completion_command,
                                          &manual_command,
                                          NULL};

int command_count_name_words(const struct command *command, int count, char **words)
{
    int matched = 0;
    for (struct bytes rest = bytes_of(command->name); rest.size; matched++)
        if (matched == count || !bytes_equal(bytes_split(&rest, ' '), bytes_of(words[matched])))
            return 0;
    return matched;
}

static void add_options(option_list *list, const struct command_option *options, size_t most)
{
    for (size_t i = 0; i < most && options[i].name; i++)
        VECTOR_PUSH(*list, options[i]);
}

option_list command_options(const struct command *command)
{
    option_list list = {0};
    add_options(&list, command->options, COMMAND_MAX_OPTIONS);
    add_options(&list, remote_options, command->connects ? SIZE_MAX : 0);
    add_options(&list, &(struct command_option){"json", NULL, "print JSON, for scripts"},
                command->prints_json);
    add_options(&list, &(struct command_option){"help", NULL, "show this help"}, 1);
    for (const struct setting *setting = setting_table;
         command->takes_settings && setting->option.name; setting++)
        add_options(&list, &setting->option, 1);
    return list;
}

const char *option_value(const struct invocation *invocation, const char *name,
                         const char *otherwise)
{
    VECTOR_EACH (given, invocation->options)
        if (strcmp(given->name, name) == 0)
            otherwise = given->value;
    return otherwise;
}

const char *operand_at(const struct invocation *invocation, size_t index)
{
    return index < invocation->operands.count ? invocation->operands.items[index] : NULL;
}

uint64_t option_number(const struct invocation *invocation, const char *name, uint64_t lowest,
                       uint64_t otherwise)
{
    char what[64];
    const char *text = option_value(invocation, name, NULL);
    snprintf(what, sizeof what, "--%s", name);
    return text ? parse_number(what, text, lowest, MAX_SAFE_INTEGER) : otherwise;
}

uint64_t option_duration_ms(const struct invocation *invocation, const char *name,
                            uint64_t otherwise)
{
    const char *text = option_value(invocation, name, NULL);
    if (text && !duration_parse(bytes_of(text), &otherwise))
        quit(EXIT_USAGE, "--%s takes a time such as 30s, not '%s'", name, text);
    return otherwise;
}

word_list option_values(const struct invocation *invocation, const char *name)
{
    word_list values = {0};
    VECTOR_EACH (given, invocation->options)
        if (strcmp(given->name, name) == 0)
            VECTOR_PUSH(values, given->value);
    if (values.count)
        VECTOR_PUSH(values, NULL);
    return values;
}

void refuse_together(const struct invocation *invocation, const char *names)
{
    const char *first = NULL;
    VECTOR_EACH (given, invocation->options) {
        for (struct bytes rest = bytes_of(names); rest.size;) {
            if (!bytes_equal(bytes_split(&rest, ' '), bytes_of(given->name)))
                continue;
            if (first && strcmp(first, given->name) != 0)
                quit(EXIT_USAGE, "--%s and --%s do not go together", first, given->name);
            first = given->name;
        }
    }
}

uint64_t parse_number(const char *what, const char *text, uint64_t lowest, uint64_t highest)
{
    uint64_t number;
    if (!bytes_to_number(bytes_of(text), &number) || number < lowest || number > highest)
        quit(EXIT_USAGE, "%s must be a number from %" PRIu64 " to %" PRIu64 ", not '%s'", what,
             lowest, highest, text);
    return number;
}

uint64_t parse_seconds(const char *what, const char *text)
{
    uint64_t duration_ms;
    if (!duration_parse(bytes_of(text), &duration_ms) || duration_ms < 1000)
        quit(EXIT_USAGE, "%s takes a time of at least a second, such as 30s, 12h or 90d, not '%s'",
             what, text);
    return duration_ms / 1000;
}

const char *environment_or(const char *name, const char *otherwise)
{
    const char *text = getenv(name);
    return text && text[0] ? text : otherwise;
}

/* A message may quote a misplaced argument, and a service's messages are kept in its journal. */
static void hide_tokens(char *message, const char *prefix)
{
    for (char *secret = message; (secret = strstr(secret, prefix));) {
        char *end = secret += strlen(prefix);
        while (isalnum((uint8_t)*end) || *end == '-' || *end == '_' || *end == '.')
            end++;
        if (end - secret < SHORTEST_TOKEN_BYTES)
            continue;
        memmove(secret + ELLIPSIS_BYTES, end, strlen(end) + 1);
        memset(secret, '.', ELLIPSIS_BYTES);
    }
}

static void print_complaint(const char *format, va_list arguments)
{
    char message[1024];
    vsnprintf(message, sizeof message, format, arguments);
    hide_tokens(message, JOIN_TOKEN_PREFIX);
    hide_tokens(message, ACCESS_TOKEN_PREFIX);
    hide_tokens(message, LINK_TOKEN_PREFIX);
    progress_end();
    fflush(stdout);
    struct buffer line = {0};
    printable_add(&line, bytes_of(message));
    fprintf(stderr, "rowlock: %s\n", buffer_string(&line));
    buffer_free(&line);
}

void complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_complaint(format, arguments);
    va_end(arguments);
}

void quit(enum exit_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_complaint(format, arguments);
    va_end(arguments);
    _exit((int)status);
}

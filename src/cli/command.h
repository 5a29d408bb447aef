/* command: what a subcommand is, and what it is given. Help is written from these descriptions. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

enum exit_status {
    EXIT_DONE = 0,
    EXIT_REFUSED = 1,
    EXIT_USAGE = 2,
    EXIT_UNKNOWN = 3,     /* the change may or may not have been made */
    EXIT_UNREACHABLE = 4, /* no node with a quorum answered; nothing changed */
    EXIT_REMOVED = 5,     /* of `serve`: the node is no longer a member */
    EXIT_INCOMPLETE = 6   /* of `import`: something was left out */
};

struct command_option {
    const char *name;
    const char *argument; /* NULL for a switch */
    const char *help;
};

#define COMMAND_MAX_OPTIONS 10

#define LINK_TOKEN_PREFIX "rl_"

struct invocation;

struct command {
    const char *name; /* one word or two */
    const char
        *operand; /* NULL for none; each in brackets if optional; "..." if the last repeats */
    const char *summary;
    const char *details;
    const char *examples; /* one to a line */
    struct command_option options[COMMAND_MAX_OPTIONS];
    bool connects;       /* takes the options that find a cluster */
    bool takes_settings; /* takes each setting as an option */
    bool prints_json;    /* takes --json */
    enum exit_status (*run)(const struct invocation *invocation);
};

struct given_option {
    const char *name, *value; /* a switch has the value "true" */
};

struct invocation {
    const struct command *command;
    VECTOR(struct given_option) options;
    const char *operand;
    VECTOR(const char *) operands; /* that one, and any more */
    unsigned inherited_umask;      /* for a program that the command runs */
};

typedef VECTOR(struct command_option) option_list;

/* Every option that the command takes. Free the list. */
option_list command_options(const struct command *command);

/* The last value given, or `otherwise`. */
const char *option_value(const struct invocation *invocation, const char *name,
                         const char *otherwise);

/* Counted from 0. NULL if it was left out. */
const char *operand_at(const struct invocation *invocation, size_t index);

/* Ends the program with a usage error if the option is no number, or below `lowest`. */
uint64_t option_number(const struct invocation *invocation, const char *name, uint64_t lowest,
                       uint64_t otherwise);

/* Likewise if it is no time, such as 30s. */
uint64_t option_duration_ms(const struct invocation *invocation, const char *name,
                            uint64_t otherwise);

typedef VECTOR(const char *) word_list;

/* All values of an option that may be repeated, and then NULL. Empty if it was not given. */
word_list option_values(const struct invocation *invocation, const char *name);

/* Ends the program if more than one of these options is given. `names` is separated by spaces. */
void refuse_together(const struct invocation *invocation, const char *names);

/* Ends the program with a usage error unless it is from `lowest` to `highest`. */
uint64_t parse_number(const char *what, const char *text, uint64_t lowest, uint64_t highest);

/* Likewise, for a time of at least a second. */
uint64_t parse_seconds(const char *what, const char *text);

/* Prints the message on standard error, without any token that it quotes. */
void complain(const char *format, ...) PRINTF_LIKE(1);

/* Also ends the program. */
_Noreturn void quit(enum exit_status status, const char *format, ...) PRINTF_LIKE(2);

static inline bool wants_json(const struct invocation *invocation)
{
    return option_value(invocation, "json", NULL);
}

/* A variable that is empty counts as unset. */
const char *environment_or(const char *name, const char *otherwise);

extern const struct command *const commands[]; /* ends with NULL */

/* Returns how many of the words name the command, or 0. */
int command_count_name_words(const struct command *command, int count, char **words);

/* Prints what could stand in place of the last word. */
void completion_print(int count, char **words);
#define COMPLETION_WORD "__complete"

extern const struct command dev_command, init_command, serve_command, status_command,
    member_list_command, member_invite_command, member_remove_command, member_promote_command,
    member_demote_command, leader_transfer_command, token_create_command, token_rotate_command,
    backup_command, restore_command, recover_command, check_command, compact_command,
    import_sharedb_command, completion_command, manual_command;

extern const struct command token_revoke_command, token_whoami_command, doc_ls_command,
    doc_cat_command, doc_put_command, doc_new_command, doc_edit_command, doc_export_command,
    doc_info_command, doc_rename_command, doc_move_command, doc_copy_command, doc_rm_command,
    doc_undelete_command, doc_purge_command, doc_rows_command, doc_log_command, doc_watch_command,
    doc_restore_command, doc_revert_command, doc_name_command, doc_names_command, doc_lock_command,
    doc_locks_command, doc_unlock_command, doc_mode_command, row_get_command, row_insert_command,
    row_replace_command, row_rm_command, share_list_command, share_add_command,
    share_remove_command, share_link_command, share_revoke_command, share_transfer_command;

extern const struct command key_ls_command, key_add_command, key_rm_command;

extern const struct command lock_run_command, lock_ls_command, lock_break_command, id_next_command,
    id_segment_command, id_snowflake_command, id_uuid4_command, id_uuid7_command, id_ls_command,
    id_get_command, id_set_command, id_rm_command, txn_run_command, txn_read_command,
    txn_prepare_command, txn_commit_command, txn_revert_command, txn_start_command, txn_ls_command,
    txn_show_command, txn_retry_command, txn_abort_command, txn_resolve_command, changes_command,
    consumer_ls_command, consumer_set_command, consumer_rm_command, webhook_ls_command,
    webhook_set_command, webhook_rm_command, destination_ls_command, destination_set_command,
    destination_rm_command;

/* help.c. `prefix` narrows the overview to one group of commands. */
void help_print_overview(const char *prefix);
void help_print(const struct command *command);

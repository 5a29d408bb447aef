/* settings: what a node can be told. An option wins over the environment, and that over the file
 * in the data directory. An empty variable counts as unset. A bad setting ends the program, with
 * its name and place. */
#pragma once

#include "cli/command.h"
#include "front/client_limits.h"

#define SETTINGS_FILE "rowlock.conf"
#define SETTING_TEXT_BYTES 1024
#define NO_URL "none"

struct settings {
    char listen[SETTING_TEXT_BYTES];
    char peer_listen[SETTING_TEXT_BYTES];
    char redis_listen[SETTING_TEXT_BYTES], zookeeper_listen[SETTING_TEXT_BYTES];
    uint64_t anonymous_locks;
    char advertise_url[SETTING_TEXT_BYTES];
    char tls_certificate[SETTING_TEXT_BYTES], tls_key[SETTING_TEXT_BYTES];
    uint64_t behind_proxy, peer_certificate_ms;
    uint64_t max_message_bytes, max_document_bytes, max_depth, max_client_queue_bytes;
    uint64_t session_ttl_ms, election_timeout_ms;
    uint64_t history_retention_ms, feed_retention_ms; /* 0 for ever */
    struct client_limits clients;
    uint64_t max_user_sessions, max_user_locks;
    char allowed_origins[SETTING_TEXT_BYTES];
    uint64_t cache_bytes, log_retention_bytes, disk_reserve_bytes;
    uint64_t log_level, log_format;
};

enum setting_kind {
    SETTING_ADDRESS,
    SETTING_PATH, /* in the file, a relative one starts at the data directory */
    SETTING_URL,  /* or NO_URL */
    SETTING_SWITCH,
    SETTING_NUMBER,
    SETTING_SIZE,
    SETTING_DURATION,
    SETTING_ORIGINS,
    SETTING_CHOICE /* the number of one of the words in `option.argument` */
};

struct setting {
    struct command_option option;
    enum setting_kind kind;
    size_t offset;
    const char *default_text;
    const char *lowest, *highest;
};

extern const struct setting setting_table[]; /* ends with one without a name */

/* Ignores case, and takes _ for -. NULL if there is none. */
const struct setting *setting_find(struct bytes name);

/* Without a `directory`, no file is read. Without an `invocation`, the file alone is. */
void settings_load(struct settings *settings, const char *directory,
                   const struct invocation *invocation);

/* Checks the settings against each other. */
void settings_check(const struct settings *settings);

/* settings_file.c */

typedef void setting_visitor(void *context, const struct setting *setting, struct bytes text,
                             const char *place);
void settings_file_read(const char *directory, setting_visitor *visit, void *context);

/* Changes one line of the file, and leaves the rest as its author wrote it. */
void settings_file_set(const char *directory, const char *name, const char *text);

/* Does so for each setting that was given as an option. */
void settings_file_keep_options(const char *directory, const struct invocation *invocation);

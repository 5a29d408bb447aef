#include "cli/server/server.h"
#include "cli/setup.h"

static enum exit_status run(const struct invocation *invocation)
{
    const char *directory = data_directory_of(invocation);
    const char *token = option_value(invocation, "join", environment_or("ROWLOCK_JOIN", NULL));
    if (token && !data_directory_exists(directory)) {
        setup_join(invocation, token);
    } else {
        data_directory_enter(directory);
        data_directory_lock(directory);
    }
    struct settings settings;
    settings_load(&settings, directory, invocation);
    settings_check(&settings);
    return server_run(directory, &settings);
}

const struct command serve_command = {
    .name = "serve",
    .summary = "Run one node",
    .details = "Settings come from these options, then from variables such as ROWLOCK_CACHE_SIZE,\n"
               "then from " SETTINGS_FILE
               " in the data directory. --join is as for 'rowlock init', and is\n"
               "ignored once the directory holds a node.\n"
               "On SIGTERM, a node hands over if it leads, and sends its clients on to the others.",
    .examples = "rowlock serve --data rowlock-data/node2\nrowlock serve --join rowlock-join-Xq3...",
    .options = {DATA_OPTION,
                {"join", "TOKEN", "first join the cluster that made the token ($ROWLOCK_JOIN)"},
                PEER_ADDRESS_OPTION},
    .takes_settings = true,
    .run = run,
};

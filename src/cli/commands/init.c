#include <time.h>

#include "cli/setup.h"

static uint64_t found_cluster(const struct invocation *invocation)
{
    const char *directory = data_directory_of(invocation);
    struct settings settings;
    struct charter charter;
    char address[ADDRESS_MAX_BYTES];
    setup_begin(invocation, &settings, address, true);
    settings_file_keep_options(directory, invocation);
    charter_create(&charter);
    charter_add_member(&charter, bytes_of(address), true);
    write_admin_token(directory, &charter);
    setup_found(directory, charter.last_member_id, (uint64_t)time(NULL), &charter);
    return charter.last_member_id;
}

static enum exit_status run(const struct invocation *invocation)
{
    const char *token = option_value(invocation, "join", environment_or("ROWLOCK_JOIN", NULL));
    if (token)
        setup_announce(invocation, setup_join(invocation, token),
                       "has joined, and will vote once it has caught up");
    else
        setup_announce(invocation, found_cluster(invocation), "is the first of a new cluster");
    return EXIT_DONE;
}

const struct command init_command = {
    .name = "init",
    .summary = "Make the first node of a cluster, or one that joins a cluster",
    .details = "A first node needs --peer-address, and gets an " ADMIN_TOKEN_FILE
               ". For one that joins, the\n"
               "default is the address from which it reaches the cluster.\n"
               "Settings given here are stored in " SETTINGS_FILE ", in the data directory.",
    .examples = "rowlock init --peer-address 10.0.0.1\n"
                "rowlock init --join rowlock-join-Xq3... --listen 0.0.0.0:7700 --behind-proxy",
    .options = {DATA_OPTION,
                {"join", "TOKEN", "from 'rowlock member invite' ($ROWLOCK_JOIN)"},
                PEER_ADDRESS_OPTION},
    .takes_settings = true,
    .prints_json = true,
    .run = run,
};

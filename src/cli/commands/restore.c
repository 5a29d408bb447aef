#include "cli/backup_file.h"
#include "cli/counter_jump.h"
#include "cli/setup.h"
#include "store/lmdb_store.h"

static enum exit_status run(const struct invocation *invocation)
{
    const char *directory = data_directory_of(invocation);
    struct settings settings;
    char address[ADDRESS_MAX_BYTES];
    struct counter_jump jump = counter_jump_read(invocation);
    int descriptor = backup_file_open(invocation->operand); /* while we may still be root */
    setup_begin(invocation, &settings, address, true);

    struct store *store = lmdb_store_open(directory, LMDB_HEADROOM_BYTES);
    const char *problem = backup_file_read(descriptor, store, "Restoring");
    struct state *state = problem ? NULL : state_open(store, NULL);
    struct error error;
    if (problem || !check_cluster_version(&state->charter, &error) ||
        !counter_jump_check(jump, state, &error)) {
        data_directory_undo(directory);
        quit(EXIT_REFUSED, "%s %s", invocation->operand, problem ? problem : error.message);
    }
    counter_jump_make(jump, state);
    uint64_t id = setup_refound(state, state->meta.term + 1, 0, address);
    settings_file_keep_options(directory, invocation);
    write_admin_token(directory, &state->charter);
    setup_complete(directory, id, &state->charter);
    state_close(state);
    lmdb_store_close(store);
    setup_announce(invocation, id, "holds the backup's data, and is the first of a new cluster");
    return EXIT_DONE;
}

const struct command restore_command = {
    .name = "restore",
    .operand = "FILE",
    .summary = "Make the first node of a new cluster from a backup",
    .details =
        "Documents, history, row ids and tokens are as they were. Sessions and locks end, no\n"
        "fence repeats, and clients from before get ERR_CLUSTER_RESTORED. The old members cannot\n"
        "take part: stop them, and invite new ones. - is standard input.\n\n"
        "Counters must jump past all that they have given out since the backup. One that was "
        "first\n"
        "used after it starts from 0 again.",
    .examples = "rowlock restore monday.backup --peer-address 10.0.0.1\n"
                "rowlock restore monday.backup --peer-address 10.0.0.1 --counter-jump 1000000\n"
                "gunzip < monday.backup.gz | rowlock restore - --peer-address 10.0.0.1",
    .options = {DATA_OPTION, PEER_ADDRESS_OPTION, COUNTER_JUMP_OPTION},
    .takes_settings = true,
    .prints_json = true,
    .run = run,
};

#include <inttypes.h>
#include <stdio.h>

#include "base/files.h"
#include "cli/counter_jump.h"
#include "cli/setup.h"
#include "node/founding.h"
#include "store/lmdb_store.h"

static void explain(const struct state *state, uint64_t id)
{
    fprintf(stderr,
            "Node %" PRIu64 "'s log ends in term %" PRIu64 ", at entry %" PRIu64
            ". If other nodes survive, recover the one\n"
            "with the highest term, and among those the highest entry.\n\n"
            "  - Acknowledged edits that did not reach this node are lost for good.\n"
            "  - Edits that reached it but were never acknowledged are kept.\n"
            "  - All sessions and locks end, and clients must load their documents anew.\n",
            id, state->meta.term, state->meta.index);
    VECTOR_EACH (member, state->charter.members)
        if (member->id != id)
            fprintf(stderr,
                    "  - Node %" PRIu64
                    " at %s is left out. It must never start again with its data.\n",
                    member->id, member->address);
    fputc('\n', stderr);
}

static bool is_confirmed(void)
{
    char line[16];
    fputs("Type 'recover' to go on: ", stderr);
    bool has_line = fgets(line, sizeof line, stdin);
    if (!has_line)
        fputc('\n', stderr);
    return has_line && bytes_equal(bytes_trim(bytes_of(line)), BYTES("recover"));
}

static enum exit_status run(const struct invocation *invocation)
{
    const char *directory = data_directory_of(invocation);
    struct settings settings;
    char address[ADDRESS_MAX_BYTES];
    uint64_t id;
    struct counter_jump jump = counter_jump_read(invocation);
    data_directory_enter(directory);
    data_directory_lock(directory);
    settings_load(&settings, directory, NULL);
    peer_address_read(invocation, &settings, address);
    SSL_CTX_free(data_directory_load_identity(directory, &id));

    struct store *store = lmdb_store_open(directory, LMDB_HEADROOM_BYTES);
    struct disk *disk = file_disk_open_to_read(PATH(directory, LOG_DIRECTORY));
    struct state *state = state_open(store, NULL);
    if (!state->charter.cluster_version)
        quit(EXIT_REFUSED, "node %" PRIu64 " never caught up, so it has no data to recover", id);
    uint64_t term = state_apply_log(state, disk);
    struct error error;
    if (!check_cluster_version(&state->charter, &error) || !counter_jump_check(jump, state, &error))
        quit(EXIT_REFUSED, "the node's data %s", error.message);
    const struct member *self = members_find(&state->charter.members, id);
    if (!self && !address[0])
        quit(EXIT_USAGE, "node %" PRIu64 " had been removed, so it needs --peer-address", id);

    explain(state, id);
    if (!option_value(invocation, "yes", NULL) && !is_confirmed())
        quit(EXIT_REFUSED, "nothing has changed");
    counter_jump_make(jump, state);
    setup_refound(state, term + 1, id, address[0] ? address : self->address);
    write_admin_token(directory, &state->charter);
    state_close(state);
    file_disk_close(disk);
    lmdb_store_close(store);
    setup_announce(invocation, id, "is now the only member");
    return EXIT_DONE;
}

const struct command recover_command = {
    .name = "recover",
    .summary = "After a quorum is lost for good, go on from one stopped node",
    .details =
        "The node becomes a cluster of its own, in a new epoch. Acknowledged edits can be lost,\n"
        "so this first says what is at stake, and asks. If the other nodes can still be brought\n"
        "back, do that instead. Counters must jump past all that the lost nodes gave out.",
    .examples = "rowlock recover\nrowlock recover --data /srv/rowlock --yes",
    .options = {DATA_OPTION, PEER_ADDRESS_OPTION, COUNTER_JUMP_OPTION, {"yes", NULL, "do not ask"}},
    .prints_json = true,
    .run = run,
};

#include "fuzz/lone_node.h"

#include "base/crypto.h"
#include "net/certificates.h"
#include "node/founding.h"
#include "sim/calls.h"
#include "state/document.h"

static const struct charter *founding_charter(void)
{
    static struct charter charter = {.cluster_version = CLUSTER_VERSION,
                                     .token_key = "key",
                                     .invites = {1, {{.expires_ms = UINT64_MAX}}}};
    if (charter.members.count)
        return &charter;
    struct buffer authority = {0};
    authority_create(&authority);
    memcpy(charter.authority, authority.data, authority.size);
    buffer_free(&authority);
    sha256(BYTES(LONE_NODE_SECRET), charter.invites.items[0].hash);
    charter_add_member(&charter, bytes_of(sim_address(1).text), true);
    return &charter;
}

static struct bytes key_of(const char *collection)
{
    static struct buffer key;
    key.size = 0;
    buffer_printf(&key, "%s%ca", collection, '\0');
    return buffer_bytes(&key);
}

struct document *lone_node_document(struct sim_node *node, const char *collection)
{
    /* Looking one up changes only the cache. */
    return document_find((struct state *)node_state(node->node), key_of(collection));
}

static void create(struct sim_node *node, const char *collection)
{

    EXPECT_DONE(sim_write(node, (struct request){.kind = REQUEST_PUT_TEXT,
                                                 .document_key = key_of(collection),
                                                 .text = BYTES("one\ntwo\nthree")}));
}

struct sim_node *lone_node_open(void)
{
    struct sim *sim = sim_open(1, (struct sim_options){0});
    struct sim_node *node = sim_add_machine(sim, 1);
    cluster_found(node->store, SIM_EPOCH, founding_charter());
    sim_boot(sim);
    create(node, "notes");
    create(node, "wiki");
    return node;
}

void lone_node_close(struct sim_node *node)
{
    EXPECT_DONE(sim_put(node, "last", 1));
    uint64_t version = lone_node_document(node, "notes")->version;
    sim_crash(node);
    sim_boot(node->sim);
    ASSERT(lone_node_document(node, "notes")->version == version);
    sim_close(node->sim);
}

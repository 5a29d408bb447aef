/* Sends a large write to the leader in pieces, one write at a time.
 *
 * The leader confirms each piece, and little is sent ahead of that. So whatever else takes the link
 * waits behind that little at most, in our buffers and the kernel's together. An upload belongs to
 * one term, and after a reset of the link goes on from what was confirmed. */
#include "node/parts.h"

#define MAX_PIECE_BYTES (128 * KIB)
#define WINDOW_BYTES MIB

/* So that a write which only just counts as large takes the same way as the largest. */
#define MIN_PIECES 4

static bool send_piece(struct node *node, struct bytes packed)
{
    struct network *network = node->options.consensus.network;
    struct upload *upload = &node->outbound.upload;
    struct buffer *out = frame_begin(network, upload->leader, FRAME_UPLOAD, 7);
    if (!out)
        return false;
    struct bytes piece = bytes_from(packed, upload->sent_bytes);
    piece.size = MIN(piece.size, MIN(MAX_PIECE_BYTES, packed.size / MIN_PIECES + 1));
    const uint64_t numbers[] = {UPLOAD_PIECE, upload->term, node->outbound.boot,
                                upload->id,   packed.size,  upload->sent_bytes};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        pack_uint(out, numbers[i]);
    pack_binary(out, piece);
    network->end(network, upload->leader);
    upload->sent_bytes += piece.size;
    return true;
}

struct node_write *upload_advance(struct node *node, uint64_t leader, struct node_write *next)
{
    struct upload *upload = &node->outbound.upload;
    if (!upload->write || upload->term != node->gate.term)
        *upload = (struct upload){
            .write = next, .id = upload->id + 1, .term = node->gate.term, .leader = leader};
    struct node_write *write = upload->write;
    struct bytes packed = buffer_bytes(&write->packed_request->buffer);
    if (upload->confirmed_bytes == packed.size) {
        write->lane->upload_id = upload->id;
        upload->write = NULL;
        return write;
    }
    while (upload->sent_bytes < MIN(packed.size, upload->confirmed_bytes + WINDOW_BYTES))
        if (!send_piece(node, packed))
            break;
    return NULL;
}

void upload_confirm(struct node *node, uint64_t peer, uint64_t id, size_t size_bytes)
{
    struct upload *upload = &node->outbound.upload;
    if (!upload->write || id != upload->id || peer != upload->leader ||
        size_bytes > upload->write->packed_request->buffer.size)
        return;
    /* With less than before, the leader has given up waiting for the rest. */
    if (size_bytes < upload->confirmed_bytes || size_bytes > upload->sent_bytes)
        upload->sent_bytes = size_bytes;
    upload->confirmed_bytes = size_bytes;
}

/* If this is lost, or the write had been uploaded already, the leader's own deadline does it. */
void upload_abandon(struct node *node, const struct node_write *write)
{
    struct upload *upload = &node->outbound.upload;
    if (upload->write != write)
        return;
    upload->write = NULL;
    FRAME_SEND(node->options.consensus.network, upload->leader, FRAME_UPLOAD, UPLOAD_ABANDON,
               upload->term, node->outbound.boot, upload->id);
}

#include "consensus/link.h"

#include <inttypes.h>
#include <utlist.h>

#include "consensus/wire.h"
#include "net/certificates.h"

#define FRAME_MAX_BYTES (KIB * MIB)
#define GUEST_FRAME_MAX_BYTES KIB

#define KEEPALIVE_MS 500
#define SILENCE_MS 3000
#define GUEST_MS 10000
#define WARNING_INTERVAL_MS 10000

/* Accepted connections that have not shown a certificate. */
#define MAX_STRANGERS 64

static struct link *link_of(struct stream *stream)
{
    return CONTAINER_OF(stream, struct link, stream);
}

static struct link *find_up(struct network *network, uint64_t peer)
{
    struct link *link = CONTAINER_OF(network, struct links, network)->all;
    while (link && !(link->peer == peer && link->state == LINK_UP && !link->stream.closing))
        link = link->next;
    return link;
}

static struct buffer *begin_frame(struct network *network, uint64_t peer)
{
    struct link *link = find_up(network, peer);
    if (!link)
        return NULL;
    link->frame_start = wire_begin(stream_output(&link->stream));
    return &link->stream.output;
}

static void end_frame(struct network *network, uint64_t peer)
{
    struct link *link = find_up(network, peer);
    wire_end(&link->stream.output, link->frame_start);
}

static size_t backlog(struct network *network, uint64_t peer)
{
    struct link *link = find_up(network, peer);
    return link ? stream_backlog(&link->stream) : SIZE_MAX;
}

static void flush(struct network *network)
{
    streams_flush(CONTAINER_OF(network, struct links, network)->options.streams);
}

/* What a stranger or a stray node causes, it can cause many times a second. */
static void complain(struct link *link, const char *why)
{
    struct links *links = link->links;
    dialer_back_off(links, link->peer);
    if (links_now_ms(links) < links->next_warning_ms)
        return;
    links->next_warning_ms = links_now_ms(links) + WARNING_INTERVAL_MS;
    if (link->peer)
        log_line(LOG_WARNING, "no link with node %" PRIu64 ": %s", link->peer, why);
    else
        log_line(LOG_WARNING, "turned away a connection to the peer port: %s", why);
}

static void drop(struct link *link, const char *why)
{
    complain(link, why);
    stream_close(&link->stream);
}

static void part_with(struct link *link, struct bytes last_frame)
{
    link->state = LINK_PARTING;
    link->opened_ms = links_now_ms(link->links);
    wire_add(stream_output(&link->stream), last_frame);
    stream_finish(&link->stream);
}

static bool turn_away_if_removed(struct link *link)
{
    const struct links_options *options = &link->links->options;
    if (!options->is_removed(options->context, link->peer))
        return false;
    log_line(LOG_INFO, "turning away node %" PRIu64 ", which has been removed", link->peer);
    struct buffer frame = {0};
    pack_array(&frame, 1);
    pack_uint(&frame, FRAME_REMOVED);
    part_with(link, buffer_bytes(&frame));
    buffer_free(&frame);
    return true;
}

static void bring_up(struct link *link)
{
    struct links *links = link->links;
    /* Nothing from the old link may arrive after anything from the new one. */
    struct link *old = find_up(&links->network, link->peer);
    if (old)
        stream_close(&old->stream);
    link->state = LINK_UP;
    log_line(LOG_INFO, "linked to node %" PRIu64, link->peer);
    links->options.on_up(links->options.context, link->peer);
}

static void on_open(struct stream *stream)
{
    struct link *link = link_of(stream);
    uint64_t self = link->links->options.id;
    const X509 *certificate = SSL_get0_peer_certificate(stream->tls);
    uint64_t id = certificate_node_id(certificate);
    bool is_ours = link->peer;
    if (!is_ours && !certificate) {
        link->state = LINK_GUEST;
        return;
    }
    if (is_ours ? id != link->peer : !id || id == self) {
        drop(link, "its certificate names another node");
        return;
    }
    link->peer = id;
    if (turn_away_if_removed(link))
        return;
    if (is_ours == (id < self))
        bring_up(link);
    else if (is_ours)
        link->state = LINK_KNOCKING;
    else
        stream_close(stream);
}

static bool deliver(struct link *link, struct bytes frame)
{
    const struct links_options *options = &link->links->options;
    if (link->peer)
        return !frame.size || options->on_frame(options->context, link->peer, frame);
    if (link->state != LINK_GUEST)
        return false;
    link->state = LINK_GUEST_WAITING;
    options->on_guest(options->context, link->serial, frame);
    return true;
}

/* Returns how much of `data` was whole frames. */
static size_t deliver_frames(struct link *link, struct bytes data)
{
    size_t used = 0, max_bytes = link->peer ? FRAME_MAX_BYTES : GUEST_FRAME_MAX_BYTES;
    while (!link->stream.closing && data.size - used >= WIRE_HEADER_BYTES) {
        struct bytes frame = {data.data + used + WIRE_HEADER_BYTES, 0};
        const char *problem = wire_read_header(data.data + used, max_bytes, &frame.size);
        if (problem)
            drop(link, problem);
        else if (frame.size > data.size - used - WIRE_HEADER_BYTES)
            break;
        else if (!deliver(link, frame))
            drop(link, "a frame is malformed");
        else
            used += WIRE_HEADER_BYTES + frame.size;
    }
    return used;
}

static void on_data(struct stream *stream, struct bytes data)
{
    struct link *link = link_of(stream);
    if (!link->partial.size) {
        buffer_add(&link->partial, bytes_from(data, deliver_frames(link, data)));
        return;
    }
    buffer_add(&link->partial, data);
    buffer_drop_front(&link->partial, deliver_frames(link, buffer_bytes(&link->partial)));
}

static void on_closed(struct stream *stream)
{
    struct link *link = link_of(stream);
    if (stream->tls_problem)
        complain(link, stream->tls_problem);
    else if (link->state == LINK_UP && !link->links->stopping)
        log_line(LOG_INFO, "lost the link to node %" PRIu64, link->peer);
    DL_DELETE(link->links->all, link);
    buffer_free(&link->partial);
    free(link);
}

const struct stream_handler link_handler = {on_open, on_data, NULL, on_closed, false};

struct link *link_add(struct links *links, uint64_t peer)
{
    struct link *link = NEW(struct link);
    link->links = links;
    link->peer = peer;
    link->serial = ++links->last_serial;
    link->opened_ms = links_now_ms(links);
    DL_APPEND(links->all, link);
    return link;
}

static void on_connection(uv_stream_t *listener, int status)
{
    struct links *links = CONTAINER_OF(listener, struct links, listener);
    /* The oldest gives way, so that strangers can use up neither our descriptors nor the port. */
    size_t strangers = 0;
    struct link *oldest = NULL;
    for (struct link *link = links->all; link; link = link->next)
        if (!link->peer && !link->stream.closing && !strangers++)
            oldest = link;
    if (strangers >= MAX_STRANGERS)
        stream_close(&oldest->stream);
    if (!status)
        stream_accept(&link_add(links, 0)->stream, links->options.streams, &links->listener,
                      &link_handler, links->tls);
}

static void set_members(struct network *network, const struct members *members)
{
    struct links *links = CONTAINER_OF(network, struct links, network);
    links->members = *members;
    memset(links->next_dial_ms, 0, sizeof links->next_dial_ms);

    const struct member *self = members_find(members, links->options.id);
    const char *address =
        links->options.listen_address[0] || !self ? links->options.listen_address : self->address;
    if (links->listening || links->stopping || !address[0])
        return;
    links->listening = true;
    const char *problem =
        streams_listen(links->options.streams, &links->listener, address, on_connection);
    if (problem)
        fatal("cannot listen for peers on %s: %s", address, problem);
}

void links_answer_guest(struct links *links, uint64_t guest, struct bytes frame)
{
    struct link *link;
    DL_SEARCH_SCALAR(links->all, link, serial, guest);
    if (link && !link->stream.closing)
        part_with(link, frame);
}

static bool is_overdue(const struct link *link, uint64_t now_ms)
{
    if (link->state == LINK_UP)
        return now_ms - link->stream.last_read_ms > SILENCE_MS;
    return now_ms - link->opened_ms > (link->state == LINK_GUEST_WAITING ? GUEST_MS : SILENCE_MS);
}

void links_tick(struct links *links)
{
    uint64_t now_ms = links_now_ms(links);
    /* After a stall of our own, the others get a chance to be read first. */
    bool stalled = now_ms - links->last_tick_ms > SILENCE_MS / 2;
    links->last_tick_ms = now_ms;
    for (struct link *link = links->all; link; link = link->next) {
        if (!stalled && is_overdue(link, now_ms))
            stream_close(&link->stream);
        else if (link->state == LINK_UP && !link->stream.closing && !turn_away_if_removed(link) &&
                 !stream_backlog(&link->stream) &&
                 now_ms - link->stream.last_written_ms > KEEPALIVE_MS)
            wire_add(stream_output(&link->stream), NO_BYTES);
    }
    dialer_tick(links);
}

struct links *links_open(const struct links_options *options)
{
    struct links *links = NEW(struct links);
    links->network = (struct network){begin_frame, end_frame, backlog, set_members, flush};
    links->options = *options;
    return links;
}

void links_set_tls(struct links *links, SSL_CTX *tls)
{
    SSL_CTX_free(links->tls);
    links->tls = tls;
}

struct network *links_network(struct links *links)
{
    return &links->network;
}

void links_stop(struct links *links)
{
    links->stopping = true;
    if (links->listening)
        uv_close((uv_handle_t *)&links->listener, NULL);
    for (struct link *link = links->all; link; link = link->next)
        stream_close(&link->stream);
}

void links_free(struct links *links)
{
    ASSERT(!links->all && !links->lookups);
    SSL_CTX_free(links->tls);
    free(links);
}

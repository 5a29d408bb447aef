/* On the wire a frame is its size in 4 bytes, the format version in 1, then its msgpack. An empty
 * frame shows that the link is alive. */
#include "consensus/links.h"

#include <inttypes.h>
#include <utlist.h>

#include "base/seal.h"
#include "net/address.h"
#include "net/certificates.h"

#define SIZE_BYTES 4
#define HEADER_BYTES 5
#define FRAME_MAX_BYTES (KIB * MIB)

#define KEEPALIVE_MS 500
#define SILENCE_MS 3000
#define REDIAL_MS 50

/* Accepted connections that have not shown a certificate yet. */
#define MAX_STRANGERS 64

struct link {
    struct stream stream;
    struct links *links;
    uint64_t peer; /* 0 until an accepted link's handshake ends */
    bool up;
    struct buffer partial;
    size_t frame_start;
    struct link *prev, *next;
};

struct dialing {
    uv_getaddrinfo_t request;
    struct links *links;
    uint64_t peer;
    struct dialing *prev, *next;
};

struct links {
    struct network network;
    struct links_options options;
    uv_tcp_t listener;
    struct members members;
    struct link *all;
    struct dialing *dialings;
    uint64_t next_dial_ms, last_tick_ms;
    bool stopping;
};

static struct link *link_of(struct stream *stream)
{
    return CONTAINER_OF(stream, struct link, stream);
}

static struct link *find_up(struct network *network, uint64_t peer)
{
    struct link *link = CONTAINER_OF(network, struct links, network)->all;
    while (link && !(link->peer == peer && link->up && !link->stream.closing))
        link = link->next;
    return link;
}

static struct buffer *begin_on(struct link *link)
{
    struct buffer *out = stream_output(&link->stream);
    link->frame_start = out->size;
    buffer_extend(out, HEADER_BYTES)[SIZE_BYTES] = FORMAT_VERSION;
    return out;
}

static void end_on(struct link *link)
{
    struct buffer *out = stream_output(&link->stream);
    bytes_put_number(out->data + link->frame_start, SIZE_BYTES,
                     out->size - link->frame_start - HEADER_BYTES);
}

static struct buffer *begin_frame(struct network *network, uint64_t peer)
{
    struct link *link = find_up(network, peer);
    return link ? begin_on(link) : NULL;
}

static void end_frame(struct network *network, uint64_t peer)
{
    end_on(find_up(network, peer));
}

static size_t backlog(struct network *network, uint64_t peer)
{
    struct link *link = find_up(network, peer);
    return link ? stream_backlog(&link->stream) : SIZE_MAX;
}

static void set_members(struct network *network, const struct members *members)
{
    CONTAINER_OF(network, struct links, network)->members = *members;
}

static void drop(struct link *link, const char *why)
{
    log_line(LOG_WARNING, "dropping the link to node %" PRIu64 ": %s", link->peer, why);
    stream_close(&link->stream);
}

static void on_open(struct stream *stream)
{
    struct link *link = link_of(stream);
    struct links *links = link->links;
    uint64_t id = certificate_node_id(SSL_get0_peer_certificate(stream->tls));
    if (link->peer ? id != link->peer : id <= links->options.id) {
        drop(link, "another node answered");
        return;
    }
    /* Nothing from the old link may arrive after anything from the new one. */
    struct link *old = find_up(&links->network, id);
    if (old)
        stream_close(&old->stream);
    link->peer = id;
    link->up = true;
    log_line(LOG_INFO, "linked to node %" PRIu64, id);
    links->options.on_up(links->options.context, id);
}

/* Returns how much of `data` was whole frames. */
static size_t deliver_frames(struct link *link, struct bytes data)
{
    const struct links_options *options = &link->links->options;
    size_t used = 0;
    while (!link->stream.closing && data.size - used >= HEADER_BYTES) {
        const char *header = data.data + used;
        struct bytes frame = {header + HEADER_BYTES, bytes_get_number(header, SIZE_BYTES)};
        if (header[SIZE_BYTES] != FORMAT_VERSION)
            drop(link, "it speaks another format version");
        else if (frame.size > FRAME_MAX_BYTES)
            drop(link, "a frame is too large");
        else if (frame.size > data.size - used - HEADER_BYTES)
            break;
        else if (frame.size && !options->on_frame(options->context, link->peer, frame))
            drop(link, "a frame is malformed");
        else
            used += HEADER_BYTES + frame.size;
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
    if (link->up && !link->links->stopping)
        log_line(LOG_INFO, "lost the link to node %" PRIu64, link->peer);
    DL_DELETE(link->links->all, link);
    buffer_free(&link->partial);
    free(link);
}

static const struct stream_handler handler = {on_open, on_data, NULL, on_closed, false};

static struct link *add_link(struct links *links, uint64_t peer)
{
    struct link *link = NEW(struct link);
    link->links = links;
    link->peer = peer;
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
        stream_accept(&add_link(links, 0)->stream, links->options.streams, &links->listener,
                      &handler, links->options.tls);
}

static void on_resolved(uv_getaddrinfo_t *request, int status, struct addrinfo *found)
{
    struct dialing *dialing = CONTAINER_OF(request, struct dialing, request);
    struct links *links = dialing->links;
    if (!status && !links->stopping)
        stream_connect(&add_link(links, dialing->peer)->stream, links->options.streams,
                       found->ai_addr, &handler, links->options.tls);
    uv_freeaddrinfo(found);
    DL_DELETE(links->dialings, dialing);
    free(dialing);
}

static void dial(struct links *links, const struct member *member)
{
    struct link *link;
    struct dialing *dialing;
    struct address address;
    DL_SEARCH_SCALAR(links->all, link, peer, member->id);
    DL_SEARCH_SCALAR(links->dialings, dialing, peer, member->id);
    if (link || dialing || !address_split(member->address, &address))
        return;
    dialing = NEW(struct dialing);
    *dialing = (struct dialing){.links = links, .peer = member->id};
    if (uv_getaddrinfo(links->options.streams->loop, &dialing->request, on_resolved, address.host,
                       address.port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}))
        free(dialing);
    else
        DL_APPEND(links->dialings, dialing);
}

void links_tick(struct links *links)
{
    uint64_t now_ms = uv_now(links->options.streams->loop);
    /* After a stall of our own, the others get a chance to be read first. */
    bool stalled = now_ms - links->last_tick_ms > SILENCE_MS / 2;
    links->last_tick_ms = now_ms;
    for (struct link *link = links->all; link; link = link->next) {
        if (!stalled && now_ms - link->stream.last_read_ms > SILENCE_MS) {
            stream_close(&link->stream);
        } else if (link->up && !stream_backlog(&link->stream) &&
                   now_ms - link->stream.last_written_ms > KEEPALIVE_MS) {
            begin_on(link);
            end_on(link);
        }
    }
    if (now_ms < links->next_dial_ms)
        return;
    links->next_dial_ms = now_ms + REDIAL_MS;
    for (size_t i = 0; i < links->members.count; i++)
        if (links->members.items[i].id < links->options.id)
            dial(links, &links->members.items[i]);
}

struct links *links_open(const struct links_options *options)
{
    struct links *links = NEW(struct links);
    links->network = (struct network){begin_frame, end_frame, backlog, set_members};
    links->options = *options;
    return links;
}

void links_listen(struct links *links, const char *address)
{
    const char *problem =
        streams_listen(links->options.streams, &links->listener, address, on_connection);
    if (problem)
        fatal("cannot listen for peers on %s: %s", address, problem);
}

struct network *links_network(struct links *links)
{
    return &links->network;
}

void links_stop(struct links *links)
{
    links->stopping = true;
    uv_close((uv_handle_t *)&links->listener, NULL);
    for (struct link *link = links->all; link; link = link->next)
        stream_close(&link->stream);
}

void links_free(struct links *links)
{
    ASSERT(!links->all && !links->dialings);
    free(links);
}

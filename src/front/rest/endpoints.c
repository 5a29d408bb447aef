/* Where clients can reach the members that this node hears from. It needs no quorum. */
#include "front/rest/exchange.h"

static const char *url_of(struct node *node, const struct member *member)
{
    const struct report *report = node_report(node, member->id);
    return report && !report->is_leaving ? report->client_url : "";
}

void get_endpoints(struct exchange *exchange)
{
    const struct members *members = node_status(exchange->node).members;
    const char *urls[MEMBERS_MAX];
    json_open(&exchange->json, '{');
    JSON_OPEN(&exchange->json, "endpoints", '[');
    for (size_t i = 0; i < members->count; i++) {
        urls[i] = url_of(exchange->node, &members->items[i]);
        size_t first = 0; /* several may advertise one proxy */
        while (strcmp(urls[first], urls[i]) != 0)
            first++;
        if (urls[i][0] && first == i)
            json_string(&exchange->json, bytes_of(urls[i]));
    }
    json_close(&exchange->json, ']');
    json_close(&exchange->json, '}');
    respond(exchange, 200, CONTENT_JSON);
}

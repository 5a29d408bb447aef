/* api: blocking requests to a cluster's HTTP interface. */
#pragma once

#include "base/json.h"

struct api_client {
    VECTOR(struct bytes) urls;
    struct bytes token;
    const char *authority_file; /* to trust in place of the system's; may be NULL */
};

/* `urls` is a comma-separated list. Free the client on failure too. */
bool api_init(struct api_client *client, const char *urls, const char *token, struct error *error);
void api_free(struct api_client *client);

struct call {
    const char *method, *path;
    struct bytes body; /* JSON, or empty */
    struct arena *arena;
    /* Optional. Takes the body of a success as it comes. Return false to give up. */
    bool (*on_piece)(struct call *call, struct bytes piece);
    value answer; /* null unless the response is JSON */
};

/* Asks one node. A node that was not reached is ERR_UNREACHABLE. A request other than a GET whose
 * answer was lost is ERR_OUTCOME_UNKNOWN. */
bool api_call_node(const struct api_client *client, const char *url, struct call *call,
                   struct error *error);

/* Asks the nodes in turn, for as long as it is sure that the request had no effect. */
bool api_call(const struct api_client *client, struct call *call, struct error *error);

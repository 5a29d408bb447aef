/* ids: requests for counters and ids, and their answers, as both front ends spell them. */
#pragma once

#include "front/access.h"
#include "node/id_source.h"
#include "state/counters.h"

/* Checks the name and the right too. The request's arguments live in `arena`. */
bool count_request_make(struct arena *arena, const struct identity *identity, struct bytes name,
                        enum count_deed deed, int64_t amount, struct request *request,
                        struct error *error);

/* Reads `by`, or for a segment `count`. */
bool read_count_amount(const value *message, int64_t *amount, bool *is_segment,
                       struct error *error);

/* Writes `value`, and for a segment `first` and `last`. */
void write_counted(struct json *json, struct counted counted, bool is_segment);

enum id_kind {
    ID_SNOWFLAKE,
    ID_UUID4,
    ID_UUID7
};

/* The caller owns this, and sets `order.on_done`. */
struct id_request {
    struct id_order order;
    enum id_kind kind;
};

/* Reads `kind` and `count`. */
bool id_request_read(const value *message, struct id_request *request, struct error *error);

/* What it counts for against its user's rate. */
uint64_t id_request_cost_ns(const struct id_request *request);

/* It may end before this returns. Cancelling one that has ended does nothing. */
void id_request_start(struct front *front, struct id_request *request);
void id_request_cancel(struct front *front, struct id_request *request);

/* Writes `ids`, for a request that has ended well. */
void write_ids(struct json *json, const struct id_request *request);

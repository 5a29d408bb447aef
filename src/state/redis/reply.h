/* reply: writes RESP2 or RESP3. */
#pragma once

#include "base/buffer.h"

struct reply {
    struct buffer *out;
    bool is_resp3;
};

void reply_integer(struct reply reply, int64_t number);
void reply_bulk(struct reply reply, struct bytes text);
void reply_double(struct reply reply, double number);

/* For people to read. */
void reply_prose(struct reply reply, struct bytes text);

void reply_null(struct reply reply);
void reply_null_array(struct reply reply);

/* Their items follow. A map has two for each of its `count`. */
void reply_array(struct reply reply, size_t count);
void reply_map(struct reply reply, size_t count);
void reply_push(struct reply reply, size_t count);

/* Line breaks become spaces, so that users' text cannot forge a reply. An error starts with its
 * code, such as ERR. */
void reply_status(struct reply reply, struct bytes text);
void reply_error_text(struct reply reply, struct bytes text);
void reply_error(struct reply reply, const char *format, ...) PRINTF_LIKE(2);

static inline void reply_ok(struct reply reply)
{
    reply_status(reply, BYTES("OK"));
}

/* Yields false: `return REJECT(reply, "ERR why")`. */
#define REJECT(...) (reply_error(__VA_ARGS__), false)

/* The two arguments that "%.*s" takes, for the start of what a client sent. */
#define EXCERPT(b) (int)MIN((b).size, 128), (b).size ? (b).data : ""

#define SYNTAX_ERROR "ERR syntax error"

/* error: why a request was not carried out. The names reach clients and the log, so they last. */
#pragma once

#include "base/bytes.h"
#include "base/logging.h"

/* Each code with its HTTP status. All but ERR_OUTCOME_UNKNOWN mean that nothing changed. */
#define ERROR_CODES(X)                                 \
    X(ERR_INTERNAL, 500)                               \
    X(ERR_MESSAGE_BADLY_FORMED, 400)                   \
    X(ERR_OT_OP_BADLY_FORMED, 400)                     \
    X(ERR_OT_OP_NOT_APPLIED, 400)                      \
    X(ERR_DOC_TYPE_NOT_RECOGNIZED, 400)                \
    X(ERR_OP_VERSION_NEWER_THAN_CURRENT_SNAPSHOT, 409) \
    X(ERR_DOC_ALREADY_CREATED, 409)                    \
    X(ERR_DOC_WAS_DELETED, 409)                        \
    X(ERR_DOC_DOES_NOT_EXIST, 404)                     \
    X(ERR_ROW_LOCKED, 423)                             \
    X(ERR_LOCK_REQUIRED, 423)                          \
    X(ERR_LOCKED, 423)                                 \
    X(ERR_TRANSACTION_ABORTED, 409)                    \
    X(ERR_TRANSACTION_COMMITTED, 409)                  \
    X(ERR_CURSOR_EXPIRED, 410)                         \
    X(ERR_SUBMIT_TRANSFORM_OPS_NOT_FOUND, 410)         \
    X(ERR_HISTORY_TRIMMED, 410)                        \
    X(ERR_VERSION_MISMATCH, 409)                       \
    X(ERR_PRECONDITION_FAILED, 412)                    \
    X(ERR_IDEMPOTENCY_KEY_REUSED, 422)                 \
    X(ERR_WRONG_TYPE, 409)                             \
    X(ERR_TYPE_DOES_NOT_SUPPORT_PRESENCE, 400)         \
    X(ERR_QUERY_BADLY_FORMED, 400)                     \
    X(ERR_STALE_FENCE, 409)                            \
    X(ERR_SESSION_EXPIRED, 409)                        \
    X(ERR_LIMIT_EXCEEDED, 413)                         \
    X(ERR_UNAUTHORIZED, 401)                           \
    X(ERR_FORBIDDEN, 403)                              \
    X(ERR_NOT_FOUND, 404)                              \
    X(ERR_METHOD_NOT_ALLOWED, 405)                     \
    X(ERR_NOT_SUPPORTED, 501)                          \
    X(ERR_CHANGE_REFUSED, 409)                         \
    X(ERR_CLUSTER_RESTORED, 409)                       \
    X(ERR_DISK_FULL, 507)                              \
    X(ERR_UNREACHABLE, 503)                            \
    X(ERR_NO_QUORUM, 503)                              \
    X(ERR_QUOTA_EXCEEDED, 429)                         \
    X(ERR_REQUEST_TIMEOUT, 408)                        \
    X(ERR_OUTCOME_UNKNOWN, 503)

enum error_code {
    NO_ERROR,
#define X(name, status) name,
    ERROR_CODES(X)
#undef X
};

struct error {
    enum error_code code;
    char message[320];
};

const char *error_name(enum error_code code);
enum error_code error_from_name(struct bytes name);
int error_http_status(enum error_code code);
void error_set(struct error *error, enum error_code code, const char *format, ...) PRINTF_LIKE(3);

/* Fills in the error and yields false: `return FAIL(error, code, "why")`. */
#define FAIL(...) (error_set(__VA_ARGS__), false)

/* script: what a Lua script sees of Redis, and how its result becomes a reply. */
#pragma once

#include "state/redis/run.h"
#include "state/redis/sandbox.h"

struct script {
    struct bytes digest, source;
    struct words keys, arguments;
    bool may_write;
};

/* The SHA-1 of a text, in hex. It lives in `digest`. */
struct bytes script_digest(struct bytes text, char digest[SCRIPT_DIGEST_BYTES]);

/* Both reply with an error and return false if it does not compile. The second replies anyway. */
bool script_compile(const struct call *call, const struct script *script);
bool script_run(const struct call *call, const struct script *script);

#include "state/redis/script.h"

#include <lauxlib.h>
#include <openssl/sha.h>

#include "state/redis/lua_library.h"
#include "state/redis/lua_replies.h"
#include "state/redis/redis.h"

#define MESSAGE_MAX_BYTES 800

struct redis_engine {
    struct sandbox *sandbox;
};

/* The sandbox may leave at any moment, so all that must be freed is here. */
struct execution {
    struct sandbox_job job;
    const struct call *call;
    const struct script *script;
    bool only_compiles, has_compiled;
    int failed_line;
    VECTOR(struct bytes) words; /* of the command that the script calls */
    struct buffer answer;       /* to that */
};

static struct execution *current_execution(void)
{
    return CONTAINER_OF(sandbox_job(), struct execution, job);
}

struct bytes script_digest(struct bytes text, char digest[SCRIPT_DIGEST_BYTES])
{
    uint8_t sum[SHA_DIGEST_LENGTH];
    SHA1((const uint8_t *)text.data, text.size, sum);
    for (size_t i = 0; i < SCRIPT_DIGEST_BYTES; i++)
        digest[i] = "0123456789abcdef"[sum[i / 2] >> (i % 2 ? 0 : 4) & 0xf];
    return (struct bytes){digest, SCRIPT_DIGEST_BYTES};
}

/* Lua's own text for a number has only 14 digits. False if something is neither. */
static bool make_strings(lua_State *lua)
{
    for (int i = 1; i <= lua_gettop(lua); i++) {
        if (lua_type(lua, i) == LUA_TNUMBER) {
            struct digits digits;
            struct bytes text = word_of_double(lua_tonumber(lua, i), &digits);
            lua_pushlstring(lua, text.data, text.size);
            lua_replace(lua, i);
        } else if (lua_type(lua, i) != LUA_TSTRING) {
            return false;
        }
    }
    return true;
}

static void answer(struct execution *execution, bool are_strings)
{
    struct call call = {.words = execution->words.items,
                        .count = execution->words.count,
                        .reply.out = &execution->answer,
                        .run = execution->call->run};
    execution->answer.size = 0;
    if (!call.count)
        reply_error(call.reply, "ERR Please specify at least one argument for this redis lib call");
    else if (!are_strings)
        reply_error(call.reply, "ERR Lua redis lib command arguments must be strings or integers");
    else if (!(call.command = command_find(call.words[0])))
        reply_error(call.reply, "ERR Unknown Redis command called from script: '%.*s'",
                    EXCERPT(call.words[0]));
    else if (call.command->traits & COMMAND_SCRIPTS)
        reply_error(call.reply, "ERR This Redis command is not allowed from script");
    else if (call.command->traits & COMMAND_WRITES && !execution->script->may_write)
        reply_error(call.reply, "ERR Write commands are not allowed from read-only scripts.");
    else
        run_call(&call);
}

/* redis.pcall */
static int try_command(lua_State *lua)
{
    struct execution *execution = current_execution();
    bool are_strings = make_strings(lua);
    sandbox_enter_shelter();
    execution->words.count = 0;
    for (int i = 1; i <= lua_gettop(lua); i++)
        VECTOR_PUSH(execution->words, are_strings ? lua_bytes_at(lua, i) : NO_BYTES);
    answer(execution, are_strings);
    if (execution->call->run->overlay.excess)
        sandbox_abandon();
    sandbox_leave_shelter();
    struct bytes reply = buffer_bytes(&execution->answer);
    lua_push_reply(lua, &reply);
    return 1;
}

/* redis.call */
static int call_command(lua_State *lua)
{
    try_command(lua);
    return current_execution()->answer.data[0] == '-' ? lua_error(lua) : 1;
}

static struct bytes check_string(lua_State *lua)
{
    luaL_checkstring(lua, 1);
    return lua_bytes_at(lua, 1);
}

static int make_status(lua_State *lua)
{
    lua_push_tagged(lua, "ok", check_string(lua));
    return 1;
}

/* The first of several words is the code. */
static int make_error(lua_State *lua)
{
    struct bytes text = check_string(lua);
    const char *words = text.data + bytes_start_with(text, BYTES("-"));
    lua_pushfstring(lua, strchr(words, ' ') ? "%s" : "ERR %s", words);
    lua_push_tagged(lua, "err", lua_bytes_at(lua, -1));
    return 1;
}

static int make_digest(lua_State *lua)
{
    char digest[SCRIPT_DIGEST_BYTES];
    struct bytes text = check_string(lua);
    if (text.size > REDIS_REPLY_MAX_BYTES)
        return luaL_argerror(lua, 1, "string too long");
    sandbox_enter_shelter();
    script_digest(text, digest);
    sandbox_leave_shelter();
    lua_pushlstring(lua, digest, sizeof digest);
    return 1;
}

static int ignore(lua_State *lua)
{
    (void)lua;
    return 0;
}

static int agree(lua_State *lua)
{
    lua_pushboolean(lua, true);
    return 1;
}

static void furnish(lua_State *lua)
{
    static const char *const levels[] = {"LOG_DEBUG", "LOG_VERBOSE", "LOG_NOTICE", "LOG_WARNING"};
    static const luaL_Reg functions[] = {{"call", call_command},        {"pcall", try_command},
                                         {"status_reply", make_status}, {"error_reply", make_error},
                                         {"sha1hex", make_digest},      {"log", ignore},
                                         {"replicate_commands", agree}, {NULL, NULL}};
    lua_library_open(lua);
    luaL_register(lua, "redis", functions);
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        lua_pushinteger(lua, (lua_Integer)i);
        lua_setfield(lua, -2, levels[i]);
    }
    lua_library_seal(lua);
}

static void set_words(lua_State *lua, const char *name, struct words words)
{
    lua_pushstring(lua, name);
    lua_createtable(lua, (int)words.count, 0);
    for (size_t i = 0; i < words.count; i++) {
        lua_pushlstring(lua, words.items[i].data, words.items[i].size);
        lua_rawseti(lua, -2, (int)i + 1);
    }
    lua_rawset(lua, LUA_GLOBALSINDEX);
}

static int note_failed_line(lua_State *lua)
{
    lua_Debug frame = {.currentline = -1};
    for (int level = 1; frame.currentline < 0 && lua_getstack(lua, level, &frame); level++)
        lua_getinfo(lua, "l", &frame);
    current_execution()->failed_line = frame.currentline;
    return 1;
}

static void give_failure(lua_State *lua, const struct execution *execution)
{
    struct reply reply = execution->call->reply;
    struct bytes text = BYTES("unknown error");
    const char *code = lua_find_tagged(lua, "err", &text) ? "" : "ERR ";
    if (lua_isstring(lua, -1))
        text = lua_bytes_at(lua, -1);
    text.size = MIN(text.size, MESSAGE_MAX_BYTES);
    sandbox_enter_shelter();
    if (execution->has_compiled)
        reply_error(reply, "%s%.*s script: %.*s, on @user_script:%d.", code, BYTES_ARGS(text),
                    BYTES_ARGS(execution->script->digest), execution->failed_line);
    else
        reply_error(reply, "ERR Error compiling script (new function): %.*s", BYTES_ARGS(text));
    sandbox_leave_shelter();
}

static void work(struct sandbox_job *job, lua_State *lua)
{
    struct execution *execution = CONTAINER_OF(job, struct execution, job);
    execution->has_compiled = lua_isfunction(lua, 1);
    if (execution->has_compiled && execution->only_compiles)
        return;
    set_words(lua, "KEYS", execution->script->keys);
    set_words(lua, "ARGV", execution->script->arguments);
    lua_pushcfunction(lua, note_failed_line);
    lua_insert(lua, 1);
    if (!execution->has_compiled || lua_pcall(lua, 0, 1, 1))
        give_failure(lua, execution);
    else
        lua_give_reply(lua, execution->call->run, execution->call->reply);
}

static struct sandbox *sandbox_of(struct state *state)
{
    if (!state->redis)
        state->redis = NEW(struct redis_engine);
    if (!state->redis->sandbox)
        state->redis->sandbox = sandbox_open(furnish);
    return state->redis->sandbox;
}

void redis_close(struct state *state)
{
    if (state->redis && state->redis->sandbox)
        sandbox_close(state->redis->sandbox);
    free(state->redis);
}

static bool execute(const struct call *call, const struct script *script, bool only_compiles)
{
    struct run *run = call->run;
    struct sandbox *sandbox = sandbox_of(run->state);
    struct execution execution = {.job = {script->digest, script->source, work, run->script_ns},
                                  .call = call,
                                  .script = script,
                                  .only_compiles = only_compiles};
    if (!sandbox)
        return REJECT(call->reply,
                      "ERR scripts need a CPU timer and 4 MiB of stack, which the leader lacks");
    enum sandbox_outcome outcome = sandbox_run(sandbox, &execution.job);
    run->script_ns = execution.job.time_left_ns;
    if (outcome == SANDBOX_OUT_OF_TIME)
        overlay_give_up(&run->overlay, "a script can run for 25 ms");
    else if (outcome == SANDBOX_OUT_OF_MEMORY)
        overlay_give_up(&run->overlay, "a script can allocate 16 MiB");
    VECTOR_FREE(execution.words);
    buffer_free(&execution.answer);
    return execution.has_compiled;
}

bool script_compile(const struct call *call, const struct script *script)
{
    return execute(call, script, true);
}

bool script_run(const struct call *call, const struct script *script)
{
    return execute(call, script, false);
}

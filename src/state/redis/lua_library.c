#include "state/redis/lua_library.h"

#include <lauxlib.h>
#include <lualib.h>
#include <math.h>

#include "base/crypto.h"
#include "state/redis/sandbox.h"

/* Lua's matcher recurses on the C stack for each item of a pattern. */
#define PATTERN_MAX_BYTES 4096

static int call_original(lua_State *lua)
{
    return lua_tocfunction(lua, lua_upvalueindex(1))(lua);
}

static int guard_pattern(lua_State *lua)
{
    luaL_argcheck(lua, lua_objlen(lua, 2) <= PATTERN_MAX_BYTES, 2, "pattern too long");
    return call_original(lua);
}

/* Lua counts the results in an int, which can overflow past its check. */
static int guard_unpack(lua_State *lua)
{
    luaL_checktype(lua, 1, LUA_TTABLE);
    int64_t first = luaL_optint(lua, 2, 1), last = luaL_optint(lua, 3, (int)lua_objlen(lua, 1));
    if (last - first >= LUAI_MAXCSTACK || last == INT_MAX)
        return luaL_error(lua, "too many results to unpack");
    return call_original(lua);
}

/* As in Redis, pcall gives the text of an error that redis.call has raised as a table. */
static int unwrap_error(lua_State *lua)
{
    int count = call_original(lua);
    if (lua_toboolean(lua, 1) || !lua_istable(lua, 2))
        return count;
    lua_pushliteral(lua, "err");
    lua_rawget(lua, 2);
    if (lua_isstring(lua, -1))
        lua_replace(lua, 2);
    lua_settop(lua, 2);
    return 2;
}

/* Lua's own generator is the C library's, which has a lock, and one state for all scripts. */
struct generator {
    unsigned short state[3];
    bool is_seeded;
};

static int seed_random(lua_State *lua)
{
    struct generator *generator = lua_touserdata(lua, lua_upvalueindex(1));
    unsigned seed = (unsigned)luaL_checkint(lua, 1);
    *generator = (struct generator){{1, (unsigned short)seed, (unsigned short)(seed >> 16)}, true};
    return 0;
}

static int draw_random(lua_State *lua)
{
    struct generator *generator = lua_touserdata(lua, lua_upvalueindex(1));
    sandbox_enter_shelter();
    if (!generator->is_seeded)
        random_fill(generator->state, sizeof generator->state);
    generator->is_seeded = true;
    double fraction = erand48(generator->state);
    sandbox_leave_shelter();

    int count = lua_gettop(lua);
    if (count) {
        double low = count > 1 ? luaL_checkint(lua, 1) : 1,
               high = luaL_checkint(lua, MIN(count, 2));
        luaL_argcheck(lua, low <= high, count, "interval is empty");
        lua_pushnumber(lua, low + floor(fraction * (high - low + 1)));
    } else {
        lua_pushnumber(lua, fraction);
    }
    return 1;
}

/* These three work on the table at the top of the stack. */

static void wrap(lua_State *lua, const char *name, lua_CFunction wrapper)
{
    lua_getfield(lua, -1, name);
    lua_pushcclosure(lua, wrapper, 1);
    lua_setfield(lua, -2, name);
}

static void withdraw(lua_State *lua, const char *name)
{
    lua_pushnil(lua);
    lua_setfield(lua, -2, name);
}

static void replace_generator(lua_State *lua)
{
    *(struct generator *)lua_newuserdata(lua, sizeof(struct generator)) = (struct generator){0};
    lua_pushvalue(lua, -1);
    lua_pushcclosure(lua, draw_random, 1);
    lua_setfield(lua, -3, "random");
    lua_pushcclosure(lua, seed_random, 1);
    lua_setfield(lua, -2, "randomseed");
}

/* Leaves its table on the stack. */
static void open_part(lua_State *lua, lua_CFunction open)
{
    lua_pushcfunction(lua, open);
    lua_call(lua, 0, 1);
}

void lua_library_open(lua_State *lua)
{
    static const char *const withdrawn[] = {"collectgarbage", "dofile",   "gcinfo",     "getfenv",
                                            "load",           "loadfile", "loadstring", "newproxy",
                                            "print",          "setfenv"};
    static const char *const matchers[] = {"find", "gmatch", "gsub", "match"};
    open_part(lua, luaopen_base);
    for (size_t i = 0; i < COUNT_OF(withdrawn); i++)
        withdraw(lua, withdrawn[i]);
    wrap(lua, "unpack", guard_unpack);
    wrap(lua, "pcall", unwrap_error);

    open_part(lua, luaopen_string);
    withdraw(lua, "dump");
    withdraw(lua, "gfind");
    for (size_t i = 0; i < COUNT_OF(matchers); i++)
        wrap(lua, matchers[i], guard_pattern);

    open_part(lua, luaopen_math);
    replace_generator(lua);
    open_part(lua, luaopen_table);
}

static int refuse_reading(lua_State *lua)
{
    return luaL_error(lua, "Script attempted to access nonexistent global variable '%s'",
                      luaL_checkstring(lua, 2));
}

static int refuse_writing(lua_State *lua)
{
    return luaL_error(lua, "Attempt to modify a readonly table");
}

void lua_library_seal(lua_State *lua)
{
    static const luaL_Reg guards[] = {
        {"__index", refuse_reading}, {"__newindex", refuse_writing}, {NULL, NULL}};
    lua_newtable(lua);
    luaL_register(lua, NULL, guards);
    lua_setmetatable(lua, LUA_GLOBALSINDEX);
}

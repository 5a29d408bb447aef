#include "state/redis/lua_replies.h"

#include "state/redis/sandbox.h"

#define REPLY_MAX_DEPTH 100

struct bytes lua_bytes_at(lua_State *lua, int index)
{
    struct bytes text;
    text.data = lua_tolstring(lua, index, &text.size);
    return text;
}

void lua_push_tagged(lua_State *lua, const char *tag, struct bytes text)
{
    lua_createtable(lua, 0, 1);
    lua_pushlstring(lua, text.data, text.size);
    lua_setfield(lua, -2, tag);
}

/* Pushes the field of the table at the top, and returns its type. No metamethod runs. */
static int push_field(lua_State *lua, const char *name)
{
    lua_pushstring(lua, name);
    lua_rawget(lua, -2);
    return lua_type(lua, -1);
}

bool lua_find_tagged(lua_State *lua, const char *tag, struct bytes *text)
{
    if (!lua_istable(lua, -1))
        return false;
    bool is_found = push_field(lua, tag) == LUA_TSTRING;
    if (is_found)
        *text = lua_bytes_at(lua, -1);
    lua_pop(lua, 1);
    return is_found;
}

void lua_push_reply(lua_State *lua, struct bytes *replies)
{
    struct bytes line = bytes_split(replies, '\n'), text = {line.data + 1, line.size - 2};
    char type = line.data[0];
    int64_t number;
    word_to_integer(text, &number);
    if (type == '+' || type == '-') {
        lua_push_tagged(lua, type == '+' ? "ok" : "err", text);
    } else if (type == ':') {
        lua_pushnumber(lua, (double)number);
    } else if (number < 0) {
        lua_pushboolean(lua, false);
    } else if (type == '$') {
        lua_pushlstring(lua, replies->data, (size_t)number);
        *replies = bytes_from(*replies, (size_t)number + 2);
    } else {
        lua_createtable(lua, (int)number, 0);
        for (int i = 1; i <= number; i++) {
            lua_push_reply(lua, replies);
            lua_rawseti(lua, -2, i);
        }
    }
}

/* Of the table at the top, up to its first nil. */
static int count_items(lua_State *lua)
{
    for (int count = 0;; count++) {
        lua_rawgeti(lua, -1, count + 1);
        bool has_ended = lua_isnil(lua, -1);
        lua_pop(lua, 1);
        if (has_ended)
            return count;
    }
}

/* Redis would give it one of RESP3's types. An empty array in its place would be a wrong answer. */
static bool asks_for_resp3(lua_State *lua)
{
    static const char *const tags[] = {"double", "map", "set", "big_number", "verbatim_string"};
    bool asks = false;
    for (size_t i = 0; i < COUNT_OF(tags); i++) {
        asks |= push_field(lua, tags[i]) != LUA_TNIL;
        lua_pop(lua, 1);
    }
    return asks;
}

/* Cuts off the fraction. What does not fit becomes the lowest, as in Redis on x86. */
static int64_t integer_of(double number)
{
    return number >= -0x1p63 && number < 0x1p63 ? (int64_t)number : INT64_MIN;
}

/* Writes the value at the top, but for its items, and returns how many it has. */
static int give_head(lua_State *lua, struct reply reply)
{
    int type = lua_type(lua, -1), count = 0;
    struct bytes text;
    bool is_error = lua_find_tagged(lua, "err", &text);
    bool is_status = !is_error && lua_find_tagged(lua, "ok", &text);
    if (type == LUA_TTABLE && !is_error && !is_status && !(count = count_items(lua)) &&
        asks_for_resp3(lua)) {
        is_error = true;
        text = BYTES("ERR a script cannot return RESP3's types");
    }
    sandbox_enter_shelter();
    if (is_error || is_status)
        (is_error ? reply_error_text : reply_status)(reply, text);
    else if (type == LUA_TTABLE)
        reply_array(reply, (size_t)count);
    else if (type == LUA_TSTRING)
        reply_bulk(reply, lua_bytes_at(lua, -1));
    else if (type == LUA_TNUMBER)
        reply_integer(reply, integer_of(lua_tonumber(lua, -1)));
    else if (type == LUA_TBOOLEAN && lua_toboolean(lua, -1))
        reply_integer(reply, 1);
    else
        reply_null(reply);
    sandbox_leave_shelter();
    return count;
}

static void give(lua_State *lua, struct run *run, struct reply reply, int depth)
{
    if (depth > REPLY_MAX_DEPTH || !lua_checkstack(lua, 2))
        overlay_give_up(&run->overlay, "a script's reply can be nested 100 deep");
    if (!run_check_reply(run, reply))
        sandbox_abandon();
    for (int i = 1, count = give_head(lua, reply); i <= count; i++) {
        lua_rawgeti(lua, -1, i);
        give(lua, run, reply, depth + 1);
        lua_pop(lua, 1);
    }
}

void lua_give_reply(lua_State *lua, struct run *run, struct reply reply)
{
    give(lua, run, reply, 0);
}

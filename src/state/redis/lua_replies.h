/* lua_replies: turns replies into Lua's values and back, as Redis does. Only within a sandbox. */
#pragma once

#include <lua.h>

#include "state/redis/run.h"

/* Empty unless it is a string or a number. */
struct bytes lua_bytes_at(lua_State *lua, int index);

/* Pushes a table with that one field. */
void lua_push_tagged(lua_State *lua, const char *tag, struct bytes text);

/* Whether the value at the top is a table with a string in that field. */
bool lua_find_tagged(lua_State *lua, const char *tag, struct bytes *text);

/* Pushes the first reply of `replies`, which is our own RESP2, and moves past it. */
void lua_push_reply(lua_State *lua, struct bytes *replies);

/* Replies with the value at the top. */
void lua_give_reply(lua_State *lua, struct run *run, struct reply reply);

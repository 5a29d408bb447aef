/* lua_library: the part of Lua's standard library that a script gets. */
#pragma once

#include <lua.h>

void lua_library_open(lua_State *lua);

/* From then on, a script that reads a global which does not exist, or makes one, fails. */
void lua_library_seal(lua_State *lua);

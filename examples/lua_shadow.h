/* Keeps libprof's shadow stacks in step with an unmodified Lua 5.4, by way of its debug hook. It is
 * written for one Lua state on each thread. Copy it into your own host. */
#ifndef LUA_SHADOW_H
#define LUA_SHADOW_H

#include <lua.h>
#include <stdbool.h>

/* Call it before any script runs. A caller's line is always known. `every_line` makes the running
 * function's line known too, at a much higher cost. */
void shadow_attach(lua_State *state, bool every_line);

/* Call it where C code has got control back from lua_pcall or lua_resume, as Lua calls no hook for
 * the frames that an error or a yield leaves. */
void shadow_catch_up(lua_State *state);

#endif

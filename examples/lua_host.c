/* A program that embeds Lua, with Lua's functions and lines among its C frames:
 *
 *     lua_host lines examples/split.lua prof.log
 *     prof report --tree prof.log
 *     prof report --script-only --lines prof.log
 *
 * lua_shadow.c does the work. The mode "calls" is cheaper, and "native" leaves Lua's frames out. */
#include "lua_shadow.h"

#include <prof/prof.h>

#include <fcntl.h>
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <string.h>

static volatile lua_Integer sink;

/* crunch(n) spends its time in C. */
static int host_crunch(lua_State *state)
{
    lua_Integer steps = luaL_checkinteger(state, 1);
    for (lua_Integer i = 0; i < steps; i++) {
        sink = (sink * 31 + i) & 0xffffff;
    }
    return 0;
}

/* times(n, f) calls back into Lua. */
static int host_times(lua_State *state)
{
    for (lua_Integer left = luaL_checkinteger(state, 1); left > 0; left--) {
        lua_pushvalue(state, 2);
        lua_call(state, 0, 0);
    }
    return 0;
}

/* try(f) catches an error in C, and then has some cleaning up to do. */
static int host_try(lua_State *state)
{
    bool has_failed = lua_pcall(state, 0, 0, 0) != LUA_OK;
    shadow_catch_up(state);
    for (int i = 0; has_failed && i < 1000000; i++) {
        sink = i;
    }
    lua_pushboolean(state, !has_failed);
    return 1;
}

__attribute__((noinline)) static int run_script(lua_State *state, const char *path)
{
    int status = luaL_dofile(state, path);
    shadow_catch_up(state);
    if (status != LUA_OK) {
        fprintf(stderr, "%s\n", lua_tostring(state, -1));
    }
    return status;
}

int main(int argc, char **argv)
{
    const char *mode = argc >= 3 ? argv[1] : "";
    bool every_line = strcmp(mode, "lines") == 0;
    bool has_shadow = every_line || strcmp(mode, "calls") == 0;
    if (!has_shadow && strcmp(mode, "native") != 0) {
        fprintf(stderr, "usage: %s lines|calls|native SCRIPT [LOG]\n", argv[0]);
        return 2;
    }
    lua_State *state = luaL_newstate();
    if (!state) {
        return 1;
    }
    luaL_openlibs(state);
    lua_register(state, "crunch", host_crunch);
    lua_register(state, "times", host_times);
    lua_register(state, "try", host_try);
    if (has_shadow) {
        shadow_attach(state, every_line);
    }

    /* With no log it records nothing itself, but `prof record` still sees the Lua frames. */
    prof_recording *recording = NULL;
    if (argc > 3 &&
        prof_start(open(argv[3], O_WRONLY | O_CREAT | O_TRUNC, 0644), NULL, &recording)) {
        fprintf(stderr, "%s\n", prof_last_error());
        return 1;
    }
    int status = run_script(state, argv[2]);
    lua_close(state);
    return prof_stop(recording) != 0 || status != LUA_OK;
}

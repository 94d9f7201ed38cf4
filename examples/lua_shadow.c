#include "lua_shadow.h"

#include <prof/prof.h>

#include <lauxlib.h>
#include <stdlib.h>
#include <unwind.h>

enum { COROUTINE_FRAMES = 200 };

/* One of Lua's calls, to a Lua function or a C function. Only the former are on the shadow stack.
 */
struct call {
    const void *identity;
    uint64_t shadow_depth; /* with this call */
};

/* A Lua thread. The main one is treated like any other. */
struct coroutine {
    lua_State *state;
    prof_script_stack *stack;
    struct coroutine *resumer;
    struct call *calls;
    size_t count;
    size_t capacity;
};

static _Thread_local struct coroutine *running;
static _Thread_local uintptr_t hook_to_interpreter;

/* Their addresses are the registry's keys for two weak tables. */
static char coroutines_key;
static char functions_key;

/* ---- Where the interpreter's frame is ----
 *
 * A script frame belongs to the C frame that runs it, luaV_execute. The hook runs a fixed distance
 * below that, which depends on how Lua was compiled, so it is measured once. */

static void measure_hook(lua_State *state, lua_Debug *event)
{
    (void)event;
    hook_to_interpreter = -(uintptr_t)PROF_HERE;
    lua_sethook(state, NULL, 0, 0);
}

static _Unwind_Reason_Code measure_frame(struct _Unwind_Context *context, void *frames_left)
{
    if (--*(int *)frames_left > 0) {
        return _URC_NO_REASON;
    }
    hook_to_interpreter += _Unwind_GetCFA(context); /* this frame's stack pointer */
    return _URC_END_OF_STACK;
}

static int measure_interpreter(lua_State *state)
{
    (void)state;
    int frames_left = 3; /* this function, luaD_precall, luaV_execute */
    _Unwind_Backtrace(measure_frame, &frames_left);
    return 0;
}

static void measure_distance(lua_State *state)
{
    luaL_loadstring(state, "local measure = ...; measure()");
    lua_pushcfunction(state, measure_interpreter);
    lua_sethook(state, measure_hook, LUA_MASKCALL, 0);
    lua_call(state, 1, 0);
}

/* ---- Coroutines ---- */

static bool is_under_way(const struct coroutine *coroutine)
{
    const struct coroutine *each = running;
    while (each && each != coroutine) {
        each = each->resumer;
    }
    return each != NULL;
}

static void yield(void)
{
    prof_script_yield();
    running = running->resumer;
}

static int free_coroutine(lua_State *state)
{
    struct coroutine *coroutine = lua_touserdata(state, 1);
    while (is_under_way(coroutine)) {
        yield();
    }
    prof_script_stack_free(coroutine->stack);
    free(coroutine->calls);
    return 0;
}

/* A new thread's extra space starts as a copy of the main thread's. */
static struct coroutine *coroutine_of(lua_State *state)
{
    struct coroutine **place = lua_getextraspace(state);
    if (*place && (*place)->state == state) {
        return *place;
    }
    lua_rawgetp(state, LUA_REGISTRYINDEX, &coroutines_key);
    lua_pushthread(state);
    struct coroutine *coroutine = lua_newuserdatauv(state, sizeof *coroutine, 0);
    *coroutine = (struct coroutine){.state = state};
    luaL_setmetatable(state, "shadow coroutine");
    lua_rawset(state, -3); /* so it lives as long as the thread */
    lua_pop(state, 1);
    if (prof_script_stack_new(running ? COROUTINE_FRAMES : 0, &coroutine->stack) < 0) {
        luaL_error(state, "%s", prof_last_error());
    }
    *place = coroutine;
    return coroutine;
}

/* Lua has no hook for resuming and yielding; they show as an event in another thread. */
static void switch_to(lua_State *state, const void *native_frame)
{
    if (running && running->state == state) {
        return;
    }
    struct coroutine *coroutine = coroutine_of(state);
    if (!is_under_way(coroutine)) {
        prof_script_resume(coroutine->stack, native_frame);
        coroutine->resumer = running;
        running = coroutine;
    }
    while (running != coroutine) {
        yield();
    }
}

/* ---- Functions ---- */

/* Lua functions have no names. A global's is the best, and else that at the first call. */
static const char *name_of(lua_State *state, int function, lua_Debug *event)
{
    lua_pushglobaltable(state);
    for (lua_pushnil(state); lua_next(state, -2); lua_pop(state, 1)) {
        if (lua_type(state, -2) == LUA_TSTRING && lua_rawequal(state, -1, function)) {
            return lua_tostring(state, -2);
        }
    }
    if (event->name) {
        return event->name;
    }
    return event->linedefined == 0 ? "(main chunk)" : "(anonymous)";
}

/* The function is on top of Lua's stack, which the caller restores. */
static const prof_script_function *definition_of(lua_State *state, lua_Debug *event)
{
    int function = lua_gettop(state);
    lua_rawgetp(state, LUA_REGISTRYINDEX, &functions_key);
    lua_pushvalue(state, function);
    if (lua_rawget(state, function + 1) == LUA_TLIGHTUSERDATA) {
        return lua_touserdata(state, -1);
    }
    lua_getinfo(state, "Sn", event);
    const char *file = event->source[0] == '@' ? event->source + 1 : event->short_src;
    const prof_script_function *definition;
    prof_script_define(name_of(state, function, event), file, (uint32_t)event->linedefined,
                       &definition);
    lua_pushvalue(state, function);
    lua_pushlightuserdata(state, (void *)definition);
    lua_rawset(state, function + 1);
    return definition;
}

/* ---- Calls ---- */

static void keep_calls(size_t count)
{
    running->count = count;
    prof_script_unwind(count ? running->calls[count - 1].shadow_depth : 0);
}

/* How many calls there are up to this one. Any above it were left by an error or a tail call. */
static size_t count_up_to(const lua_Debug *call)
{
    size_t count = running->count;
    while (count > 0 && running->calls[count - 1].identity != call->i_ci) {
        count--;
    }
    return count;
}

static void remember_call(lua_State *state, const lua_Debug *event)
{
    if (running->count == running->capacity) {
        size_t capacity = 2 * running->capacity + 8;
        struct call *calls = realloc(running->calls, capacity * sizeof *calls);
        if (!calls) {
            luaL_error(state, "not enough memory");
            return;
        }
        running->calls = calls;
        running->capacity = capacity;
    }
    running->calls[running->count++] = (struct call){event->i_ci, prof_script_depth()};
}

static void on_call(lua_State *state, lua_Debug *event, const void *interpreter)
{
    lua_Debug caller;
    bool has_caller = lua_getstack(state, 1, &caller);
    keep_calls(has_caller ? count_up_to(&caller) : 0);
    if (has_caller && lua_getinfo(state, "l", &caller) && caller.currentline > 0) {
        prof_script_set_line((uint32_t)caller.currentline);
    }
    int top = lua_gettop(state);
    lua_getinfo(state, "f", event);
    if (!lua_iscfunction(state, -1)) {
        prof_script_push(definition_of(state, event), interpreter);
    }
    lua_settop(state, top);
    remember_call(state, event);
}

static void on_return(lua_State *state, const lua_Debug *event)
{
    size_t count = count_up_to(event);
    keep_calls(count ? count - 1 : 0);
    /* A Lua caller goes on from the line of the call, and only a line hook would say where to. */
    uint64_t below_caller = count > 2 ? running->calls[count - 3].shadow_depth : 0;
    if (!(lua_gethookmask(state) & LUA_MASKLINE) && prof_script_depth() > below_caller) {
        prof_script_set_line(0);
    }
}

static void hook(lua_State *state, lua_Debug *event)
{
    const void *interpreter = (const void *)((uintptr_t)PROF_HERE + hook_to_interpreter);
    switch_to(state, interpreter);
    if (event->event == LUA_HOOKLINE) {
        prof_script_set_line((uint32_t)event->currentline);
    } else if (event->event == LUA_HOOKRET) {
        on_return(state, event);
    } else {
        on_call(state, event, interpreter);
    }
}

static void register_weak_table(lua_State *state, const void *key)
{
    lua_newtable(state);
    lua_newtable(state);
    lua_pushliteral(state, "k");
    lua_setfield(state, -2, "__mode");
    lua_setmetatable(state, -2);
    lua_rawsetp(state, LUA_REGISTRYINDEX, key);
}

void shadow_attach(lua_State *state, bool every_line)
{
    measure_distance(state);
    register_weak_table(state, &coroutines_key);
    register_weak_table(state, &functions_key);
    luaL_newmetatable(state, "shadow coroutine");
    lua_pushcfunction(state, free_coroutine);
    lua_setfield(state, -2, "__gc");
    lua_pop(state, 1);
    *(struct coroutine **)lua_getextraspace(state) = NULL;
    switch_to(state, PROF_HERE);
    lua_sethook(state, hook, LUA_MASKCALL | LUA_MASKRET | (every_line ? LUA_MASKLINE : 0), 0);
}

void shadow_catch_up(lua_State *state)
{
    if (lua_gethook(state) == hook) {
        switch_to(state, PROF_HERE);
        lua_Debug innermost;
        keep_calls(lua_getstack(state, 0, &innermost) ? count_up_to(&innermost) : 0);
    }
}

#include "live/loop.h"

#include "base/pool.h"

#include <string.h>

enum { STUB_SIZE = 16, LONGEST_BLIND_NS = 100000000, ENOUGH_CPU_NS = 250000000 };

bool is_system_code(const struct prof_function *function)
{
    static const char *const libraries[] = {"libc.so",   "libc-",    "libpthread", "libm.so",
                                            "ld-linux",  "[vdso]",   "libgcc_s",   "libstdc++",
                                            "libc++.so", "libprof.", "libasan",    "libtsan"};
    for (size_t i = 0; function->module && i < sizeof libraries / sizeof *libraries; i++) {
        if (strncmp(function->module->name, libraries[i], strlen(libraries[i])) == 0) {
            return true;
        }
    }
    return false;
}

const struct prof_stack *own_code_of(const struct prof_stack *stack)
{
    const struct prof_stack *own = stack;
    while (own && is_system_code(own->frame->function)) {
        own = own->caller;
    }
    return own && own->frame->function->kind != PROF_CODE_MARKER ? own : stack;
}

/* The same function, called from the same place. */
static bool is_same_call(const struct prof_stack *left, const struct prof_stack *right)
{
    return left->caller == right->caller && left->frame->function == right->frame->function;
}

static void add_place(struct loop_level *level, const struct prof_function *place)
{
    if (level->place_count > LOOP_MOST_PLACES) {
        return;
    }
    for (uint32_t i = 0; i < level->place_count; i++) {
        if (level->places[i] == place) {
            return;
        }
    }
    if (level->place_count < LOOP_MOST_PLACES) {
        level->places[level->place_count] = place;
    }
    level->place_count++;
}

static bool is_loop(const struct loop_level *level)
{
    return level->place_count <= LOOP_MOST_PLACES && !level->has_held_loop;
}

/* A thread that mostly waits for a CPU takes long over any call, and its few samples prove no loop.
 */
static bool has_lasted(const struct loop *loop, const struct loop_level *level, int64_t shortest_ns)
{
    int64_t least_cpu_ns = shortest_ns / 2 < ENOUGH_CPU_NS ? shortest_ns / 2 : ENOUGH_CPU_NS;
    return loop->last_ns - level->since_ns >= shortest_ns &&
           loop->cpu_ns - level->since_cpu_ns >= least_cpu_ns;
}

static void return_to(struct loop *loop, uint32_t depth, const struct loop_listener *listener)
{
    for (; loop->depth > depth; loop->depth--) {
        const struct loop_level *level = &loop->levels[loop->depth - 1];
        bool is_found = is_loop(level) && has_lasted(loop, level, listener->shortest_ns);
        if (is_found) {
            listener->found(listener->argument, level, loop->last_ns);
        }
        if (loop->depth > 1) {
            loop->levels[loop->depth - 2].has_held_loop |= is_found || level->has_held_loop;
        }
    }
}

void loop_end(struct loop *loop, const struct loop_listener *listener)
{
    return_to(loop, 0, listener);
}

/* A stub that leads into a library has a name like any function, but only these first bytes. */
static const struct prof_stack *place_of(const struct prof_stack *stack)
{
    const struct prof_frame *leaf = stack->frame;
    bool may_be_stub = leaf->function->kind == PROF_CODE_NATIVE && leaf->offset < STUB_SIZE;
    return own_code_of(may_be_stub && stack->caller ? stack->caller : stack);
}

void loop_add_sample(struct loop *loop, const struct prof_event *sample,
                     const struct loop_listener *listener)
{
    const struct prof_stack *place = place_of(sample->stack);
    bool is_brief = sample->time_ns - loop->last_ns < LONGEST_BLIND_NS;
    if (loop->depth && is_brief && place->is_truncated && !loop->levels[0].stack->is_truncated) {
        return; /* a stack that is cut short does not show that any call has returned */
    }
    uint32_t depth = place->depth;
    const struct prof_function *function = place->frame->function;
    loop->levels = pool_reserve(loop->levels, &loop->capacity, depth, sizeof *loop->levels);
    const struct prof_stack *common = place;
    while (common && (common->depth > loop->depth ||
                      !is_same_call(common, loop->levels[common->depth - 1].stack))) {
        common = common->caller;
    }
    return_to(loop, common ? common->depth : 0, listener);
    for (const struct prof_stack *call = place; call; call = call->caller) {
        struct loop_level *level = &loop->levels[call->depth - 1];
        if (call->depth > loop->depth) {
            *level = (struct loop_level){.since_ns = sample->time_ns - (int64_t)sample->cpu_ns,
                                         .since_cpu_ns = loop->cpu_ns};
        }
        level->stack = call;
        add_place(level, function);
    }
    loop->depth = depth;
    loop->last_ns = sample->time_ns;
    loop->cpu_ns += (int64_t)sample->cpu_ns;
}

const struct loop_level *loop_current(const struct loop *loop, int64_t shortest_ns)
{
    for (uint32_t depth = loop->depth; depth > 0; depth--) {
        const struct loop_level *level = &loop->levels[depth - 1];
        if (has_lasted(loop, level, shortest_ns)) {
            return is_loop(level) ? level : NULL;
        }
    }
    return NULL;
}

void loop_release(struct loop *loop)
{
    pool_free(loop->levels);
    *loop = (struct loop){0};
}

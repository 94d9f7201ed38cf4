#include "stacks/naming.h"

#include "base/memory.h"
#include "process/modules.h"
#include "runtimes/generated_code.h"
#include "sampler/python_runtime.h"
#include "stacks/code_reading.h"

enum { MAX_REMEMBERED_FRAMES = 24000, POSITION_BITS = 31, MOST_NAMELESS_AREAS = 512 };

/* Keys for functions start at 1. */
static const struct log_function unknown_function = {.key = 0};

/* From a frame's key to its function. */
static struct number_map functions;

/* A module with an id counts from its start, so that what is remembered outlasts module_move. */
static uint64_t key_of(raw_frame frame)
{
    uint16_t id = raw_frame_module(frame);
    const struct module *module = id ? modules_find_by_id(id, 0) : NULL;
    return module ? frame - module->range.start : frame;
}

/* Code that is listed nowhere keeps its address, for a perf map that comes later. It counts from
 * the start of an area that is as large as a position can reach. */
static const struct log_function *nameless_area_of(uintptr_t address)
{
    LARGE_VARIABLE static struct log_function areas[MOST_NAMELESS_AREAS];
    uintptr_t start = address >> POSITION_BITS << POSITION_BITS;
    for (size_t i = 0; i < MOST_NAMELESS_AREAS; i++) {
        if (!areas[i].key || areas[i].start == start) {
            areas[i].start = start;
            return with_function_key(&areas[i]);
        }
    }
    return &unknown_function;
}

static const struct log_function *find_function(raw_frame frame)
{
    uintptr_t address = raw_frame_address(frame);
    bool is_return = raw_frame_is_return(frame);
    struct module *module = modules_find_by_id(raw_frame_module(frame), address - is_return);
    uintptr_t target;
    if (module && !module_is_code(module, address - is_return) &&
        generated_code_at(address - is_return)) {
        module = NULL; /* a JIT has put code into its data */
    }
    if (is_return && !follows_call(module, address, &target) &&
        !(module && module_is_go_code(module, address))) {
        return NULL;
    }
    if (!module) { /* not remembered: other code may be there next time */
        const struct generated_code *code = generated_code_at(address - is_return);
        return code ? &code->function : nameless_area_of(address);
    }
    const struct log_function *function = module_function_at(module, address - is_return);
    if (!function) {
        return &unknown_function;
    }
    python_runtime_watch_for(function);
    if (!module_is_code(module, address - is_return)) {
        return function; /* not remembered, as a JIT may put code there */
    }
    if (functions.count >= MAX_REMEMBERED_FRAMES) {
        naming_forget();
    }
    number_map_put(&functions, key_of(frame), (uintptr_t)function);
    return function;
}

uint32_t name_frames(const raw_frame *raw, uint32_t depth, struct log_frame *frames)
{
    for (uint32_t i = 0; i < depth; i++) {
        const struct log_function *function =
            (void *)(uintptr_t)number_map_get(&functions, key_of(raw[i]));
        function = function ? function : find_function(raw[i]);
        if (!function) {
            return i;
        }
        frames[i] = (struct log_frame){function, 0, raw_frame_is_return(raw[i])};
        if (function != &unknown_function) {
            uintptr_t start = (function->module ? function->module->bias : 0) + function->start;
            frames[i].position = (uint32_t)(raw_frame_address(raw[i]) - start) & INT32_MAX;
        }
    }
    return depth;
}

void naming_forget(void)
{
    number_map_clear(&functions);
}

void naming_reset_after_fork(void)
{
    functions = (struct number_map){0};
}

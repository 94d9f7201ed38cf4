#include "runtimes/interleave.h"

#include "base/memory.h"
#include "process/module.h"
#include "runtimes/python_lines.h"
#include "runtimes/script_functions.h"
#include "sampler/capture.h"

#include <string.h>

static struct log_function overflow = {.kind = FUNCTION_SCRIPT, .name = "[script stack overflow]"};
static struct log_function missing_native_frames;

struct merge {
    const struct script_trace *script;
    uint32_t scripts_done;
    uint32_t depth;
};

LARGE_VARIABLE static struct log_frame frames[2 * MAX_WALK_DEPTH + 1];

static struct log_frame frame_for_log(const struct script_frame *frame)
{
    if (frame->is_overflow) {
        return (struct log_frame){.function = with_function_key(&overflow)};
    }
    if (frame->is_python) {
        return (struct log_frame){with_function_key(&frame->python_code->log),
                                  python_line_of(frame->python_code, frame->line) & INT32_MAX,
                                  false};
    }
    return (struct log_frame){script_function_for_log(frame->function), frame->line & INT32_MAX,
                              false};
}

static void add_scripts_below(struct merge *merge, uintptr_t limit)
{
    for (; merge->scripts_done < merge->script->count; merge->scripts_done++) {
        const struct script_frame *frame = &merge->script->frames[merge->scripts_done];
        if (frame->anchor > limit) {
            return;
        }
        frames[merge->depth++] = frame_for_log(frame);
    }
}

/* A signal handler's alternate stack may lie above the one that runs the scripts. */
static uint32_t start_of_outermost_stack(const uintptr_t *stack_pointers, uint32_t depth)
{
    uint32_t start = depth ? depth - 1 : 0;
    while (start > 0 && stack_pointers[start - 1] <= stack_pointers[start]) {
        start--;
    }
    return start;
}

/* `python -X perf` calls each function through a trampoline that has its name. */
static bool repeats_python_frame(const struct log_function *function,
                                 const struct script_trace *script)
{
    return function->kind == FUNCTION_JIT && script->count && script->frames[0].is_python &&
           strncmp(function->name, "py::", strlen("py::")) == 0;
}

struct log_stack interleave(struct log_stack native, const uintptr_t *stack_pointers,
                            const struct script_trace *script)
{
    struct merge merge = {.script = script};
    uint32_t start = start_of_outermost_stack(stack_pointers, native.depth);
    for (uint32_t i = 0; i < native.depth; i++) {
        /* A native frame reaches up to its caller's stack pointer. */
        if (i + 1 == native.depth) {
            add_scripts_below(&merge, native.is_truncated ? stack_pointers[i] : UINTPTR_MAX);
        } else if (i >= start) {
            add_scripts_below(&merge, stack_pointers[i + 1] - 1);
        }
        if (script->is_cut && merge.scripts_done == script->count) {
            break;
        }
        if (!repeats_python_frame(native.frames[i].function, script)) {
            frames[merge.depth++] = native.frames[i];
        }
    }
    /* Past the end of a broken walk they are callers still, but not direct ones. */
    if (merge.scripts_done < script->count) {
        frames[merge.depth++] = (struct log_frame){.function = &missing_native_frames};
        add_scripts_below(&merge, UINTPTR_MAX);
    }
    return (struct log_stack){frames, merge.depth, native.is_truncated || script->is_cut};
}

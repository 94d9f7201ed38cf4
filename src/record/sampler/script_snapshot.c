#include "sampler/script_stack.h"

_Thread_local _Atomic(prof_script_stack *) current_script_stack;

/* The acquiring loads pair with the stores in script_stack.c that publish each change. */
struct script_trace script_snapshot(const prof_script_stack *stack, struct script_frame *frames,
                                    uint32_t most)
{
    struct script_trace trace = {.frames = frames};
    for (; stack; stack = atomic_load_explicit(&stack->resumer, memory_order_acquire)) {
        uint64_t depth = atomic_load_explicit(&stack->depth, memory_order_acquire);
        if (depth > stack->capacity) {
            depth = stack->capacity;
            if (trace.count < most) {
                frames[trace.count] = script_frame_of(&stack->slots[depth - 1]);
                frames[trace.count++].is_overflow = true;
            }
        }
        for (; depth > 0 && trace.count < most; depth--) {
            frames[trace.count++] = script_frame_of(&stack->slots[depth - 1]);
        }
        if (depth > 0) {
            trace.is_cut = true;
            break;
        }
    }
    return trace;
}

/* Shadow stacks of script frames. Like a context, one is changed only by the thread that runs on
 * it, and is read by that thread's signal handler: a frame is filled in first, and then published
 * by the depth.
 *
 * A frame's anchor is an address in the native frame that runs it. Comparing anchors with the stack
 * pointers of a walk gives the order of all frames. */
#ifndef PROF_SAMPLER_SCRIPT_STACK_H
#define PROF_SAMPLER_SCRIPT_STACK_H

#include <prof/prof.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

struct script_slot {
    const prof_script_function *function;
    _Atomic uintptr_t anchor;
    _Atomic uint32_t line;
};

struct prof_script_stack {
    _Atomic uint64_t depth; /* frames past the capacity are only counted */
    uint64_t capacity;
    _Atomic(prof_script_stack *) resumer; /* whose frames lie below these */
    bool is_resumed;
    struct script_slot slots[];
};

/* NULL until the thread first uses one. */
extern _Thread_local _Atomic(prof_script_stack *) current_script_stack;

struct script_frame {
    union {
        const prof_script_function *function;
        struct python_code *python_code;
    };
    uintptr_t anchor;
    uint32_t line;
    bool is_python;   /* so it has `python_code`, and `line` is the index of an instruction */
    bool is_overflow; /* it stands for the frames that did not fit */
};

/* Relaxed: a line or an anchor is right with its old value or its new one. */
static inline struct script_frame script_frame_of(const struct script_slot *slot)
{
    return (struct script_frame){
        .function = slot->function,
        .anchor = atomic_load_explicit(&slot->anchor, memory_order_relaxed),
        .line = atomic_load_explicit(&slot->line, memory_order_relaxed),
    };
}

/* The script frames of one sample, the innermost first. */
struct script_trace {
    struct script_frame *frames;
    uint32_t count;
    bool is_cut;
};

/* Copies up to `most` frames of the stack and its resumers. Safe in a signal handler. */
struct script_trace script_snapshot(const prof_script_stack *stack, struct script_frame *frames,
                                    uint32_t most);

/* Whether a pop, unwind, resume or yield has been out of turn since the last call. */
bool script_take_imbalance(void);

/* The public calls. <prof/prof.h> has their contracts. */
void script_push(const prof_script_function *function, const void *native_frame);
void script_pop(void);
void script_set_line(uint32_t line);
uint64_t script_depth(void);
void script_unwind(uint64_t depth);
int script_stack_new(uint32_t capacity, prof_script_stack **out);
void script_stack_free(prof_script_stack *stack);
prof_script_stack *script_switch(prof_script_stack *stack);
void script_resume(prof_script_stack *stack, const void *native_frame);
void script_yield(void);

#endif

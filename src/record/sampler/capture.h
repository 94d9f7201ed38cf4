/* What the handler puts into a ring. Safe in a signal handler. */
#ifndef PROF_SAMPLER_CAPTURE_H
#define PROF_SAMPLER_CAPTURE_H

#include "format/log_event.h"
#include "sampler/script_stack.h"
#include "sampler/slot.h"
#include "unwind/walker.h"

enum {
    MAX_STACK_COPY = 64 * 1024,
    MAX_WALK_DEPTH = 4096,
};

/* All that the collector needs to go on with a walk. A piece of the stack follows it. */
struct unfinished_walk {
    struct walk walk;
    struct stack_window window;
    struct left_stack left;
    struct code_view view;
};

/* The pointers lead to later parts of the same ring entry. */
struct capture {
    uint64_t time_ns;
    struct weight weight;
    struct log_context context;
    raw_frame *frames;
    struct script_trace script;
    uintptr_t *stack_pointers; /* NULL unless there are script frames */
    uint32_t depth;
    enum walk_end end;
    struct unfinished_walk *unfinished; /* NULL unless the walk needs the collector */
    uintptr_t unproven_sp;              /* not 0 if it was not known to be on the thread's stack */
    uintptr_t stack_top;
    bool has_thread_name;
    char thread_name[LOG_THREAD_NAME_SIZE];
};

/* For the calling thread. */
size_t capture_most_size(uint32_t max_depth);

/* Fills in the context and the stack of the calling thread, and returns the entry's size. */
size_t capture_thread(struct capture *capture, struct slot *slot, const ucontext_t *context,
                      uint32_t max_depth);

/* In place of that: makes all its time unsampled. */
size_t capture_nothing(struct capture *capture, enum loss_reason reason);

#endif

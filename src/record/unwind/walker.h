/* Walks a stack by replaying learned rules. The same walker serves a live stack in a signal handler
 * and a copied one in the collector. It reads only within the window that it is given. */
#ifndef PROF_UNWIND_WALKER_H
#define PROF_UNWIND_WALKER_H

#include "unwind/code_map.h"

/* The stack addresses from `low` up to `high`, whose content starts at `bytes`. */
struct stack_window {
    uintptr_t low;
    uintptr_t high;
    const uint8_t *bytes;
};

/* A code address, whether it is a return address, and the id of its transient module. */
typedef uint64_t raw_frame;

enum {
    RAW_FRAME_RETURN_SHIFT = 48,
    RAW_FRAME_MODULE_SHIFT = 49,
};

static inline uintptr_t raw_frame_address(raw_frame frame)
{
    return frame & ((UINT64_C(1) << RAW_FRAME_RETURN_SHIFT) - 1);
}

static inline bool raw_frame_is_return(raw_frame frame)
{
    return (frame >> RAW_FRAME_RETURN_SHIFT) & 1;
}

static inline uint16_t raw_frame_module(raw_frame frame)
{
    return (uint16_t)(frame >> RAW_FRAME_MODULE_SHIFT);
}

static inline raw_frame raw_frame_make(uintptr_t address, bool is_return, uint16_t module)
{
    return raw_frame_address(address) | (uint64_t)is_return << RAW_FRAME_RETURN_SHIFT |
           (uint64_t)module << RAW_FRAME_MODULE_SHIFT;
}

enum walk_end {
    WALK_AT_ROOT,
    WALK_TOO_DEEP,
    WALK_BROKEN,         /* the last frame's caller cannot be found */
    WALK_NEEDS_RULE,     /* for the frame in `registers`, which is not recorded yet */
    WALK_NEEDS_WINDOW,   /* likewise; a signal frame led to another stack */
    WALK_NEEDS_REGISTER, /* likewise; its rule starts from a register that is not known */
};

/* The return addresses that the kernel has found by following frame pointers. */
struct frame_chain {
    uintptr_t first_fp;
    const uint64_t *returns;
    uint32_t length;
};

/* A stack that the thread has left for the one that it is on, as Go leaves a goroutine's. There is
 * a copy of it, a chain that leads through it, or neither. */
struct left_stack {
    struct stack_window window;
    uintptr_t sp; /* as it was last saved */
    struct frame_chain chain;
};

struct walk {
    struct registers registers; /* of the next frame to record */
    bool is_at_return_address;  /* and not at an interrupted instruction */
    uint32_t depth;
    uint32_t max_depth;
    raw_frame *frames;             /* the leaf first */
    uintptr_t *stack_pointers;     /* of each frame; may be NULL */
    const struct left_stack *left; /* may be NULL */
};

/* The address to look up for the next frame. A call may be the last instruction of its function. */
static inline uintptr_t walk_code_address(const struct walk *walk)
{
    return walk->registers.pc - walk->is_at_return_address;
}

bool stack_window_read(const struct stack_window *window, uintptr_t address, uintptr_t *word);

/* Records the next frame without stepping out of it. There must be room. `range` may be NULL. */
void walk_record_frame(struct walk *walk, const struct code_range *range);

/* Steps out of a frame by a rule that no table holds. */
bool walk_step(struct walk *walk, const struct rule *rule, const struct stack_window *window);

/* Records the next frame, a signal trampoline, and steps to the code that was interrupted. */
bool walk_past_signal_frame(struct walk *walk, const struct code_range *range,
                            const struct stack_window *window);

/* Goes on from where the walk stands, as far as it can. */
enum walk_end walk_stack(struct walk *walk, const struct stack_window *window,
                         struct code_view *view);

#endif

#include "runtimes/blocked_script.h"

#include "base/safe_read.h"
#include "process/thread_state.h"

enum {
    SLOTS_PER_READ = 64,
    MOST_STACKS = 1024, /* a torn chain of resumers may be a loop */
};

/* Returns whether all of them were read and had room. */
static bool add_slots(struct script_trace *trace, uint32_t most, uintptr_t slots, uint64_t depth)
{
    struct script_slot piece[SLOTS_PER_READ];
    while (depth > 0 && trace->count < most) {
        uint64_t count = depth < SLOTS_PER_READ ? depth : SLOTS_PER_READ;
        if (!safe_read(piece, slots + (depth - count) * sizeof *piece, count * sizeof *piece)) {
            return false;
        }
        for (; count > 0 && trace->count < most; depth--) {
            trace->frames[trace->count++] = script_frame_of(&piece[--count]);
        }
    }
    return depth == 0;
}

static bool add_stack(struct script_trace *trace, uint32_t most, uintptr_t address,
                      const prof_script_stack *copy)
{
    uintptr_t slots = address + offsetof(prof_script_stack, slots);
    uint64_t depth = copy->depth;
    if (depth > copy->capacity) {
        depth = copy->capacity;
        if (!add_slots(trace, most, slots + (depth - 1) * sizeof(struct script_slot), 1)) {
            return false;
        }
        trace->frames[trace->count - 1].is_overflow = true;
    }
    return add_slots(trace, most, slots, depth);
}

struct script_trace blocked_script_snapshot(uintptr_t thread_pointer, struct script_frame *frames,
                                            uint32_t most)
{
    struct script_trace trace = {.frames = frames};
    uintptr_t address = 0;
    if (!thread_local_read(thread_pointer, &current_script_stack, &address, sizeof address)) {
        return trace;
    }
    for (int i = 0; address && !trace.is_cut; i++) {
        prof_script_stack copy = {0};
        trace.is_cut = i == MOST_STACKS || !safe_read(&copy, address, sizeof copy) ||
                       !add_stack(&trace, most, address, &copy);
        address = (uintptr_t)copy.resumer;
    }
    return trace;
}

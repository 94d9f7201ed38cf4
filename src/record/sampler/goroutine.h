/* Go runs C, the vDSO and much of its own runtime on the thread's system stack. The callers are
 * then on the stack of the goroutine, which is found through the runtime's data. Safe in a signal
 * handler. */
#ifndef PROF_SAMPLER_GOROUTINE_H
#define PROF_SAMPLER_GOROUTINE_H

#include "unwind/walker.h"

/* What differs between programs and between versions of Go. Neither is ever 0. */
struct goroutine_layout {
    int32_t from_thread_pointer; /* to the pointer to the runtime's `g` for the running stack */
    int32_t current_in_thread;   /* the offset of `curg` in its `m` */
};

/* For the collector. The first layout holds for good. */
void goroutine_set_layout(struct goroutine_layout layout);
bool goroutine_has_layout(void);

/* If the thread is at `sp` on behalf of a goroutine with another stack, copies that into `room`.
 * Otherwise the result is empty. The thread must be the caller, or be blocked. */
struct left_stack goroutine_copy_stack(uintptr_t thread_pointer, uintptr_t sp, uint8_t *room,
                                       size_t room_size);

#endif
